// Where a browser keeps the answers: one entry for each concept and moment, which all tabs share.

/** `onForgetful` is called if the browser will not keep them. */
async function openAnswers(concept, onForgetful) {
  const keyOf = (moment) => JSON.stringify(["shotindex answer", concept, moment]);
  const inMemory = {};

  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      onForgetful();
    }
  }

  // Chromium silently gives a page a dead local storage, empty and never saved, if the page opens it
  // before the browser's main process has registered the page. That process answers a question about
  // IndexedDB only afterwards, so an answer means that local storage is safe to open.
  try {
    await indexedDB.databases();
  } catch {
    // The browser has no such call, or forbids storage, which `withStorage` reports.
  }

  /** The latest of the copies. */
  function entryOf(key) {
    const stored = withStorage((storage) => JSON.parse(storage.getItem(key)));
    const copies = [stored, history.state?.[key], inMemory[key]].filter(Boolean);
    return copies.sort((a, b) => b.time - a.time)[0] ?? { answer: null, time: 0 };
  }

  function set(moment, answer) {
    const key = keyOf(moment);
    const entry = (inMemory[key] = { answer, time: Math.max(Date.now(), entryOf(key).time + 1) });
    withStorage((storage) => storage.setItem(key, JSON.stringify(entry)));
    // A busy Chromium can still lose a write to local storage that a reload follows at once. The
    // tab's history entry is saved by another route, so it keeps a second copy.
    try {
      history.replaceState({ ...history.state, [key]: entry }, "");
    } catch {
      // Some frames have no history of their own.
    }
  }

  return { get: (moment) => entryOf(keyOf(moment)).answer, set };
}

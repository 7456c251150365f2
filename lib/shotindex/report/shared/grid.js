// Judging a grid of moments by keyboard or by touch. It imports nothing, so that a page can hold it inline.

const ANSWER_KEYS = { y: "yes", 1: "yes", n: "no", 0: "no", u: "unsure" };

/**
 * list: holds the `.tile`s. A tile's answer is its `data-answer`: yes, no, unsure or none.
 * onAnswer(at, answer): an answer was given. onUndo(at, answer): it went back to this, or to null.
 * onOpen(at): the tile is to be looked at. onFinish(): the last open tile was answered.
 * onNothingToUndo(): undo was asked for in vain. signal: stops the grid's listening to keys.
 *
 * When every tile is answered none is current, so a key too many changes nothing.
 */
export function judgingGrid(list, { onAnswer, onUndo = onAnswer, onNothingToUndo, onOpen, onFinish, signal }) {
  const tiles = [...list.children];
  const earlier = [];
  let current = null;

  /** Show an answer that was given elsewhere. */
  function mark(at, answer) {
    if (answer) tiles[at].dataset.answer = answer;
    else delete tiles[at].dataset.answer;
  }

  function move(at, focus = true) {
    current = at === null ? null : Math.max(0, Math.min(at, tiles.length - 1));
    tiles.forEach((tile, place) => {
      tile.classList.toggle("current", place === current);
      tile.tabIndex = place === (current ?? 0) ? 0 : -1;
    });
    if (current === null || !focus) return;
    tiles[current].focus({ preventScroll: true });
    tiles[current].scrollIntoView({ block: "nearest" });
  }

  function nextOpen(from) {
    const open = [...tiles.keys()].filter((at) => !tiles[at].dataset.answer);
    return open.find((at) => at >= from) ?? open[0] ?? null;
  }

  function answer(given) {
    if (current === null) return;
    const at = current;
    earlier.push([at, tiles[at].dataset.answer ?? null]);
    mark(at, given);
    move(nextOpen(at));
    onAnswer(at, given);
    if (current === null) onFinish?.();
  }

  function undo() {
    if (!earlier.length) return onNothingToUndo?.();
    const [at, before] = earlier.pop();
    mark(at, before);
    move(at);
    onUndo(at, before);
  }

  /** Make a button give an answer. A double click or a held Enter gives it once. */
  function bind(button, given) {
    button.addEventListener("click", ({ detail }) => detail < 2 && answer(given), { signal });
    button.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), { signal });
  }

  function actionFor({ key, target, repeat }) {
    const columns = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    const given = ANSWER_KEYS[key.toLowerCase()];
    if (step) return () => move(current === null ? tiles.length - 1 : current + step);
    if (given) return () => repeat || answer(given); // a held key must not judge what nobody saw
    if (["z", "backspace"].includes(key.toLowerCase())) return () => repeat || undo();
    if ([" ", "Enter"].includes(key) && tiles.includes(target)) return () => repeat || onOpen(tiles.indexOf(target));
  }

  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("input, select, textarea") || document.querySelector("dialog[open]");
    if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = tiles.length && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }, { signal });
  tiles.forEach((tile, at) => tile.addEventListener("click", () => (at === current ? onOpen(at) : move(at))));

  move(nextOpen(0), false);
  return { answer, bind, mark, move, undo, resume: () => move(nextOpen(0)), current: () => current };
}

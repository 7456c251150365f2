// Sending judgments in order. One that meets an outage is sent again until the server has it.
import { Outage, pause, post } from "./api.js";
import { toast } from "./dom.js";
import { counted } from "./words.js";

const note = document.querySelector("#saving");
let last = Promise.resolve();
let unsent = 0;

async function deliver(judgment) {
  for (let attempt = 0; ; attempt += 1) {
    try {
      return await post("judgments", judgment);
    } catch (error) {
      if (!(error instanceof Outage || error instanceof TypeError)) throw error; // the second: it broke off
      note.textContent = `${counted(unsent, "answer")} not saved yet`;
      if (!attempt) toast(`${error.message} Your answers are sent again until they are saved. Keep this page open.`);
      await pause(1000);
    }
  }
}

/** make: gives the judgment when its turn comes. Resolves to the server's answer, or to null. */
function enqueue(make) {
  unsent += 1;
  last = last
    .then(make)
    .then((judgment) => judgment && deliver(judgment))
    .catch((error) => (toast(`That answer was not saved. ${error.message}`), null))
    .finally(() => (note.textContent = --unsent ? "Saving…" : "Saved"));
  return last;
}

/** Gives `saved`, a promise, and `undo`, which takes the judgment back. */
export function judge({ file, start_s, end_s }, more) {
  const judgment = { file, start_s, end_s, ...more };
  const saved = enqueue(() => judgment);
  const undo = async () => {
    const given = await saved;
    return given && { ...judgment, undoes: given.act };
  };
  return { saved, undo: () => enqueue(undo) };
}

export const allSaved = () => last;

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

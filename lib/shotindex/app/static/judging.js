// Rounds of moments to judge. When one is finished, the next is asked for.
import { pause } from "./api.js";
import { empty, fill, h, icon } from "./dom.js";
import { judgingGrid } from "./grid.js";
import { recall, remember } from "./memory.js";
import { judge } from "./outbox.js";
import { caption, described, frame, framesOf } from "./tiles.js";
import { tool } from "./tools.js";
import { openViewer } from "./viewer.js";

const FLIP_MS = 650;
const GRACE_MS = 350; // so that a key too many does not judge what has only just appeared
const PRESENT = { yes: true, no: false };

export const unsureOf = (concept) => recall(`unsure ${concept}`, []);

function setUnsure(concept, { file, start_s, end_s }, isUnsure) {
  const others = unsureOf(concept).filter((each) => each.file !== file || each.start_s !== start_s);
  remember(`unsure ${concept}`, (isUnsure ? [...others, { file, start_s, end_s }] : others).slice(-2000));
}

/** onFinish: asks for the next round, and gives it to `show`. */
export function judging(concept, author, { onFinish, signal }) {
  const element = h("div.stack");
  const answers = []; // of all rounds, so that undo can reach back
  let current = null;

  function record(round, at, answer) {
    const [hit, before] = [round.hits[at], round.given[at]];
    const isWithdrawal = answer === "unsure" && before in PRESENT;
    const sent = (answer in PRESENT || isWithdrawal) && judge(hit, { concept, author, present: PRESENT[answer] ?? null });
    const entry = { round, at, before, sent };
    answers.push(entry);
    round.given[at] = answer;
    setUnsure(concept, hit, answer === "unsure");
    if (sent) sent.saved.then((saved) => saved || round.grid.mark(at, (round.given[at] = before)));
  }

  function takeBack() {
    const { round, at, before, sent } = answers.pop();
    if (sent) sent.undo();
    round.given[at] = before;
    setUnsure(concept, round.hits[at], before === "unsure");
    return { round, at };
  }

  function undoInEarlierRound() {
    if (!answers.length) return;
    const { round, at } = takeBack();
    mount(round, 0).then(() => round.grid.move(at));
  }

  function flipThrough(round, tiles, stop) {
    let step = 0;
    const timer = setInterval(() => {
      const at = round.grid.current();
      if (at === null || tiles[at].matches(":hover")) return;
      const frames = framesOf(round.hits[at]);
      tiles[at].querySelector("img").src = frames[step++ % frames.length];
    }, FLIP_MS);
    stop.addEventListener("abort", () => clearInterval(timer));
  }

  async function mount(round, grace) {
    current?.abort();
    current = new AbortController();
    const stop = AbortSignal.any([signal, current.signal]);
    const tiles = round.hits.map((hit, at) => h("li.tile", { "aria-label": described(hit), "data-answer": round.given[at] }, frame(hit), caption(hit)));
    const list = h("ul.tiles.round", { "aria-label": "Moments to judge" }, tiles);
    const buttons = { yes: tool("check", "Yes", "Y"), no: tool("close", "No", "N"), unsure: tool(null, "Unsure", "U") };
    const done = h("span.soft.small.wide", { role: "status" });
    const count = () => (done.textContent = `${round.given.filter(Boolean).length} of ${tiles.length}`);
    const look = (at) => at !== null && openViewer(round.hits[at], { concept, onAnswer: round.grid.answer });
    const watch = tool("play", h("span.wide", "Watch"), "Space", () => look(round.grid.current()));
    const undo = tool("undo", h("span.wide", "Undo"), "Z", () => round.grid.undo());
    [watch.ariaLabel, undo.ariaLabel] = ["Watch", "Undo"];
    for (const [answer, button] of Object.entries(buttons)) button.classList.add(`say-${answer}`);
    fill(element, h("h2", `Does it show “${concept}”?`), list, h("div.answers", Object.values(buttons), watch, undo, done));
    count();
    await pause(grace);
    if (stop.aborted) return;
    round.grid = judgingGrid(list, {
      onAnswer: (at, answer) => (record(round, at, answer), count()),
      onUndo: () => (takeBack(), count()),
      onNothingToUndo: undoInEarlierRound,
      onOpen: look,
      onFinish: () => (fill(done, h("i.spinner"), "Learning…"), onFinish()),
      signal: stop,
    });
    for (const [answer, button] of Object.entries(buttons)) round.grid.bind(button, answer);
    if (!document.activeElement.closest("input, dialog")) round.grid.resume();
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) flipThrough(round, tiles, stop);
  }

  function show(hits) {
    if (hits.length) return mount({ hits, given: [] }, GRACE_MS);
    current?.abort();
    const askAgain = () => (remember(`unsure ${concept}`, []), onFinish());
    fill(element, empty("There is nothing left to judge",
      h("p", "Every moment has an answer, or is kept for testing."),
      h("p.row", answers.length > 0 && h("button", { onclick: undoInEarlierRound }, icon("undo"), "Undo the last"),
        unsureOf(concept).length > 0 && h("button", { onclick: askAgain }, "Show those I was unsure of"))));
  }

  return { element, show };
}

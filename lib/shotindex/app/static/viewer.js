// A moment, played over whatever page it was chosen on. It is part of the address.
import { changed, go, here, link } from "./address.js";
import { get } from "./api.js";
import { fill, h, icon, iconButton, modal, shortcuts } from "./dom.js";
import { player } from "./player.js";
import { isSelected, toggle } from "./takeaway.js";
import { labelBoxes, moreLike, searchRegion, tool } from "./tools.js";
import { baseName, span } from "./words.js";

export const WITHOUT_VIEWER = { play: null, start: null, end: null };
let context = {};
let open = null;

export const viewerLink = ({ file, start_s, end_s }) => changed({ play: file, start: start_s, end: end_s });

export const catalogueList = (fields) =>
  h("dl.facts", Object.entries(fields).map(([name, value]) => h("div", h("dt", name.replaceAll("_", " ")), h("dd", value))));

/** given: the `hits` to step through; while teaching, the `concept`, and `onAnswer` for yes and no. */
export function openViewer(hit, given = {}) {
  context = given;
  go(viewerLink(hit), { replace: Boolean(open), state: open ? history.state : { overPage: true } });
}

export function followAddress() {
  const { play, start, end } = Object.fromEntries(here());
  const wanted = play && [play, start, end].join();
  if (wanted === open?.shows) return;
  open?.leaving.abort();
  if (!play) {
    open?.dialog.close();
    open = null;
    return;
  }
  const dialog = open?.dialog ?? modal("viewer", "Player");
  open = { dialog, shows: wanted, leaving: new AbortController() };
  const { signal } = open.leaving;
  const leave = () => (history.state?.overPage ? history.back() : go(changed(WITHOUT_VIEWER), { replace: true }));
  dialog.addEventListener("close", leave, { signal });
  show(dialog, { file: play, start_s: Number(start), end_s: Number(end) }, signal).catch((error) => signal.aborted || fill(dialog, h("p", error.message)));
}

async function show(dialog, moment, signal) {
  const { hits = [], concept, onAnswer } = context;
  const place = hits.findIndex(({ file, start_s }) => file === moment.file && start_s === moment.start_s);
  const file = await get(`files/${encodeURIComponent(moment.file)}`, {}, signal);
  const shown = player(file, { from: moment.start_s, to: moment.end_s, autoplay: true, signal });
  const near = () => Math.max(moment.start_s, Math.min(shown.now(), moment.end_s));
  const step = (by) => hits[place + by] && openViewer(hits[place + by], context);
  const answer = (given) => (dialog.close(), onAnswer(given));
  const select = () => {
    toggle(moment);
    selectButton.ariaPressed = isSelected(moment);
  };
  const actions = {
    " ": shown.toggle,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    m: () => moreLike(file, shown, near()),
    r: () => searchRegion(file, shown, near()),
    s: select,
    ...(concept && { b: () => labelBoxes(file, shown, concept, { near: near() }) }),
    ...(onAnswer && { y: () => answer("yes"), n: () => answer("no") }),
  };
  const selectButton = tool("check", "Select", "S", select);
  selectButton.ariaPressed = isSelected(moment);
  const body = h("div.stack", { tabIndex: -1 },
    h("div.row.heading",
      h("div.grow", h("h2", baseName(file.name)), h("p.soft.small", `${span(moment)} · ${file.media}`)),
      hits.length > 1 && [iconButton("left", "Previous", () => step(-1)), iconButton("right", "Next", () => step(1))],
      iconButton("close", "Close", () => dialog.close())),
    shown.element,
    h("div.row.tools",
      onAnswer && [tool("check", "Yes", "Y", actions.y), tool("close", "No", "N", actions.n)],
      concept && tool("box", "Draw a box", "B", actions.b),
      !onAnswer && [tool("like", "More like this", "M", actions.m), tool("search", "Search a region", "R", actions.r), selectButton],
      h("a.button", { href: link("/file", { id: file.file, t: moment.start_s, concept }) }, icon("film"), "Whole file")),
    catalogueList(file.catalogue));
  fill(dialog, body);
  body.focus();
  shortcuts(dialog, signal, actions);
}

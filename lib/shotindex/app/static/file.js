// A file's page: watch it, see where each concept is, and label a range or a box.
import { changed } from "./address.js";
import { get } from "./api.js";
import { empty, fill, h, shortcuts, toast } from "./dom.js";
import { timeline } from "./lanes.js";
import { player } from "./player.js";
import { changes, server } from "./server.js";
import { takeAway } from "./takeaway.js";
import { label, labelBoxes, moreLike, searchRegion, tool } from "./tools.js";
import { catalogueList } from "./viewer.js";
import { baseName, clock, span } from "./words.js";

function facts({ duration_s, bytes, start_timecode, catalogue }) {
  const size = bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e6).toFixed(1)} MB`;
  return catalogueList({ ...(duration_s && { length: clock(duration_s) }), size, ...(start_timecode && { "first timecode": start_timecode }), ...catalogue });
}

export async function filePage(root, address, signal) {
  const path = `files/${encodeURIComponent(address.get("id"))}`;
  const file = await get(path, {}, signal);
  const heading = h("div", h("h1", baseName(file.name)), h("p.soft.small", file.media));
  document.title = `${baseName(file.name)} · shotindex`;
  if (!file.moments.length) return fill(root, heading, empty("Nothing could be read from this file", h("p", file.reason)));

  const line = timeline(file, (time) => shown.seek(time));
  const rangeText = h("b");
  const undos = [];
  let [first, last, now] = [null, null, 0];

  /** What has been marked, or else the moment that is shown. */
  function range() {
    const [start, end] = file.moments.findLast(([begins]) => begins <= now) ?? file.moments[0];
    const start_s = first ?? (last === null ? start : 0);
    return { file: file.file, start_s, end_s: last ?? (first === null ? end : Math.max(now, first + 0.1)) };
  }
  function showRange() {
    const isMarked = first !== null || last !== null;
    rangeText.textContent = `${isMarked ? "Marked" : "This moment"}: ${span(range())}`;
    line.showRange(isMarked && range());
  }
  const onTime = (time) => {
    now = time;
    line.showTime(time);
    showRange();
  };
  const shown = player(file, { from: Number(address.get("t")) || 0, onTime, signal });
  const keepTime = setInterval(() => location.pathname === "/file" && history.replaceState(null, "", changed({ t: Number(now.toFixed(2)) || null })), 1000);
  signal.addEventListener("abort", () => clearInterval(keepTime));

  const name = h("input", { list: "concepts", value: address.get("concept") ?? "", placeholder: "What does it show?", "aria-label": "Concept", maxLength: 200 });
  name.addEventListener("keydown", ({ key }) => key === "Enter" && name.closest("main").focus());
  const loadLanes = async () => line.showLanes((await get(`${path}/lanes`, {}, signal)).lanes);
  const labelling = (give) => async () => {
    if (!name.value.trim()) return (toast("First type what it shows."), name.focus());
    const undo = await give(name.value.trim());
    if (undo) undos.push(undo);
  };
  const mark = (start, end) => {
    [first, last] = [start, end];
    showRange();
  };
  const say = (present) => labelling((concept) => {
    const judged = range();
    mark(null, null);
    return label(judged, { concept, present }, `Saved: ${present ? "" : "no "}“${concept}” at ${span(judged)}.`, loadLanes);
  });
  const actions = {
    " ": shown.toggle,
    ArrowLeft: () => shown.seek(now - 1),
    ArrowRight: () => shown.seek(now + 1),
    i: () => mark(now, last > now ? last : null),
    o: () => mark(first < now ? first : null, now || null),
    Escape: () => mark(null, null),
    y: say(true),
    n: say(false),
    b: labelling((concept) => labelBoxes(file, shown, concept, { onChange: loadLanes })),
    z: () => undos.pop()?.(),
    m: () => moreLike(file, shown),
    r: () => searchRegion(file, shown),
    t: () => takeAway(span(range()), { name: baseName(file.name).slice(0, 200), hits: [range()] }),
  };
  shortcuts(document, signal, actions);
  fill(root,
    heading,
    file.status === "partial" && h("p.note", `Only part of this file could be read. ${file.reason}.`),
    h("div.columns.watching",
      h("div.stack", shown.element, line.element),
      h("aside.stack",
        h("section.card.stack", { "aria-label": "Label" },
          rangeText,
          file.duration_s > 0 && h("div.pair", tool(null, "Mark start", "I", actions.i), tool(null, "Mark end", "O", actions.o)),
          name,
          h("datalist", { id: "concepts" }, server.index.concepts.map((value) => h("option", { value }))),
          h("div.pair", tool("check", "Yes", "Y", actions.y), tool("close", "No", "N", actions.n), tool("box", "Box", "B", actions.b), tool("undo", "Undo", "Z", actions.z))),
        h("section.card.menu", tool("like", "More like this", "M", actions.m), tool("search", "Search a region", "R", actions.r), tool("down", "Take away", "T", actions.t)),
        h("section.card", facts(file)))));
  changes.addEventListener("index", loadLanes, { signal });
  await loadLanes();
}

// A file from end to end: its filmstrip, and under that a lane for each concept.
import { link } from "./address.js";
import { mediaPath } from "./api.js";
import { fill, h } from "./dom.js";
import { percent, span } from "./words.js";

const THUMB_WIDTH = 84;
const FAINT = 0.1;

/** Adjacent moments that are found, as [start, end]. */
function runs(moments, found) {
  const joined = [];
  moments.forEach(([start, end], at) => {
    if (found[at] && found[at - 1]) joined.at(-1)[1] = end;
    else if (found[at]) joined.push([start, end]);
  });
  return joined;
}

export function timeline(file, seek) {
  const share = (seconds) => (file.duration_s ? seconds / file.duration_s : 0);
  const over = (start, end) => ({ left: percent(share(start)), width: percent(file.duration_s ? share(end - start) : 1) });
  const track = (kind, ...children) => {
    const onclick = ({ target, clientX }) => {
      const { left, width } = element.getBoundingClientRect();
      if (!target.closest("button")) seek(((clientX - left) / width) * file.duration_s);
    };
    const element = h(`div.track.${kind}`, { onclick }, children);
    return element;
  };
  const count = Math.max(5, Math.round(Math.min(innerWidth - 500, 1000) / THUMB_WIDTH));
  const strip = track("strip", Array.from({ length: count }, (_, at) =>
    h("img", { src: mediaPath(file.file, "picture", { t: ((at + 0.5) / count) * file.duration_s }), alt: "", draggable: false })));
  const [marked, rows] = [h("i.marked", { hidden: true }), h("div.lanes")];
  strip.append(marked);
  const element = h("section.timeline", { "aria-label": "Timeline" }, h("div.lane", h("span.soft.small.wide", "Filmstrip"), strip), rows);

  const lane = ({ concept, found, probability, labels }) => {
    const jump = (kind, start_s, end_s, words) => {
      const title = `${concept}, ${span({ start_s, end_s })}: ${words}`;
      return h(`button.${kind}`, { style: over(start_s, end_s), title, "aria-label": title, onclick: () => seek(start_s) });
    };
    return h("div.lane",
      h("a.name", { href: link("/teach", { concept }), title: concept }, concept),
      track("scores",
        file.moments.map(([start, end], at) => probability[at] > FAINT && h("i.heat", { style: { ...over(start, end), height: percent(probability[at]) } })),
        runs(file.moments, found).map(([start, end]) => jump("found", start, end, "found")),
        labels.map(({ start_s, end_s, present, author }) => jump(present ? "said.present" : "said", start_s, end_s, `${present ? "yes" : "no"}${author ? `, says ${author}` : ""}`))));
  };
  const legend = h("p.legend.soft.small", h("span.found", "found"), h("span.present", "someone said yes"), h("span.absent", "someone said no"));
  const weight = ({ found, labels }) => found.filter(Boolean).length + labels.length;

  return {
    element,
    showTime: (seconds) => element.style.setProperty("--now", percent(share(seconds))),
    showLanes: (lanes) => fill(rows, lanes.toSorted((one, other) => weight(other) - weight(one)).map(lane), lanes.length > 0 && legend),
    showRange: (range) => {
      marked.hidden = !range;
      if (range) Object.assign(marked.style, over(range.start_s, range.end_s));
    },
  };
}

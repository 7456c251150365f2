// Who labelled what, with a way to correct it.
import { changed } from "./address.js";
import { get } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { caption, described, frame, walkable } from "./tiles.js";
import { label } from "./tools.js";
import { openViewer, viewerLink } from "./viewer.js";
import { baseName, counted } from "./words.js";

const PAGE = 60;

function provenance({ author, source, judged_at, split, boxes }) {
  const when = judged_at && new Date(judged_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const from = source && source !== "app" && `from ${baseName(source)}`;
  return [author, when, from, boxes.length && counted(boxes.length, "box", "boxes"), split === "test" && "for testing"].filter(Boolean).join(" · ");
}

export async function review(element, concept, author, { onChange, signal }, limit = PAGE) {
  const { labels, total, authors } = await get("labels", { concept, author, limit }, signal);
  const again = (more = 0) => review(element, concept, author, { onChange, signal }, limit + more);
  const correct = (item, present, message) => label(item, { concept, present }, message, () => (again(), onChange()));
  const tile = (item) => {
    const onclick = (event) => (event.preventDefault(), openViewer(item, { hits: labels, concept }));
    const other = item.present ? "no" : "yes";
    return h("li.tile", { "data-answer": item.present ? "yes" : "no" },
      frame(item, "a", { href: viewerLink(item), "aria-label": `${item.present ? "Yes" : "No"}: ${described(item)}`, onclick }),
      caption(item),
      h("p.soft.small", provenance(item)),
      h("div.row.corrections",
        h("button.chip", { onclick: () => correct(item, !item.present, `Changed to ${other}.`) }, `Change to ${other}`),
        h("button.chip", { onclick: () => correct(item, null, "Removed that label.") }, "Remove")));
  };
  const person = (name, words) => h(`a.button.chip${name === author ? ".on" : ""}`, { href: changed({ author: name }) }, h("span", words));
  fill(element,
    h("div.row", person(null, "Everyone"), Object.entries(authors).map(([name, count]) => person(name, `${name} · ${count}`))),
    total ? walkable(h("ul.tiles.reviewed", labels.map(tile))) : empty("No labels yet"),
    total > limit && h("p.centre", h("button", { onclick: () => again(2 * PAGE) }, "Show more")));
}

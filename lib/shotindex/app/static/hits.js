// A grid of moments to play and to select from.
import { h, icon } from "./dom.js";
import { isSelected, selectionChanges, toggle } from "./takeaway.js";
import { caption, described, frame, sureness, walkable } from "./tiles.js";
import { openViewer, viewerLink } from "./viewer.js";

export function hitGrid(hits, signal, viewing = {}) {
  const tiles = hits.map((hit) => {
    const open = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      openViewer(hit, { hits, ...viewing });
    };
    return h("li.tile",
      frame(hit, "a", { href: viewerLink(hit), "aria-label": `Play ${described(hit)}`, onclick: open }),
      h("button.pick", { "aria-label": `Select ${described(hit)}`, onclick: () => toggle(hit) }, icon("check")),
      caption(hit, sureness(hit)));
  });
  const showSelection = () => tiles.forEach((tile, at) => (tile.querySelector(".pick").ariaPressed = isSelected(hits[at])));
  selectionChanges.addEventListener("change", showSelection, { signal });
  showSelection();
  return walkable(h("ul.tiles.hits", tiles));
}

// A moment, a label or a file as a picture with a caption.
import { mediaPath } from "./api.js";
import { h } from "./dom.js";
import { scrub } from "./frames.js";
import { skim } from "./skim.js";
import { baseName, percent, span } from "./words.js";

export const framesOf = ({ file, times = [] }) => times.map((t) => mediaPath(file, "picture", { t }));

export const boxStyle = ([x0, y0, x1, y1]) => ({ left: percent(x0), top: percent(y0), width: percent(x1 - x0), height: percent(y1 - y0) });

/** kind, properties: as for `h`. */
export function frame(item, kind = "div", properties = {}, badge = span(item)) {
  const picture = h("img", { src: item.picture, alt: "", loading: "lazy", draggable: false });
  const element = h(`${kind}.frame`, properties, picture, badge && h("span.badge", badge));
  scrub(element, framesOf(item));
  if (item.clip && item.end_s) skim(element, item.clip);
  return element;
}

export const described = (hit) => `${baseName(hit.name)}, ${span(hit)}`;

export const caption = ({ name }, ...more) => h("div.caption", h("span.name", { title: name }, baseName(name)), more);

export function sureness({ judged, probability }) {
  if (judged) return h("span.yes", "confirmed");
  return probability !== undefined && h("span", `${Math.min(Math.round(100 * probability), 99)}% sure`);
}

/** Arrows move the focus among the first controls of a list's tiles. */
export function walkable(list) {
  list.addEventListener("keydown", (event) => {
    const tiles = [...list.children];
    const columns = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    tiles[tiles.indexOf(event.target.closest(".tile")) + step]?.querySelector("a").focus();
  });
  return list;
}

// The concepts that there are, and where a new one begins.
import { go, link } from "./address.js";
import { get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { server } from "./server.js";
import { counted } from "./words.js";

const STEPS = [
  ["Name it", "Anything that can be seen: a logo, a place, an action."],
  ["Say yes or no", "It shows you moments, and learns from every dozen."],
  ["Publish", "It then finds the thing in the whole archive, for everyone."],
];

const card = ({ name, yes, no, published, found, best }) =>
  h("li", h("a.card.concept", { href: link("/teach", { concept: name }) },
    h("span.collage", best.map(({ picture }) => h("img", { src: picture, alt: "", loading: "lazy" }))),
    h("span.row", h("h2.grow", name), h("span.status", { "data-status": published ? "published" : "draft" }, published ? "Published" : "Draft")),
    h("span.soft.small", `${published ? `${counted(found, "moment")} found · ` : ""}${yes} yes, ${no} no`)));

export async function conceptsPage(root, _, signal) {
  const name = h("input", { placeholder: "Such as: archery", "aria-label": "Name of the concept", required: true, maxLength: 200, pattern: ".*\\S.*" });
  const onsubmit = (event) => {
    event.preventDefault();
    go(link("/teach", { concept: name.value.trim() }));
  };
  fill(root, h("div.hero.stack",
    h("h1", "Teach it to find something"),
    h("form.searchbox", { onsubmit }, icon("teach"), name, h("button.primary", "Start")),
    h("ol.steps", STEPS.map(([title, words]) => h("li", h("b", title), h("span.soft.small", words))))));
  if (matchMedia("(hover: hover)").matches) name.focus();
  const { concepts } = await get("concepts", {}, signal);
  server.index.concepts = concepts.map((each) => each.name);
  root.append(h("ul.tiles.concepts", concepts.map(card)));
}

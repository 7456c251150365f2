// What the index holds, and what failed and why.
import { changed, go, link } from "./address.js";
import { get } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { filterBar } from "./filters.js";
import { server } from "./server.js";
import { caption, frame, walkable } from "./tiles.js";
import { clock, length } from "./words.js";

const PAGE = 60;
const GROUPS = { read: ["Read", "indexed,partial"], problems: ["Problems", "failed,partial,pending"], skipped: ["Not footage", "skipped"] };
const STATUSES = { failed: "Failed", partial: "Read in part", pending: "Waiting", skipped: "Skipped" };

const quoted = (text) => (/^[\w/.:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const command = (words) => h("pre", h("code", `shotindex ${words} --index ${quoted(server.index.location)}`));

export function welcome(root) {
  const hasFiles = Object.keys(server.index.files).length > 0;
  fill(root, h("section.welcome.card.stack",
    h("h1", "There is no footage here yet"),
    h("p", "In a terminal, point shotindex at a folder of videos or pictures:"),
    command("ingest FOLDER"),
    h("p.soft", "Your files stay where they are, and are never changed. This page fills by itself when they have been read."),
    hasFiles && h("p", h("a", { href: "/library?show=problems" }, "See why the files given so far could not be read"))));
}

const fileTile = (file) =>
  h("li.tile", frame(file, "a", { href: link("/file", { id: file.file }), "aria-label": file.name }, file.duration_s ? clock(file.duration_s) : null), caption(file));

const problemRow = ({ file, name, status, reason }) =>
  h("li", h("span.status", { "data-status": status }, STATUSES[status]),
    h("div", h("a", { href: link("/file", { id: file }) }, name), h("p.soft", reason ?? "The next ingest reads it.")));

export async function libraryPage(root, address, signal) {
  const { files, seconds, moments, concepts, by_words, location: place } = server.index;
  if (!Object.keys(files).length) return welcome(root);
  const group = address.get("show") in GROUPS ? address.get("show") : "read";
  const countOf = (statuses) => statuses.split(",").reduce((sum, status) => sum + (files[status] ?? 0), 0).toLocaleString("en");
  const figure = (value, words) => h("div.card", h("b", value), h("span.soft", words));
  const field = h("input", { type: "search", value: address.get("name") ?? "", placeholder: "Find a file by name", "aria-label": "File name" });
  const results = h("div.stack");
  fill(root,
    h("div", h("h1", "Library"), h("p.soft.small", place)),
    h("div.figures",
      figure(length(seconds), "of footage"),
      figure(moments.toLocaleString("en"), "moments, of a few seconds each"),
      figure(`${moments ? Math.floor((100 * by_words) / moments) : 0}%`, "can be searched by words"),
      figure(concepts.length, concepts.length === 1 ? "concept" : "concepts")),
    h("nav.tabs", { "aria-label": "Files" }, Object.entries(GROUPS).map(([show, [title, statuses]]) =>
      h("a", { href: changed({ show }), "aria-current": show === group }, title, h("span.count", countOf(statuses))))),
    h("div.row", h("form", { onsubmit: (event) => (event.preventDefault(), go(changed({ name: field.value }))) }, field), filterBar(address, { withConcepts: false })),
    results);

  async function load(limit) {
    const found = await get("files", [...address, ["status", GROUPS[group][1]], ["limit", limit]], signal);
    if (!found.total) return fill(results, empty(group === "problems" ? "No problems" : "No such files"));
    fill(results,
      group === "read" ? walkable(h("ul.tiles", found.files.map(fileTile))) : h("ul.problems.card", found.files.map(problemRow)),
      found.total > limit && h("p.centre", h("button", { onclick: () => load(limit + 2 * PAGE) }, "Show more")),
      group === "problems" && [h("p.soft", "Once a file is mended or replaced, this reads it again:"), command("ingest FOLDER --retry")]);
  }
  await load(PAGE);
}

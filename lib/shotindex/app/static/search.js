// Searching by words, by a picture or by a moment, and browsing.
import { changed, go, link } from "./address.js";
import { ask, get, mediaPath } from "./api.js";
import { empty, fill, h, icon, shortcuts } from "./dom.js";
import { filterBar, filtersOf } from "./filters.js";
import { hitGrid } from "./hits.js";
import { changes, isActive, lastJob, look, server } from "./server.js";
import { takeAway } from "./takeaway.js";
import { boxStyle } from "./tiles.js";
import { counted, length } from "./words.js";

const PAGE = 60;
const NO_QUERY = { text: null, picture: null, like: null, at: null, box: null, limit: null };

async function searchByPicture(file) {
  if (file.size > 20 * 2 ** 20) throw new Error("That file is larger than 20 MB. Choose a smaller picture.");
  const { picture } = await (await ask("/api/pictures", { method: "POST", body: file })).json();
  go(changed({ ...NO_QUERY, picture }));
}

function example({ picture, like, at, box }) {
  if (!picture && !like) return null;
  const src = picture ? mediaPath(picture, "upload") : mediaPath(like, "picture", { t: at });
  return h("a.example", { href: changed(NO_QUERY), "aria-label": "Stop searching by this picture" },
    h("span", h("img", { src, alt: "" }), box && h("i.box", { style: boxStyle(box.split(",")) })), icon("close"));
}

function searchBox(asked, signal) {
  const placeholder = asked.picture || asked.like ? "Moments like this one" : "What do you want to see?";
  const field = h("input", { type: "search", value: asked.text ?? "", placeholder, "aria-label": "Search", maxLength: 2000, enterKeyHint: "search" });
  const chooser = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => searchByPicture(chooser.files[0]) });
  const onsubmit = (event) => {
    event.preventDefault();
    go(changed({ ...NO_QUERY, text: field.value.trim() }));
  };
  const takeFile = (event) => {
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    if (!file) return;
    event.preventDefault();
    return searchByPicture(file);
  };
  for (const kind of ["drop", "paste"]) document.addEventListener(kind, takeFile, { signal });
  document.addEventListener("dragover", (event) => event.preventDefault(), { signal });
  shortcuts(document, signal, { "/": () => (field.focus(), field.select()) });
  return h("form.searchbox", { role: "search", onsubmit },
    example(asked) ?? icon("search"),
    field,
    chooser,
    h("button.quiet", { type: "button", onclick: () => chooser.click(), "aria-label": "Search by a picture" }, icon("picture"), h("span.wide", "By picture")),
    h("button.primary", { "aria-label": "Find" }, h("span.wide", "Find"), h("span.slim", icon("right"))));
}

function notReady() {
  const job = lastJob("encode");
  if (job?.state === "failed") return empty("Searching by words could not be set up", h("p", job.said));
  return empty("Getting ready to search",
    h("p", "Every moment is being described, which is done only once. Your results will appear here."),
    !isActive(job) && h("p", "It will go on when the command that is writing to the index has ended."));
}

export async function searchPage(root, address, signal) {
  const asked = Object.fromEntries(address);
  const filters = filtersOf(address);
  const hasQuery = Boolean(asked.text || asked.picture || asked.like);
  const isHome = !hasQuery && !filters.length;
  const { concepts, moments, seconds, files } = server.index;
  const [summary, results] = [h("div.row.summary"), h("div.stack", { "aria-busy": true })];
  const readFiles = counted((files.indexed ?? 0) + (files.partial ?? 0), "file");
  if (asked.text) document.title = `${asked.text} · shotindex`;
  fill(root,
    h(isHome ? "div.hero.stack" : "div.stack",
      isHome && [h("h1", "Find any moment"), h("p.soft", `${seconds ? `${length(seconds)} of footage` : counted(moments, "picture")} in ${readFiles}. Say what you are looking for, or drop in a picture.`)],
      searchBox(asked, signal)),
    h("div.row",
      filterBar(address),
      isHome && concepts.slice(0, 8).map((concept) => h("a.button.chip", { href: link("/", { concept }) }, h("span", concept))),
      summary),
    results);
  if (isHome && matchMedia("(hover: hover)").matches) root.querySelector("input").focus();

  let wasReady = true;
  async function load(limit) {
    const { hits, among, unsearched, unlikely } = await get("search", [...address, ["limit", limit], ["wait", "false"]], signal);
    const wholeConcept = !hasQuery && asked.concept;
    const take = () => wholeConcept
      ? takeAway(`all ${counted(among, "moment")}`, { name: asked.concept, filters })
      : takeAway(`these ${counted(hits.length, "moment")}`, { name: asked.text?.slice(0, 60) ?? "search", hits });
    const more = async () => {
      await load(limit + 2 * PAGE);
      results.querySelectorAll("a.frame")[hits.length]?.focus({ preventScroll: true });
    };
    results.ariaBusy = false;
    wasReady = !unsearched || hits.length > 0;
    if (!wasReady) return look().then(() => fill(results, notReady()));
    fill(summary,
      h("span.soft.small", { role: "status" }, hasQuery ? `Closest of ${counted(among, "moment")}` : `${wholeConcept ? "Surest" : "A sample"} of ${counted(among, "moment")}`),
      asked.text && h("a.button.chip", { href: link("/teach", { concept: asked.text.slice(0, 200) }), title: "Teach a detector to find this exactly" }, icon("teach"), "Teach this"),
      wholeConcept && h("a.button.chip", { href: link("/teach", { concept: asked.concept }) }, icon("teach"), "Teach more"),
      !isHome && hits.length > 0 && h("button.chip", { onclick: take }, icon("down"), "Take away"));
    fill(results,
      unlikely && h("p.note", "Nothing seems to match these words. These moments are only the nearest."),
      unsearched > 0 && h("p.note", `${counted(unsearched, "new moment")} could not be searched yet.`),
      hits.length ? hitGrid(hits, signal) : empty("No moment passes these filters", h("p", "Remove one to see more.")),
      hits.length === limit && h("p.centre", h("button", { onclick: more }, "Show more")));
  }
  changes.addEventListener("state", () => wasReady || ((wasReady = true), load(PAGE)), { signal });
  await load(PAGE);
}

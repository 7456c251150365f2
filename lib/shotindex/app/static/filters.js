// Narrowing by folder, concept and the catalogue's fields. Each filter is a parameter of the address.
import { changed, go, link } from "./address.js";
import { h, icon, modal } from "./dom.js";
import { server } from "./server.js";

const TESTS = { is: "is", has: "contains", from: "from", to: "up to" };
const readable = (field) => field.replaceAll("_", " ");

export const filtersOf = (address) => [...address].filter(([name]) => ["folder", "concept"].includes(name) || name.includes("."));

function wording(name, value) {
  if (!name.includes(".")) return `${name === "folder" ? "in" : "shows"} ${value}`;
  const [test, ...field] = name.split(".");
  return `${readable(field.join("."))} ${TESTS[test]} ${value}`;
}

function fieldControls({ name, kind, choices }, address) {
  const input = (test, properties) =>
    h("input.grow", { name: `${test}.${name}`, value: address.get(`${test}.${name}`) ?? "", "aria-label": `${readable(name)} ${TESTS[test]}`, placeholder: TESTS[test], ...properties });
  if (kind === "choice") return menu(`is.${name}`, readable(name), choices, address);
  if (kind === "text") return input("has");
  const dated = { pattern: "\\d{4}(-\\d\\d){0,2}", title: "A year, or such as 2020-03 or 2020-03-28" };
  return ["from", "to"].map((test) => input(test, kind === "date" ? dated : { type: "number", step: "any" }));
}

const menu = (name, label, choices, address) =>
  h("select.grow", { name, "aria-label": label },
    h("option", { value: "" }, "Any"),
    [...new Set([...choices, ...address.getAll(name)])].map((value) => h("option", { value, selected: value === address.get(name) }, value)));

function chooseFilters(address, withConcepts) {
  const { folders, concepts, fields } = server.index;
  const line = (label, controls) => h("div.field", h("span.soft", label), h("div.row", controls));
  const apply = ({ target }) => go(changed({ ...Object.fromEntries(new FormData(target)), limit: null }));
  modal("narrow", "Filters", h("form.stack", { method: "dialog", onsubmit: apply },
    h("h2", "Filters"),
    line("folder", menu("folder", "Folder", folders, address)),
    withConcepts && line("shows", menu("concept", "Concept", concepts, address)),
    fields.map((field) => line(readable(field.name), fieldControls(field, address))),
    !fields.length && h("p.soft.small", "To filter by title, date or rights too, load your own table with ", h("code", "shotindex catalogue FILE"), "."),
    h("button.primary", "Apply")));
}

export function filterBar(address, { withConcepts = true } = {}) {
  const without = (filter) => link(location.pathname, [...address].filter((each) => each.join() !== filter.join()));
  return [
    h("button.chip", { onclick: () => chooseFilters(address, withConcepts) }, icon("filter"), "Filters"),
    filtersOf(address).map((filter) =>
      h("a.button.chip.on", { href: without(filter), "aria-label": `Remove the filter: ${wording(...filter)}` }, h("span", wording(...filter)), icon("close"))),
  ];
}

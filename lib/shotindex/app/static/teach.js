// One concept's page: judge moments, see what is found, and review the labels.
import { changed, go, link } from "./address.js";
import { Outage, pause, post } from "./api.js";
import { empty, fill, h, icon } from "./dom.js";
import { hitGrid } from "./hits.js";
import { judging, unsureOf } from "./judging.js";
import { allSaved } from "./outbox.js";
import { author } from "./person.js";
import { quality } from "./quality.js";
import { review } from "./review.js";
import { changes, server } from "./server.js";
import { takeAway } from "./takeaway.js";
import { counted } from "./words.js";

const TABS = { judge: "Judge", found: "Found", labels: "Labels" };

function wordsForm(text, placeholder) {
  const field = h("input.grow", { value: text ?? "", placeholder, "aria-label": "What it looks like", maxLength: 2000 });
  const onsubmit = (event) => (event.preventDefault(), go(changed({ text: field.value.trim() })));
  return h("form.card.stack", { onsubmit },
    h("p.small", h("b", "Not seeing it? "), "Try other words."),
    h("div.row", field, h("button", "Try")));
}

/** The ranking, with a line where the threshold cuts it. */
function found(concept, best, least, signal) {
  const passes = ({ probability }) => probability === undefined || probability >= least;
  const [above, below] = [best.filter(passes), best.filter((hit) => !passes(hit)).slice(0, 24)];
  const take = () => takeAway(`these ${counted(above.length, "moment")}`, { name: concept, hits: above });
  return [
    h("div.row", h("h2.grow", "The best that nobody has judged yet"), above.length > 0 && h("button.chip", { onclick: take }, icon("down"), "Take away")),
    hitGrid(above, signal, { concept }),
    below.length > 0 && [h("p.cut.soft.small", "Below your threshold"), hitGrid(below, signal, { concept })],
  ];
}

export async function teachPage(root, address, signal) {
  const { concept: typed, text } = Object.fromEntries(address);
  if (!typed) return go("/concepts", { replace: true });
  const tab = address.get("tab") in TABS ? address.get("tab") : "judge";
  const name = await author();
  if (!name) return fill(root, empty("Teaching needs your name", h("p", h("button", { onclick: () => location.reload() }, "Give it"))));

  let [round, concept, asked] = [null, typed, 0];
  async function ask() {
    await allSaved();
    try {
      return await post("rounds", { concept, text, author: name, skip: unsureOf(concept) }, signal);
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      return pause(2000).then(ask);
    }
  }
  fill(root, h("h1", typed), h("p.soft.row", h("i.spinner"), "Choosing moments…"));
  round = await ask();
  concept = round.concept.name;
  document.title = `${concept} · shotindex`;
  if (!server.index.concepts.includes(concept) && round.concept.yes) server.index.concepts.push(concept);

  const [body, extra, best] = [h("div.stack"), h("div.stack"), h("section.card.stack.best")];
  let least = 0.5;
  let leaving = new AbortController();
  const whileShown = () => (leaving.abort(), (leaving = new AbortController()), AbortSignal.any([signal, leaving.signal]));
  const showFound = () => tab === "found" && fill(body, found(concept, round.best, least, whileShown()));
  const panel = quality(concept, { onThreshold: (value) => ((least = value), showFound()), signal });
  const rounds = tab === "judge" && judging(concept, name, { onFinish: learn, signal });

  function show() {
    panel.show(round);
    showFound();
    fill(extra, round.by === "words" && wordsForm(text, round.text ?? concept), round.by === "chance" && h("p.note", "These are random moments, since the archive cannot be searched by words yet."));
    best.hidden = !rounds || !round.best.length;
    if (!rounds) return;
    fill(best, h("div.row", h("h2.grow", "Best so far"), h("a.small", { href: changed({ tab: "found" }) }, "See all")), hitGrid(round.best.slice(0, 6), whileShown(), { concept }));
    rounds.show(round.judge);
  }

  async function learn() {
    const turn = ++asked;
    const latest = await ask();
    if (turn !== asked) return;
    round = latest;
    show();
  }

  fill(root,
    h("div.row", h("h1.grow", concept), round.concept.published && h("a.button.chip", { href: link("/", { concept }) }, icon("search"), `${counted(round.concept.found, "moment")} published`)),
    h("div.columns",
      h("div.stack",
        h("nav.tabs", { "aria-label": "Teaching" }, Object.entries(TABS).map(([key, title]) => h("a", { href: changed({ tab: key, author: null }), "aria-current": key === tab }, title))),
        rounds ? rounds.element : body),
      h("aside.stack", panel.element, extra, best)));
  show();
  changes.addEventListener("index", () => round.by === "chance" && learn(), { signal });
  if (tab === "labels") await review(body, concept, address.get("author"), { onChange: learn, signal });
}

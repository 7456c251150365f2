// How good a detector is, in plain words, with a threshold to drag and a button to publish it.
import { link } from "./address.js";
import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { allSaved } from "./outbox.js";
import { changes, isActive, lastJob, look, progress } from "./server.js";
import { inTen, percent, roughly } from "./words.js";

const FEW = 10; // yes answers, below which the figures are rough

function estimate({ found, right, missed }) {
  if (!found) return [h("p.verdict", "Nothing more found"), h("p.soft.small", "Drag towards “Find more”, or go on judging.")];
  const share = inTen(right / found);
  return [
    h("p.verdict", `${share[0].toUpperCase()}${share.slice(1)} right,`, h("br"), ` about ${roughly(found)} found`),
    h("div.meter", h("i", { style: { width: percent(right / found) } })),
    h("p.soft.small", `Besides those already judged. ${missed < 0.5 ? "Hardly any" : `About ${roughly(missed)}`} would be missed.`),
  ];
}

function jobStatus(job, concept) {
  if (job?.state === "failed") return h("p.no.small", job.said);
  if (job?.state === "done") return h("p.small", "Published. ", h("a", { href: link("/", { concept }) }, "See all that it found"));
  if (!job) return h("p.soft.small", "Trains in full and scores the whole archive, for everyone's searches and exports.");
  const step = job.state === "queued" ? "Waiting for another job" : job.step;
  return [progress("Publishing", job.share), h("p.small", `${step}…`), h("p.soft.small", job.said || "You can go on working.")];
}

/** onThreshold: is told the least probability whenever it is dragged. */
export function quality(concept, { onThreshold, signal }) {
  const [words, basis, status] = [h("div.estimate", { role: "status" }), h("p.soft.small"), h("div.estimate")];
  const slider = h("input", { type: "range", min: 1, max: 99, "aria-label": "How sure it must be" });
  const threshold = h("div.threshold", slider, h("div.soft.small", h("span", "Find more"), h("span", "Be surer")));
  const button = h("button.primary", { onclick: publish }, "Publish");
  const element = h("section.card.stack", { "aria-label": "How good it is" }, h("h2", "How good is it?"), words, threshold, basis, button, status);
  const chosen = () => recall(`threshold ${concept}`, null);
  let round = null;

  async function publish() {
    button.disabled = true;
    await allSaved();
    await post("publications", { concept, text: round.text ?? "", probability: chosen() });
    remember(`threshold ${concept}`, null);
    await look();
  }

  function showJob() {
    const job = lastJob("publish", concept);
    if (JSON.stringify(job ?? 0) !== status.dataset.job) fill(status, jobStatus(job, concept)).dataset.job = JSON.stringify(job ?? 0);
    button.disabled = isActive(job) || !(round?.curve || (round?.by === "words" && round.text));
  }

  function showEstimate() {
    slider.ariaValueText = fill(words, estimate(round.curve[slider.value - 1])).textContent;
    onThreshold(slider.value / 100);
  }

  function show(latest) {
    if (!round) slider.value = 100 * (chosen() ?? latest.concept.threshold);
    round = latest;
    const { yes, no } = round.concept;
    threshold.hidden = !round.curve;
    fill(basis, yes + no > 0 && `From ${yes} yes and ${no} no.`, round.curve && yes < FEW && " With so few, these figures are rough.");
    if (round.curve) showEstimate();
    else fill(words, h("p.verdict", "Too early to say"), h("p.soft.small", yes < 3 ? `It starts to learn after three yes answers.${round.by === "words" && round.text ? " Published now, it goes by the words alone." : ""}` : `It cannot learn yet: ${round.lacks}.`));
    showJob();
  }

  slider.addEventListener("input", () => (remember(`threshold ${concept}`, slider.value / 100), showEstimate()));
  changes.addEventListener("state", showJob, { signal });
  return { element, show };
}

// What the server holds and is doing. `changes` fires "state" at each look, and "index" if that is new.
import { get, pause } from "./api.js";
import { fill, h } from "./dom.js";

export const changes = new EventTarget();
export const server = { state: null, index: null };

const TITLES = { encode: "Getting ready to search by words", upgrade: "Upgrading the index", publish: "Publishing" };

export const isActive = (job) => ["queued", "running"].includes(job?.state);
export const lastJob = (kind, concept = null) => server.state.jobs.findLast((job) => job.kind === kind && job.concept === concept);

export const progress = (label, share) => h("progress", { "aria-label": label, max: 1, value: share ?? undefined });

function notices({ problem, copying, jobs }) {
  if (problem) return h("p.problem", problem);
  const job = jobs.find((each) => each.state === "running" && each.kind in TITLES);
  if (copying) return h("p.row", `Copying the index's ${copying.what} to this server's cache`, progress("Copying", copying.share));
  if (!job) return null;
  const title = [TITLES[job.kind], job.concept && `“${job.concept}”`].filter(Boolean).join(" ");
  return h("p.row", h("b", title), h("span.soft", job.said.startsWith("Waiting") ? job.said : job.step), progress(title, job.share));
}

let shown;
function announce(notice) {
  if (notice?.outerHTML !== shown) fill(document.querySelector("#notice"), notice);
  shown = notice?.outerHTML;
}

export async function look() {
  try {
    const state = await get("state");
    const isNew = state.version && state.version !== server.state?.version;
    if (isNew) server.index = await get("index");
    server.state = state;
    announce(notices(state));
    changes.dispatchEvent(new Event("state"));
    if (isNew) changes.dispatchEvent(new Event("index"));
  } catch (error) {
    announce(h("p.problem", `${error.message} This page keeps trying.`));
  }
}

export async function follow() {
  for (;;) {
    if (!document.hidden || !server.index) await look();
    await pause(server.index ? 2000 : 200);
  }
}

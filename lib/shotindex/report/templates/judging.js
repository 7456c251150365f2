// The stage shows the grid's current moment, or else what to do now that all are answered.
const find = (selector) => document.querySelector(selector);
const task = JSON.parse(find("#task").textContent);
const tiles = [...find("#shots").children];
const answers = await openAnswers(task.concept, () => (find("#forgetful").hidden = false));
const PRESENT = { yes: "1", no: "0" };
let savedText, staged;

function labelFile() {
  const rows = tiles.flatMap(({ dataset }, at) => (dataset.answer in PRESENT ? [task.lines[at] + PRESENT[dataset.answer]] : []));
  return [task.header, ...rows, ""].join("\n");
}

function open(at, frame = task.moments[at].best) {
  enlarge(task.moments[at].frames, tiles[at].dataset.place, frame);
}

function stage(at) {
  const { frames, best } = task.moments[at];
  find("#large img").src = frames[best];
  find("#large").onclick = () => open(at);
  find("#place").textContent = tiles[at].dataset.place;
  find("#frames").replaceChildren(...frames.map((src, frame) => {
    const button = Object.assign(document.createElement("button"), { className: "frame", ariaLabel: `Enlarge frame ${frame + 1}` });
    button.append(Object.assign(new Image(), { src, alt: "" }));
    button.onclick = () => open(at, frame);
    return button;
  }));
}

function draw() {
  const given = (answer) => tiles.filter((tile) => tile.dataset.answer === answer).length;
  const [present, absent, unsure] = ["yes", "no", "unsure"].map(given);
  find("#count").textContent = `${present + absent} of ${tiles.length} judged, ${present} present${unsure ? `, ${unsure} unsure` : ""}`;
  find("progress").value = present + absent + unsure;
  find("#save").disabled = !(present + absent);
  find("#saved").textContent = savedText === labelFile() ? ` (done: ${task.file})` : ` as ${task.file}`;

  const at = grid.current();
  find("#stage").hidden = at === null;
  find("#finished").hidden = at !== null;
  for (const button of ["#present", "#absent", "#unsure"]) find(button).disabled = at === null;
  if (at === staged) return;
  if (at !== null) stage(at);
  find("#next").open = at === null;
  staged = at;
}

/** Take in what other tabs have answered, and move on if that settles the current moment. */
function catchUp() {
  const current = tiles[grid.current()];
  const before = current?.dataset.answer;
  tiles.forEach((tile, at) => grid.mark(at, answers.get(tile.dataset.shot)));
  if (!current || current.dataset.answer !== before) grid.resume();
  draw();
}

function save() {
  catchUp();
  savedText = labelFile();
  // The byte-order mark tells a spreadsheet that the file is UTF-8.
  const file = new Blob(["\ufeff", savedText], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: task.file }).click();
  find("#next").open = true;
  draw();
}

tiles.forEach((tile, at) => {
  const { frames, best } = task.moments[at];
  tile.querySelector("img").src = frames[best];
  scrub(tile.querySelector(".frame"), frames);
});
const grid = judgingGrid(find("#shots"), {
  onAnswer(at, answer) {
    answers.set(tiles[at].dataset.shot, answer);
    draw();
  },
  onOpen: (at) => open(at),
  onFinish: () => find("#finished").focus(),
});
grid.bind(find("#present"), "yes");
grid.bind(find("#absent"), "no");
grid.bind(find("#unsure"), "unsure");
find("#undo").addEventListener("click", grid.undo);
find("#save").addEventListener("click", save);
document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (isPlain && event.key.toLowerCase() === "s") find("#save").click();
});
new MutationObserver(draw).observe(find("#shots"), { subtree: true, attributeFilter: ["class"] });
for (const change of ["storage", "focus"]) addEventListener(change, catchUp);
catchUp();

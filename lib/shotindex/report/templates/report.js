// The address holds what is chosen, so that a reload, Back and a copied link all show the same.
const find = (selector) => document.querySelector(selector);
const buttons = [...document.querySelectorAll("nav button")];
const [lane, file] = [find("#timeline select"), find("#timeline input")];
const drawTimeline = timeline(JSON.parse(find("#timeline-data").textContent));
const chosen = () => new URLSearchParams(location.hash.slice(1));

function showConcept(name) {
  const wanted = Math.max(0, buttons.findIndex((button) => button.value === name));
  buttons.forEach((button, at) => (button.ariaPressed = at === wanted));
  document.querySelectorAll(".concept").forEach((section, at) => (section.hidden = at !== wanted));
}

function remember(name, value) {
  const all = chosen();
  all.set(name, value);
  try {
    history.replaceState(null, "", `#${all}`);
  } catch {
    // Some frames have no address of their own.
  }
}

function restore() {
  showConcept(chosen().get("concept"));
  lane.value = chosen().get("lane") ?? "";
  lane.selectedIndex = Math.max(0, lane.selectedIndex);
  file.value = chosen().get("file") ?? "";
  drawTimeline(lane.selectedIndex - 1, file.value);
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    remember("concept", button.value);
    showConcept(button.value);
  });
}
for (const [name, control] of Object.entries({ lane, file })) {
  control.addEventListener("input", () => {
    remember(name, control.value);
    drawTimeline(lane.selectedIndex - 1, file.value);
  });
}
for (const mount of document.querySelectorAll(".mount")) {
  const show = () => enlarge([mount.querySelector("img").src], mount.closest("figure").dataset.place);
  Object.assign(mount, { tabIndex: 0, role: "button", onclick: show });
  mount.addEventListener("keydown", (event) => {
    if (![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    show();
  });
}
find("#to-terms").addEventListener("click", (event) => {
  event.preventDefault(); // the address is taken
  find("#terms").scrollIntoView();
});
addEventListener("hashchange", restore);
restore();

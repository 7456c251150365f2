// Shows the section of the concept that is chosen in the list.
const buttons = document.querySelectorAll("nav button");
const sections = document.querySelectorAll(".concept");

function choose(chosen) {
  buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
  sections.forEach((section, at) => (section.hidden = at !== chosen));
}

buttons.forEach((button, at) => button.addEventListener("click", () => choose(at)));

// Who is judging. The name is asked for when it is first needed.
import { fill, h, icon, modal } from "./dom.js";
import { recall, remember } from "./memory.js";

const button = document.querySelector("#person");
let name = recall("name", "");

function show() {
  fill(button, icon("person"), h("span", name || "Your name"));
  button.ariaLabel = name ? `${name}: change your name` : "Give your name";
}

function askName() {
  const field = h("input", { value: name, required: true, maxLength: 200, pattern: ".*\\S.*", autocomplete: "name", "aria-label": "Your name" });
  const save = () => {
    name = field.value.trim();
    remember("name", name);
    show();
  };
  const dialog = modal("narrow", "Your name", h("form.stack", { method: "dialog", onsubmit: save },
    h("h2", "What is your name?"),
    h("p.soft", "It is kept with each of your answers, so that people can see who labelled what."),
    field,
    h("button.primary", "Continue")));
  return new Promise((done) => dialog.addEventListener("close", done));
}

/** Empty if the person would not say. */
export async function author() {
  if (!name) await askName();
  return name;
}

button.addEventListener("click", askName);
show();

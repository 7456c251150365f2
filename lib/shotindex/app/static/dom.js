// Making elements. Text only ever goes in as text, so no name or path can become markup.

const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 3-3 4 4M15.500 9h.01",
  play: "M8 5v14l11-7z",
  pause: "M8 5v14M16 5v14",
  sound: "M4 10v4h4l5 4V6l-5 4zM17 9a4 4 0 0 1 0 6",
  muted: "M4 10v4h4l5 4V6l-5 4zM17 10l4 4M21 10l-4 4",
  full: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  filter: "M4 7h16M7 12h10M10 17h4",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.500l4.500 4.500L19 7.500",
  down: "M12 4v11M7 11l5 5 5-5M5 20h14",
  like: "M9 9h11v11H9zM5 15H4V4h11v1",
  box: "M7 3v14h14M3 7h14v14",
  film: "M4 5h16v14H4zM8 5v14M16 5v14M4 12h4M16 12h4",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-2",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  teach: "M12 3l2.200 6.300L21 12l-6.800 2.700L12 21l-2.200-6.300L3 12l6.800-2.700z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20a7 6 0 0 1 14 0",
};

/** `h("a.button", { href }, "Open")`. Children may be nested in arrays, or be null or false. */
export function h(kind, ...rest) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const { style, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.includes("-") || ["list", "role"].includes(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, value);
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [drawing, path] = [make("svg"), make("path")];
  drawing.setAttribute("viewBox", "0 0 24 24");
  drawing.setAttribute("aria-hidden", "true");
  drawing.classList.add("icon");
  path.setAttribute("d", ICONS[name]);
  drawing.append(path);
  return drawing;
}

export const iconButton = (name, label, onclick) =>
  h("button.quiet.square", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export const empty = (title, ...more) => h("div.empty.stack", h("h2", title), more);

/** A dialog that is open, and goes when it is closed. */
export function modal(kind, label, ...children) {
  const dialog = h(`dialog.${kind}`, { "aria-label": label }, children);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("pointerdown", ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function toast(message, ...actions) {
  document.querySelector(".toast")?.remove();
  const note = h("div.toast.row", { role: "alert" }, h("span", message), actions);
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  setTimeout(() => note.remove(), 8000);
}

/** Call `actions[key]` for keys that are pressed outside text fields, within a dialog or the page. */
export function shortcuts(within, signal, actions) {
  const listen = (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const typing = event.target.closest("input:not([type=range]), select");
    const covered = within === document && document.querySelector("dialog[open]");
    const itsOwn = (event.key === " " && event.target.closest("button")) || (event.key.startsWith("Arrow") && event.target.closest("input"));
    if (!action || typing || covered || itsOwn || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  };
  within.addEventListener("keydown", listen, { signal });
}

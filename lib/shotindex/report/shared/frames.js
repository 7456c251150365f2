// Looking at the frames of a moment. It imports nothing, so that a page can hold it inline.

/** Moving a pointer across a `.frame` shows each of `sources` in turn in its picture. */
export function scrub(frame, sources) {
  if (sources.length < 2) return;
  const picture = frame.querySelector("img");
  const poster = picture.getAttribute("src");
  frame.addEventListener("pointermove", (event) => {
    const { left, width } = frame.getBoundingClientRect();
    const at = Math.max(0, Math.min(Math.floor(((event.clientX - left) / width) * sources.length), sources.length - 1));
    if (picture.getAttribute("src") !== sources[at]) picture.src = sources[at];
    frame.dataset.scrubbing = "";
    frame.style.setProperty("--scrubbed", `${(100 * (at + 1)) / sources.length}%`);
  });
  frame.addEventListener("pointerleave", () => {
    picture.src = poster;
    delete frame.dataset.scrubbing;
  });
}

/** Show pictures large, one at a time. Arrows step through them, and Escape closes. */
export function enlarge(sources, caption, first = 0) {
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const large = make("img", { alt: caption });
  const steps = sources.map((src, at) =>
    make("button", { ariaLabel: `Frame ${at + 1}`, onclick: () => show(at) }, make("img", { src, alt: "" })));
  const close = make("button", { onclick: () => dialog.close() }, "Close");
  const dialog = make(
    "dialog",
    { className: "enlarged", ariaLabel: caption },
    make("div", { className: "row" }, make("p", { className: "grow" }, caption), close),
    large,
    make("div", { className: "strip", hidden: sources.length < 2 }, ...steps),
  );
  let shown;
  function show(wanted) {
    shown = Math.max(0, Math.min(wanted, sources.length - 1));
    large.src = sources[shown];
    steps.forEach((step, at) => (step.ariaPressed = at === shown));
  }
  dialog.addEventListener("keydown", ({ key }) => show(shown + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)));
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  show(first);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

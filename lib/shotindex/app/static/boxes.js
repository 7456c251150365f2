// Drawing boxes over a player's picture, by pointer or by keyboard.
import { fill, h } from "./dom.js";
import { boxStyle } from "./tiles.js";

const STEP = 0.02;
const START = [0.3, 0.3, 0.7, 0.7];
const within = (value, low = 0, high = 1) => Math.max(low, Math.min(value, high));

function nudged([x0, y0, x1, y1], [across, down], resize) {
  if (resize) return [x0, y0, within(x1 + across, x0 + STEP), within(y1 + down, y0 + STEP)];
  const [x, y] = [within(across, -x0, 1 - x1), within(down, -y0, 1 - y1)];
  return [x0 + x, y0 + y, x1 + x, y1 + y];
}

/** Resolves to the boxes, or to null if the person gives up. With `several`, more can be added. */
export function drawBoxes({ element, screen }, verb, several = false) {
  if (screen.querySelector(".canvas")) return Promise.resolve(null);
  const { promise, resolve } = Promise.withResolvers();
  const [boxes, focused] = [[START], document.activeElement];
  const canvas = h("div.canvas", { tabIndex: 0, role: "application", "aria-label": "Box. Arrows move it, Shift and arrows resize it, Enter confirms." });
  const draw = (box) => {
    boxes[boxes.length - 1] = box;
    fill(canvas, boxes.map((each) => h("i.box", { style: boxStyle(each) })));
  };
  const finish = (result) => {
    canvas.remove();
    bar.remove();
    focused.focus();
    resolve(result && result.map((box) => box.map((edge) => within(Number(edge.toFixed(3))))));
  };
  const another = () => (boxes.push(START), draw(START), canvas.focus());
  const bar = h("div.row.drawing",
    h("span.grow.small", "Drag around it", h("span.wide", ", or use the arrows, with Shift to resize")),
    several && h("button", { onclick: another }, "One more", h("kbd", "A")),
    h("button", { onclick: () => finish(null) }, "Cancel"),
    h("button.primary", { onclick: () => finish(boxes) }, verb));

  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [within((clientX - left) / width), within((clientY - top) / height)];
  };
  canvas.onpointerdown = (down) => {
    const [x, y] = place(down);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (moved) => {
      const [toX, toY] = place(moved);
      if (Math.min(Math.abs(toX - x), Math.abs(toY - y)) > STEP / 2) draw([Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)]);
    };
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  canvas.onkeydown = (event) => {
    if (event.key === "Tab") return;
    event.preventDefault();
    const step = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] }[event.key];
    if (step) draw(nudged(boxes.at(-1), step, event.shiftKey));
    else if (event.key === "Enter") finish(boxes);
    else if (event.key === "Escape") finish(null);
    else if (event.key === "a" && several) another();
  };
  draw(START);
  screen.append(canvas);
  element.append(bar);
  canvas.focus();
  return promise;
}

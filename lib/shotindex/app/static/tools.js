// What can be done with the frame in a player, wherever that is.
import { go, here, link } from "./address.js";
import { drawBoxes } from "./boxes.js";
import { h, icon, toast } from "./dom.js";
import { filtersOf } from "./filters.js";
import { judge } from "./outbox.js";
import { author } from "./person.js";

const AROUND_S = 0.25; // a box is on one keyframe, so its label takes in no other

export const tool = (name, label, key, onclick) => h("button", { onclick, "aria-keyshortcuts": key }, name && icon(name), label, h("kbd", key));

function searchLike(file, at, box) {
  const filters = location.pathname === "/" ? filtersOf(here()) : [];
  go(link("/", [["like", file.file], ["at", at], ["box", box?.join()], ...filters]));
  scrollTo(0, 0);
}

export const moreLike = (file, shown, near) => searchLike(file, shown.holdKeyframe(near));

export async function searchRegion(file, shown, near) {
  const at = shown.holdKeyframe(near);
  const boxes = await drawBoxes(shown, "Search for this");
  if (boxes) searchLike(file, at, boxes[0]);
}

/** Give a label, and offer to take it back. Resolves to the function that does, or to null. */
export async function label(range, judgment, message, onChange) {
  const name = await author();
  const given = name && judge(range, { ...judgment, author: name });
  if (!given || !(await given.saved)) return null;
  let isUndone = false;
  const undo = async () => {
    if (isUndone) return;
    isUndone = true;
    if (await given.undo()) toast("Undone.");
    onChange?.();
  };
  toast(message, h("button", { onclick: undo }, icon("undo"), "Undo"));
  onChange?.();
  return undo;
}

export async function labelBoxes(file, shown, concept, { near, onChange } = {}) {
  const at = shown.holdKeyframe(near);
  const boxes = await drawBoxes(shown, "Save", true);
  const [start, end] = file.moments.find(([, , times]) => times.includes(at));
  const range = { file: file.file, start_s: Math.max(start, at - AROUND_S), end_s: Math.min(end, at + AROUND_S) };
  return boxes && label(range, { concept, present: true, boxes }, `Saved where “${concept}” is.`, onChange);
}

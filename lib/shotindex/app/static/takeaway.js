// The selection, which lasts from search to search, and the dialog that makes files of moments.
import { send } from "./api.js";
import { fill, h, icon, iconButton, modal } from "./dom.js";
import { recall, remember } from "./memory.js";
import { counted } from "./words.js";

const FORMATS = [
  ["mp4", "Clips", "MP4 files with sound"],
  ["otio", "Timeline", "OpenTimelineIO, for Resolve and others"],
  ["edl", "Edit list", "CMX 3600 EDL, for any editing program"],
  ["csv", "Spreadsheet", "CSV of files and times"],
];
const keyOf = ({ file, start_s }) => `${file} ${start_s}`;
const selected = new Map(recall("selection", []));
const tray = document.body.appendChild(h("div.tray.row", { role: "region", "aria-label": "Selection" }));

export const selectionChanges = new EventTarget();
export const isSelected = (hit) => selected.has(keyOf(hit));

export function toggle({ file, start_s, end_s }) {
  if (!selected.delete(keyOf({ file, start_s }))) selected.set(keyOf({ file, start_s }), { file, start_s, end_s });
  showSelection();
}

function showSelection() {
  remember("selection", [...selected]);
  const all = () => takeAway(counted(selected.size, "selected moment"), { hits: [...selected.values()] });
  tray.hidden = !selected.size;
  fill(tray,
    h("b", `${selected.size} selected`),
    h("button.primary", { onclick: all }, icon("down"), "Take away"),
    iconButton("close", "Clear the selection", () => (selected.clear(), showSelection())));
  selectionChanges.dispatchEvent(new Event("change"));
}

async function download(request) {
  const response = await send("exports", request);
  const [, encoded, plain] = response.headers.get("content-disposition").match(/filename\*=utf-8''(.*)|filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** request: its `name`, and `hits` or `filters`. */
export function takeAway(what, request) {
  const handles = h("input", { type: "number", min: 0, max: 60, value: 0 });
  const status = h("p.small", { role: "status" });
  const choose = async (format) => {
    choices.disabled = true;
    fill(status, format === "mp4" ? "Cutting the clips. This takes about as long as they last." : "Writing…");
    try {
      await download({ ...request, format, handles_s: Number(handles.value) });
      dialog.close();
    } catch (error) {
      fill(status, h("span.no", error.message));
      choices.disabled = false;
    }
  };
  const choices = h("fieldset.choices", FORMATS.map(([format, title, about], at) =>
    h("button", { onclick: () => choose(format), autofocus: !at }, h("b", title), h("span.soft.small", about))));
  const dialog = modal("narrow", "Take away", h("div.stack",
    h("div.row", h("h2.grow", `Take away ${what}`), iconButton("close", "Close", () => dialog.close())),
    choices,
    h("label.row", h("span.grow.soft", "Extra seconds before and after each"), handles),
    status));
}

showSelection();

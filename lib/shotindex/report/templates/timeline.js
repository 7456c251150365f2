// Draws a lane for each file and concept, a page at a time, the most screen time first.
const LANES_A_PAGE = 30;
const { concepts, files, segments } = JSON.parse(document.querySelector("#timeline-data").textContent);
const [choice, search, list, count, more] = [
  "#timeline select", "#timeline input", "#timeline-files", "#timeline-count", "#timeline-more",
].map((selector) => document.querySelector(selector));
let found = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

function drawLane(concept, spans, duration) {
  const track = element("div", { className: "track", style: `--hue: ${220 + concept * 137.5}` });
  for (const [start, end, probability] of spans) {
    const [left, width] = duration ? [start / duration, (end - start) / duration] : [0, 1];
    track.append(element("i", {
      title: `${duration ? `${clock(start)} to ${clock(end)}, ` : ""}${Math.round(probability * 100)}%`,
      style: `left: ${left * 100}%; width: ${width * 100}%; opacity: ${Math.max(probability, 0.3)}`,
    }));
  }
  const name = element("span", { className: "clip muted", title: concepts[concept] }, concepts[concept]);
  return element("div", { className: "lane" }, name, track);
}

function drawFile({ path, duration, lanes }) {
  const heading = element("p", {},
    element("span", { className: "clip", title: path }, path),
    element("span", { className: "muted" }, duration ? clock(duration) : "still"));
  const drawn = [...lanes].sort(([a], [b]) => a - b).map((lane) => drawLane(...lane, duration));
  return element("div", { className: "file" }, heading, ...drawn);
}

function drawMore() {
  for (let lanes = 0; lanes < LANES_A_PAGE && list.childElementCount < found.length; ) {
    const file = found[list.childElementCount];
    list.append(drawFile(file));
    lanes += file.lanes.size + 1;
  }
  more.hidden = list.childElementCount === found.length;
  count.textContent = found.length
    ? `${list.childElementCount} of ${found.length.toLocaleString("en")} files with detections, the most screen time first.`
    : "No detections.";
}

function filter() {
  const [chosen, wanted] = [Number(choice.value), search.value.toLowerCase()];
  const all = files.map(([path, duration]) => ({ path, duration, lanes: new Map(), seconds: 0 }));
  for (const [file, concept, start, end, probability] of segments) {
    if (chosen >= 0 && concept !== chosen) continue;
    const { lanes } = all[file];
    if (!lanes.has(concept)) lanes.set(concept, []);
    lanes.get(concept).push([start, end, probability]);
    all[file].seconds += end - start;
  }
  found = all.filter(({ path, lanes }) => lanes.size && path.toLowerCase().includes(wanted));
  found.sort((a, b) => b.seconds - a.seconds);
  list.replaceChildren();
  drawMore();
}

choice.addEventListener("change", filter);
search.addEventListener("input", filter);
more.addEventListener("click", drawMore);
filter();

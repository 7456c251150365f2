// A lane for each file and concept, a page at a time, the most screen time first.
const LANES_A_PAGE = 30;
const TIMES_AT_FIRST = 6;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

function drawTimes(texts) {
  const times = element("p", { className: "times muted" }, texts.slice(0, TIMES_AT_FIRST).join(" · "));
  if (texts.length <= TIMES_AT_FIRST) return times;
  const showAll = () => {
    Object.assign(times, { textContent: texts.join(" · "), tabIndex: -1 }).focus();
  };
  times.append(" ", element("button", { onclick: showAll }, `and ${texts.length - TIMES_AT_FIRST} more`));
  return times;
}

function drawLane(name, hue, spans, duration) {
  const track = element("div", { className: "track", style: `--hue: ${hue}` });
  const texts = spans.sort(([a], [b]) => a - b).map(([start, end, probability]) => {
    const text = `${duration ? `${clock(start)} to ${clock(Math.ceil(end))}, ` : ""}${Math.round(probability * 100)}%`;
    const [left, width] = duration ? [start / duration, (end - start) / duration] : [0, 1];
    const style = `left: ${left * 100}%; width: ${width * 100}%; opacity: ${Math.max(probability, 0.3)}`;
    track.append(element("i", { title: text, style }));
    return text;
  });
  return element("div", { className: "lane" }, element("span", { className: "name" }, name), track, drawTimes(texts));
}

/** Returns a function that draws it for a concept's number, or -1 for all, and part of a path. */
function timeline({ concepts, files, segments }) {
  const [list, count, more] = ["files", "count", "more"].map((part) => document.querySelector(`#timeline-${part}`));
  let found = [];

  function drawFile({ path, duration, lanes }) {
    const heading = element("p", {},
      element("span", { className: "name" }, path),
      element("span", { className: "muted" }, duration ? clock(Math.ceil(duration)) : "still"));
    const drawn = [...lanes].sort(([a], [b]) => a - b)
      .map(([concept, spans]) => drawLane(concepts[concept], 220 + concept * 137.5, spans, duration));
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
      ? `${list.childElementCount} of ${found.length.toLocaleString("en")} files with detections, the most screen time first, then stills.`
      : "No detections.";
  }

  more.addEventListener("click", drawMore);
  return (chosen, wanted) => {
    const all = files.map(([path, duration]) => ({ path, duration, lanes: new Map(), seconds: 0, best: 0 }));
    for (const [at, concept, start, end, probability] of segments) {
      if (chosen >= 0 && concept !== chosen) continue;
      const file = all[at];
      if (!file.lanes.has(concept)) file.lanes.set(concept, []);
      file.lanes.get(concept).push([start, end, probability]);
      file.seconds += end - start;
      file.best = Math.max(file.best, probability);
    }
    found = all.filter(({ path, lanes }) => lanes.size && path.toLowerCase().includes(wanted.toLowerCase()));
    found.sort((a, b) => b.seconds - a.seconds || b.best - a.best);
    list.replaceChildren();
    drawMore();
  };
}

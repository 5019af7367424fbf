// The history as SVG. It ends at the latest tick, not at the viewer's clock: a replay keeps its own time.

const MARGIN = { left: 32, right: 6, top: 8, bottom: 24 };
const MIN_SPAN_SECONDS = 600;
const TIME_STEPS_MINUTES = [2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720];
const PIXELS_PER_TIME_LABEL = 76;

const clock = (time) => new Date(time * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// Lists of indices into `times`, divided wherever ticks are missing.
function unbrokenRuns(times, stepSeconds) {
  const runs = [];
  times.forEach((time, index) => {
    if (index === 0 || time - times[index - 1] >= 2 * stepSeconds) runs.push([]);
    runs.at(-1).push(index);
  });
  return runs;
}

function countMarks(highest) {
  const rough = Math.max(highest / 5, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.ceil(Math.max(highest, 4) / step) + 1 }, (_, index) => index * step);
}

function timeMarks(start, end, most) {
  const step = 60 * (TIME_STEPS_MINUTES.find((minutes) => (end - start) / (60 * minutes) <= most) ?? 720);
  const zone = new Date(end * 1000).getTimezoneOffset() * 60;
  const marks = [];
  for (let time = Math.ceil((start - zone) / step) * step + zone; time <= end; time += step) marks.push(time);
  return marks;
}

// Draws the `kinds` of count. Returns the index of the tick under `pointerX`, or else of the latest.
function drawChart(svg, history, kinds, stepSeconds, pointerX) {
  const { width, height } = svg.getBoundingClientRect();
  const times = history.time;
  if (!times.length) {
    svg.replaceChildren(shape("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No counts yet"));
    return null;
  }
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const end = times.at(-1);
  const start = Math.min(times[0], end - MIN_SPAN_SECONDS);
  const counts = countMarks(Math.max(...kinds.flatMap((kind) => history[`${kind}_high`])));
  const x = (time) => left + ((time - start) / (end - start)) * (right - left);
  const y = (count) => bottom - (count / counts.at(-1)) * (bottom - MARGIN.top);
  const points = (run, field) => run.map((index) => `${x(times[index])},${y(history[field][index])}`).join(" ");

  const shapes = counts.flatMap((count) => [
    shape("line", { class: "grid", x1: left, x2: right, y1: y(count), y2: y(count) }),
    shape("text", { x: left - 8, y: y(count) + 4, "text-anchor": "end" }, count),
  ]);
  for (const time of timeMarks(start, end, (right - left) / PIXELS_PER_TIME_LABEL)) {
    if (x(time) > width - PIXELS_PER_TIME_LABEL / 4) continue; // it would stick out of the card
    shapes.push(shape("text", { x: x(time), y: height - 4, "text-anchor": "middle" }, clock(time)));
  }
  for (const kind of kinds) {
    for (const run of unbrokenRuns(times, stepSeconds)) {
      const outline = `${points(run, `${kind}_high`)} ${points([...run].reverse(), `${kind}_low`)}`;
      shapes.push(shape("polygon", { class: `band ${kind}`, points: outline }));
      // The first point is doubled, so that a lone tick still shows as a dot.
      shapes.push(shape("polyline", { class: `line ${kind}`, points: points([run[0], ...run], kind) }));
    }
  }

  const distances = times.map((time) => Math.abs(x(time) - (pointerX ?? right)));
  const chosen = distances.indexOf(Math.min(...distances));
  const at = x(times[chosen]);
  if (pointerX !== null) shapes.push(shape("line", { class: "cursor", x1: at, x2: at, y1: MARGIN.top, y2: bottom }));
  for (const kind of kinds) shapes.push(shape("circle", { class: kind, cx: at, cy: y(history[kind][chosen]), r: 5 }));
  svg.replaceChildren(...shapes);
  return chosen;
}


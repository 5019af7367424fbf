// Draws the steps of chart.json as SVG. Times are shown in the room's zone, by each step's offset.

const MARGIN = { left: 32, right: 8, top: 18, bottom: 24 };
const TIME_STEPS_MINUTES = [2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720, 1440, 2880, 5760, 10080, 20160];
const PIXELS_PER_TIME_LABEL = 76;
const PIXELS_PER_GAP_LABEL = 64;
const CLOCK = { hour: "numeric", minute: "2-digit" };
const DATE = { month: "short", day: "numeric" };

const inRoomTime = (time, offset, format) => new Date((time + offset) * 1000).toLocaleString([], { ...format, timeZone: "UTC" });
const moment = (time, offset) => inRoomTime(time, offset, { weekday: "short", ...DATE, ...CLOCK });
const kindsIn = (steps) => ["devices", "people"].filter((kind) => steps.some((step) => step[kind]));
const withForecast = ({ steps, forecast }) => [...steps, ...forecast.steps];

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== "") node.append(text);
  return node;
}

// The unbroken runs of steps that pass the test.
function runsOf(steps, test) {
  const runs = [];
  steps.forEach((step, index) => {
    if (!test(step)) return;
    if (index === 0 || !test(steps[index - 1])) runs.push([]);
    runs.at(-1).push(step);
  });
  return runs;
}

// The time before the very first count is no outage.
const gapsOf = ({ steps, first_time }) => runsOf(steps, (step) => !step.devices && step.time > first_time);

const peakStep = ({ steps, unit }) => steps.filter((step) => step[unit]).reduce((best, step) => (step[unit].peak > best[unit].peak ? step : best));

function countMarks(highest) {
  const rough = Math.max(highest / 5, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.ceil(Math.max(highest, 4) / step) + 1 }, (_, index) => index * step);
}

// [step, label] for each step in which the room's clock reaches a round time.
function timeMarks(steps, most) {
  const minutes = TIME_STEPS_MINUTES.find((each) => (steps.at(-1).time - steps[0].time) / (60 * each) <= most) ?? 20160;
  const period = ({ time, offset }) => Math.floor((time + offset) / (60 * minutes));
  const marked = steps.filter((step, index) => index > 0 && period(step) > period(steps[index - 1]));
  return marked.map((step) => [step, inRoomTime(step.time, step.offset, minutes < 1440 ? CLOCK : DATE)]);
}

function indexAt(svg, steps, clientX) {
  const { left, width } = svg.getBoundingClientRect();
  const share = (clientX - left - MARGIN.left) / (width - MARGIN.left - MARGIN.right);
  const time = steps[0].time + share * (steps.at(-1).time - steps[0].time);
  const distances = steps.map((step) => Math.abs(step.time - time));
  return distances.indexOf(Math.min(...distances));
}

function drawChart(svg, chart, chosen, capacity) {
  const { steps, forecast } = chart;
  const all = withForecast(chart);
  const kinds = kindsIn(steps);
  if (!kinds.length) return update(svg, shape("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No counts in this time"));

  const { width, height } = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const highest = Math.max(
    ...kinds.flatMap((kind) => steps.flatMap((step) => (step[kind] ? [step[kind].high, step[kind].peak] : []))),
    ...forecast.steps.map((step) => step.forecast?.high ?? 0),
  );
  const counts = countMarks(highest);
  const stepWidth = ((right - left) * chart.step_seconds) / (all.at(-1).time - steps[0].time);
  const x = (step) => left + ((step.time - steps[0].time) / chart.step_seconds) * stepWidth;
  const y = (count) => bottom - (count / counts.at(-1)) * (bottom - top);
  const across = (name, count) => shape("line", { class: name, x1: left, x2: right, y1: y(count), y2: y(count) });
  const label = (text, at, level, name = "") => shape("text", { class: name, x: at, y: level, "text-anchor": "middle" }, text);

  const shapes = counts.flatMap((count) => [
    across("grid", count),
    shape("text", { x: left - 8, y: y(count) + 4, "text-anchor": "end" }, count),
  ]);
  for (const [step, text] of timeMarks(all, (right - left) / PIXELS_PER_TIME_LABEL)) {
    if (x(step) < width - PIXELS_PER_TIME_LABEL / 4) shapes.push(label(text, x(step), height - 4));
  }
  const shade = (name, run) => {
    const [from, to] = [Math.max(x(run[0]) - stepWidth / 2, left), Math.min(x(run.at(-1)) + stepWidth / 2, right)];
    shapes.push(shape("rect", { class: name, x: from, y: top, width: Math.max(to - from, 2), height: bottom - top }));
    return [from, to];
  };
  for (const run of runsOf(all, (step) => step.closed)) shade("closed", run);
  for (const gap of gapsOf(chart)) {
    const [from, to] = shade("gap", gap);
    if (to - from >= PIXELS_PER_GAP_LABEL) shapes.push(label("no count", (from + to) / 2, top + 16, "over"));
  }
  if (capacity && capacity <= counts.at(-1)) shapes.push(across("capacity", capacity));
  const curve = (kind, middle, classes) => {
    const points = (run, figure) => run.map((step) => `${x(step)},${y(step[kind][figure])}`).join(" ");
    for (const run of runsOf(all, (step) => step[kind])) {
      shapes.push(shape("polygon", { class: `band ${classes}`, points: `${points(run, "high")} ${points([...run].reverse(), "low")}` }));
      // The first point is doubled, so that a lone step still shows as a dot.
      shapes.push(shape("polyline", { class: `line ${classes}`, points: points([run[0], ...run], middle) }));
    }
  };
  for (const kind of kinds) curve(kind, "mean", kind);
  curve("forecast", "expected", `forecast ${forecast.unit}`);

  const peak = peakStep(chart);
  const [peakX, peakCount] = [x(peak), peak[chart.unit].peak];
  shapes.push(
    shape("circle", { class: `peak ${chart.unit}`, cx: peakX, cy: y(peakCount), r: 4 }),
    label(`peak ${whole(peakCount)}`, Math.min(Math.max(peakX, left + 24), right - 24), y(peakCount) - 9, "over"),
    shape("line", { class: "cursor", x1: x(chosen), x2: x(chosen), y1: top, y2: bottom }),
    ...kinds.filter((kind) => chosen[kind]).map((kind) => shape("circle", { class: kind, cx: x(chosen), cy: y(chosen[kind].mean), r: 5 })),
  );
  update(svg, ...shapes);
}


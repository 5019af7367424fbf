// The card with the chart. A slider under it lets a keyboard, a screen reader or a thumb read any time.

const LISTED_GAPS = 3;
const CHART_MILLISECONDS = { day: 60_000, week: 300_000, month: 900_000 }; // how long one is kept at most

const view = { span: "day", back: 0, chart: null, chosenTime: null, capacity: null, basis: null, askedAt: 0 };

async function loadChart() {
  const query = () => `chart.json?span=${view.span}&back=${view.back}`;
  const asked = query();
  view.askedAt = Date.now();
  const chart = await ask(asked).catch(() => null); // the count's card says what is wrong
  if (!chart) expireChart();
  if (!chart || asked !== query()) return;
  view.chart = chart;
  showChart();
  showChartText();
}

function expireChart() {
  view.askedAt = 0;
}

// The day follows each tick. The longer spans are more work for a Pi, and change little
// unless the settings do, or the count stops or starts, as in a restart.
function refreshChart({ latest, room }) {
  const basis = { room: JSON.stringify([room, Boolean(latest)]), time: latest?.time };
  const isNew = basis.room !== view.basis?.room || (view.span === "day" && view.back === 0 && basis.time !== view.basis.time);
  Object.assign(view, { capacity: room.capacity, basis });
  if (isNew || Date.now() - view.askedAt > CHART_MILLISECONDS[view.span]) loadChart();
}

function showChart() {
  if (!view.chart) return;
  const steps = withForecast(view.chart);
  const chosen = steps.find((step) => step.time === view.chosenTime) ?? view.chart.steps.at(-1);
  drawChart(byId("chart"), view.chart, chosen, view.capacity);

  const when = moment(chosen.time, chosen.offset);
  const values = kindsIn([chosen]).map((kind) => element("span", kind, amount(kind, chosen[kind].mean)));
  if (chosen.forecast) {
    const [{ unit }, { expected, low, high }] = [view.chart.forecast, chosen.forecast];
    values.push(element("span", unit, `${amount(unit, expected)} expected, probably ${whole(low)} to ${whole(high)}`));
  }
  const nothing = chosen.time < view.chart.end ? "no count" : "no forecast";
  const parts = [element("span", "", when), ...(values.length ? values : [element("span", "", nothing)])];
  if (chosen.closed) parts.push(element("span", "", "closed"));
  Object.assign(byId("time"), { max: steps.length - 1, value: steps.indexOf(chosen) });
  byId("time").setAttribute("aria-valuetext", parts.map((part) => part.textContent).join(", "));
  update(byId("legend"), ...parts);
  // These stand under the chart, where no line can cover them.
  const marks = { capacity: `Capacity of ${whole(view.capacity)}`, closed: "Closed", forecast: "Forecast" };
  const drawn = Object.keys(marks).filter((name) => byId("chart").querySelector(`.${name}`));
  update(byId("marks"), ...drawn.map((name) => element("span", name, marks[name])));
}

function showChartText() {
  const { steps, start, end, first_time, step_seconds, stored, last_month } = view.chart;
  const [first, last] = [steps[0], steps.at(-1)];
  update(byId("span"), `${moment(first.time, first.offset)} to ${moment(last.time, last.offset)}`);

  const sentences = [];
  if (kindsIn(steps).length) {
    const [kind, step] = [view.chart.unit, peakStep(view.chart)];
    sentences.push(`Peak: ${amount(kind, step[kind].peak)}, on ${moment(step[kind].peak_time, step.offset)}.`);
  }
  const gaps = gapsOf(view.chart);
  for (const gap of gaps.slice(-LISTED_GAPS)) {
    const until = gap.at(-1) === last && view.back === 0 ? "now" : moment(gap.at(-1).time + step_seconds, gap.at(-1).offset);
    sentences.push(`No count from ${moment(gap[0].time, gap[0].offset)} to ${until}.`);
  }
  if (gaps.length > LISTED_GAPS) sentences.push(`Earlier gaps: ${gaps.length - LISTED_GAPS}.`);
  if (view.chart.forecast.note) sentences.push(view.chart.forecast.note);
  update(byId("summary"), ...sentences.map((sentence) => element("span", "", `${sentence} `)));

  const period = `from=${Math.min(Math.max(first.time, first_time), end - 1)}&to=${end}`;
  const wasClosed = steps.every((step) => step.closed || step.time + step_seconds <= first_time);
  byId("csv").href = `report.csv?by=hour&all_hours&${period}`;
  byId("report").href = `report.html?by=${view.span === "day" ? "hour" : "day"}${wasClosed ? "&all_hours" : ""}&${period}`;
  byId("last-month").href = `report.html?from=${last_month}&to=${last_month}`;
  byId("last-month").hidden = !(stored && last_month);
  byId("unstored").hidden = stored;
  byId("earlier").disabled = start <= first_time;
  byId("later").disabled = view.back === 0;
}

function choose(index) {
  if (!view.chart) return;
  // At the last count, the choice follows the present.
  view.chosenTime = index === view.chart.steps.length - 1 ? null : withForecast(view.chart)[index]?.time;
  showChart();
}

function turnTo(span, back) {
  Object.assign(view, { span, back: Math.max(back, 0), chosenTime: null });
  for (const button of document.querySelectorAll("[data-span]")) button.ariaPressed = button.dataset.span === span;
  history.replaceState({ span, back: view.back }, ""); // for the way back from a report
  loadChart();
}

if (history.state?.span) turnTo(history.state.span, history.state.back);
for (const button of document.querySelectorAll("[data-span]")) button.onclick = () => turnTo(button.dataset.span, 0);
byId("earlier").onclick = () => turnTo(view.span, view.back + 1);
byId("later").onclick = () => turnTo(view.span, view.back - 1);
byId("time").oninput = (event) => choose(Number(event.target.value));
for (const type of ["pointerdown", "pointermove"]) {
  byId("chart").addEventListener(type, (event) => view.chart && choose(indexAt(byId("chart"), withForecast(view.chart), event.clientX)));
}
// A finger leaves as soon as it is lifted, so its choice stays.
byId("chart").addEventListener("pointerleave", (event) => event.pointerType === "mouse" && choose(Infinity));
document.addEventListener("visibilitychange", expireChart); // a hidden page may have missed a restart
new ResizeObserver(showChart).observe(byId("chart"));


// Keeps the page up to date. Whatever comes from the daemon is set as text, never as markup.

const POLL_MILLISECONDS = 2000;
const TIMEOUT_MILLISECONDS = 10000;
const NO_LIMIT_DBM = -128;
const SINGULAR = { devices: "device", people: "person" };
const STATES = { good: "Counting", warning: "Counting, see Health", problem: "Not counting" };
const UNREACHABLE = "sniffd does not answer; check that it is running";

const byId = (id) => document.getElementById(id);
const whole = (count) => Math.round(count).toLocaleString();
const unit = (kind, count) => (Math.round(count) === 1 ? SINGULAR[kind] : kind);

let report = null;
let pointerX = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function showCount({ latest, problem }) {
  const kind = latest?.people == null ? "devices" : "people";
  byId("count").className = latest ? kind : "";
  byId("count").textContent = latest ? whole(latest[kind]) : "–";
  byId("unit").textContent = latest ? unit(kind, latest[kind]) : "";
  if (!latest) {
    byId("range").textContent = `No count: ${problem}.`;
    byId("details").replaceChildren();
    return;
  }
  const [low, high] = [whole(latest[`${kind}_low`]), whole(latest[`${kind}_high`])];
  byId("range").textContent = low === high ? `Probably ${low}` : `Probably ${low} to ${high}`;
  const details = [
    kind === "people" ? ["Devices", whole(latest.devices)] : ["People", "not calibrated"],
    ["Fixed equipment, left out", whole(latest.fixed_devices)],
    ["Raw addresses heard", whole(latest.addresses)],
  ];
  byId("details").replaceChildren(
    ...details.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))),
  );
}

function showHistory({ history, interval_seconds }) {
  const kinds = history.people.some((people) => people !== null) ? ["devices", "people"] : ["devices"];
  const index = drawChart(byId("chart"), history, kinds, Math.max(interval_seconds, 60), pointerX);
  if (index === null) return byId("legend").replaceChildren();
  const minutes = Math.round(Math.max(history.time.at(-1) - history.time[0], MIN_SPAN_SECONDS) / 60);
  byId("span").textContent = `Last ${minutes < 120 ? `${minutes} minutes` : `${whole(minutes / 60)} hours`}`;
  byId("legend").replaceChildren(
    element("span", "", clock(history.time[index])),
    ...kinds.map((kind) => element("span", kind, `${whole(history[kind][index])} ${unit(kind, history[kind][index])}`)),
  );
}

function showHealth({ health }) {
  const worst = health[0].level;
  byId("health").replaceChildren(...health.map(({ level, text }) => element("li", level, text)));
  // A screen reader announces every change to the state, so it is left alone while it holds.
  if (byId("state").textContent !== STATES[worst]) {
    Object.assign(byId("state"), { textContent: STATES[worst], className: `pill ${worst}`, hidden: false });
  }
}

function showLimits({ latest, min_rssi_dbm }) {
  if (!latest) return byId("limits").replaceChildren();
  const counts = { ...latest.devices_above, [min_rssi_dbm]: latest.devices };
  const most = Math.max(...Object.values(counts), 1);
  const rows = Object.keys(counts).map(Number).sort((a, b) => a - b).map((limit) => {
    const bar = element("span", "bar");
    bar.style.width = `${(100 * counts[limit]) / most}%`;
    const name = element("span", "", limit === NO_LIMIT_DBM ? "no limit" : `${limit} dBm`);
    const chosen = limit === min_rssi_dbm;
    return element("li", chosen ? "chosen" : "", name, bar, element("b", "", whole(counts[limit])), chosen ? "in use" : "");
  });
  byId("limits").replaceChildren(...rows);
}

async function fetchReport() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
    return await response.json();
  } catch {
    // An old count must not pass for the present one. The history stays true.
    const health = [{ level: "problem", text: `No count: ${UNREACHABLE}.` }];
    return { history: { time: [], people: [] }, ...report, latest: null, problem: UNREACHABLE, health };
  }
}

async function poll() {
  if (!document.hidden || !report) {
    report = await fetchReport();
    byId("simulated").hidden = !report.simulated;
    for (const show of [showCount, showHealth, showLimits, showHistory]) show(report);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

function point(x) {
  pointerX = x;
  if (report) showHistory(report);
}

const chart = byId("chart");
chart.addEventListener("pointermove", (event) => point(event.clientX - chart.getBoundingClientRect().left));
chart.addEventListener("pointerleave", () => point(null));
new ResizeObserver(() => point(null)).observe(chart);
poll();

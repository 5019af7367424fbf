// Keeps a room's page up to date.

const SOURCES = { simulation: "Simulated room", recording: "A recording, not live" };

function showCount({ latest, problem, room }) {
  const kind = room?.unit;
  byId("count").className = latest ? kind : "";
  update(byId("count"), latest ? whole(latest[kind]) : "–");
  update(byId("unit"), latest ? unit(kind, latest[kind]) : "");
  if (!latest) {
    update(byId("range"), ...prose(`No count: ${problem}.`));
    update(byId("details"));
    return;
  }
  const [low, high] = [whole(latest[`${kind}_low`]), whole(latest[`${kind}_high`])];
  update(byId("range"), low === high ? `Probably ${low}` : `Probably ${low} to ${high}`);
  const details = [
    ["The room is", occupancy(latest)],
    room.capacity && [`Capacity of ${whole(room.capacity)}`, `${whole((100 * latest[kind]) / room.capacity)}% full`],
    room.open !== null && ["Opening hours", room.open ? "Open" : "Closed"],
    kind === "people" ? ["Devices", whole(latest.devices)] : ["People", "not calibrated"],
    latest.joined_devices !== null && ["Devices that joined a network", whole(latest.joined_devices)],
    latest.access_point_stations !== null && ["Stations, by the access points", whole(latest.access_point_stations)],
    ["Left out", `${whole(latest.fixed_devices)} fixed ${unit("devices", latest.fixed_devices)}`],
    ["Raw addresses heard", whole(latest.addresses)],
  ].filter(Boolean);
  update(byId("details"), ...details.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))));
}

function stateOf(level) {
  if (level !== "warning") return level === "good" ? "Counting" : "Not counting";
  return element("span", "", "Counting, ", Object.assign(element("a", "", "see Health"), { href: "#health-card" }));
}

function showHealth({ health }, state = stateOf(health[0].level)) {
  update(byId("health"), ...health.map(findingItem));
  Object.assign(byId("state"), { className: `pill ${health[0].level}`, hidden: false });
  update(byId("state"), state);
}

// An old count must not pass for the present one. The chart stays true.
function showFailure(error) {
  const report = { latest: null, problem: error.message, health: [{ level: "problem", text: `No count: ${error.message}.` }] };
  showCount(report);
  showHealth(report, error instanceof SignedOut ? "Signed out" : "No answer");
  expireChart();
}

follow("status.json?brief", (report, error) => {
  if (error) return showFailure(error);
  const source = SOURCES[report.source];
  byId("source").hidden = !source;
  update(byId("source"), source ?? "");
  update(byId("now"), report.source === "recording" ? "In the recording" : "Right now");
  for (const show of [showCount, showHealth, refreshChart]) show(report);
});

// A hub's page for its rooms and their sensors.

const cards = [...document.querySelectorAll("[data-room]")];
// The page is loaded again when the rooms change, and a phone may do that while the sensor's tab is open.
let given = JSON.parse(sessionStorage.getItem("code"));

function showCode() {
  byId("given").hidden = byId("unused").hidden = false;
  update(byId("given-for"), `The code for ${given.title || "a new room"}`);
  update(byId("code"), ...given.code.split(/(?<=-)/).map((group) => element("span", "", group)));
  update(byId("given-address"), given.address);
  byId("address").value = given.address;
  showOutcome(byId("given"), "", "");
  byId("copy").focus();
}

function endCode(level, text) {
  given = null;
  sessionStorage.removeItem("code");
  byId("unused").hidden = true;
  showOutcome(byId("given"), level, text);
}

async function getCode(wanted) {
  const answer = await ask("hub/code", { ...wanted, address: byId("address").value });
  sessionStorage.setItem("code", JSON.stringify(answer));
  await untilRunning();
  location.reload();
}

function findingsOf(sensor) {
  const warnings = [sensor.problem, ...(sensor.faults ?? [])].filter(Boolean).map(sentence);
  if (sensor.has_own_key === false) warnings.push("Holds the site's secret.");
  const good = sensor.is_counted ? "Counted." : "The first count is on its way.";
  return [...(sensor.problem ? [] : [{ level: "good", text: good }]), ...warnings.map((text) => ({ level: "warning", text }))];
}

// A sensor on the hub's own machine knows only its loopback address.
const pageOf = ({ page }) => page.replace(/\/\/(127\.0\.0\.1|\[::1\]):/, `//${location.hostname}:`);

function sensorRow(sensor) {
  const retire = Object.assign(element("button", "link", "Retire it"), { name: "retire", value: `${sensor.room}/${sensor.name}` });
  const behind = element("span", "behind", ` (behind the hub's ${byId("sensors").dataset.version})`);
  const heard = sensor.seconds_ago < 10 ? "Just now" : `${duration(sensor.seconds_ago)} ago`;
  const cells = [
    [sensor.page ? Object.assign(element("a", "", sensor.name), { href: pageOf(sensor) }) : sensor.name],
    [sensor.title],
    [sensor.version ?? "Unknown", sensor.is_behind ? behind : ""],
    [sensor.adapters?.join(", ") || "Unknown"],
    [sensor.seconds_ago == null ? "Never" : heard],
    [element("ul", "findings", ...findingsOf(sensor).map(findingItem)), sensor.version ? retire : ""],
  ].map((content) => element("td", "", ...content));
  // On a phone, each cell shows its column's heading.
  document.querySelectorAll("#sensors th").forEach((heading, index) => (cells[index].dataset.label = heading.textContent));
  return element("tr", "", ...cells);
}

const ACTIONS = {
  code: (room) => getCode({ room }),
  async remove(room, title) {
    if (!confirm(`Remove ${title}? Its counts stay in the history, and come back with a room of the same name. Its settings go, and its sensors are retired.`)) return;
    await ask("hub/remove", { room });
    await untilRunning();
    location.reload();
  },
  async retire(_room, _title, chosen) {
    const [room, sensor] = chosen.split("/");
    if (!confirm(`Retire ${sensor}? If it has a key of its own, it needs a new code to come back.`)) return;
    await ask("hub/retire", { room, sensor });
    return `\`${sensor}\` is retired.`;
  },
  async withdraw() {
    if (!confirm("Withdraw the site's secret for good? That shuts out every sensor without a key of its own, and a Home Assistant that uses this hub's broker.")) return;
    await ask("hub/withdraw-secret", {});
    return "Only sensors with a key of their own are counted now.";
  },
};

for (const card of [...cards, byId("sensors")]) {
  card.addEventListener("submit", (event) => {
    event.preventDefault();
    const { name, value } = event.submitter;
    work(card, () => ACTIONS[name](card.dataset.room, card.querySelector("h2").textContent, value));
  });
}

onSubmit(byId("add"), getCode);
onSubmit(byId("given"), async () => {
  getSelection().selectAllChildren(byId("code"));
  try {
    await navigator.clipboard.writeText(given.code);
    return "Copied.";
  } catch {
    return "It is selected. Copy it from the browser's menu.";
  }
});
history.scrollRestoration = "manual"; // a new code is at the top
if (given) showCode();

follow("hub.json", (state, error) => {
  if (document.querySelector('[aria-busy="true"]')) return; // the hub may be starting again
  const fault = error?.message ?? (state.broker_problem && `the hub cannot reach its MQTT broker: ${state.broker_problem}`);
  update(byId("fault"), fault ? sentence(fault) : "");
  if (error) return;
  if (String(state.rooms.sort()) !== String(cards.map((card) => card.dataset.room).sort())) return location.reload();
  update(document.querySelector("#sensors tbody"), ...state.sensors.map(sensorRow));
  byId("sensors").hidden = !state.sensors.length;
  byId("site-secret").hidden = !state.sensors.some((sensor) => sensor.has_own_key === false);
  byId("withdraw").hidden = !state.takes_site_secret;
  for (const card of cards) {
    const count = state.sensors.filter(({ room }) => room === card.dataset.room).length;
    update(card.querySelector(".sensor-count"), ["No sensor yet.", "One sensor."][count] ?? `${count} sensors.`);
  }
  if (given && !(given.id in state.codes)) endCode("warning", "It no longer works. Get a new one.");
  else if (given && state.codes[given.id]) endCode("good", `The sensor \`${state.codes[given.id]}\` has joined.`);
});

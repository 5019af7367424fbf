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

function sensorItem({ name, problem, silent }, counting) {
  const state = problem ?? (counting ? "counted" : "heard, and the first count is on its way");
  const item = findingItem({ level: problem ? "warning" : "good", text: `Sensor \`${name}\`: ${state}. ` });
  if (silent) item.firstChild.append(Object.assign(element("button", "link", "Retire it"), { name: "retire", value: name }));
  return item;
}

const ACTIONS = {
  code: (room) => getCode({ room }),
  async remove(room, title) {
    if (!confirm(`Remove ${title}? Its counts stay in the history, and come back with a room of the same name. Its settings go, and each of its sensors must leave on its own page.`)) return;
    await ask("hub/remove", { room });
    await untilRunning();
    location.reload();
  },
  async retire(room, _title, sensor) {
    await ask("hub/retire", { room, sensor });
    return `The hub no longer waits for \`${sensor}\`.`;
  },
};

for (const card of cards) {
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
  if (String(Object.keys(state.rooms).sort()) !== String(cards.map((card) => card.dataset.room).sort())) return location.reload();
  for (const card of cards) {
    const { sensors, counting } = state.rooms[card.dataset.room];
    const items = sensors.map((sensor) => sensorItem(sensor, counting));
    update(card.querySelector(".sensors"), ...(items.length ? items : [findingItem({ level: "warning", text: "No sensor yet." })]));
  }
  if (given && !(given.id in state.codes)) endCode("warning", "It no longer works. Get a new one.");
  else if (given && state.codes[given.id]) endCode("good", `The sensor \`${state.codes[given.id]}\` has joined.`);
});

// The card that shows the signal limit, and moves it by hand.

const NO_LIMIT_DBM = -128;
const limitCard = { state: null, changes: 0, asking: false };

function showLimit(state) {
  limitCard.state = state;
  const { steps, limit_dbm, suggested_dbm, advice } = state;
  const obstacle = state.obstacle ?? (IS_FRAMED ? "Open this page on its own to move the limit." : null);
  const at = steps.findIndex((step) => step.limit_dbm === limit_dbm);
  const marks = steps.map((_, index) => {
    const mark = element("span", index <= at ? "reached" : "");
    mark.style.height = `${30 + (70 * index) / (steps.length - 1)}%`;
    return mark;
  });
  update(byId("limit-steps"), ...marks);
  const reach = limit_dbm === NO_LIMIT_DBM ? "No limit" : `Reach ${at + 1} of ${steps.length}`;
  const { devices } = steps[at];
  update(byId("limit-now"), element("b", "", reach), devices === null ? ". There is no count now." : `: ${amount("devices", devices)} in range now`);
  for (const [id, step] of [["limit-nearer", steps[at - 1]], ["limit-farther", steps[at + 1]]]) {
    Object.assign(byId(id), { hidden: Boolean(obstacle), disabled: !step, value: step?.limit_dbm ?? "" });
  }
  update(byId("limit-advice"), ...(advice ? [findingItem(advice)] : []));
  Object.assign(byId("limit-use"), { hidden: Boolean(obstacle) || suggested_dbm === limit_dbm, value: suggested_dbm });
  byId("limit-calibrated").hidden = !state.people_are_calibrated;
  byId("limit-hub").hidden = !state.sends_to_hub;
  update(byId("limit-obstacle"), ...prose(obstacle ?? ""));
  showDevicesByLimit(state);
}

function showDevicesByLimit({ steps, limit_dbm, suggested_dbm }) {
  const most = Math.max(...steps.map(({ devices }) => devices), 1);
  const rows = steps.map((step) => {
    const bar = element("span", "bar");
    bar.style.width = `${(100 * step.devices) / most}%`;
    const name = element("span", "", step.limit_dbm === NO_LIMIT_DBM ? "No limit" : `${step.limit_dbm} dBm`);
    const count = element("b", "", step.devices === null ? "–" : whole(step.devices));
    const remark = { [suggested_dbm]: "better", [limit_dbm]: "in use" }[step.limit_dbm] ?? "";
    return element("li", step.limit_dbm === limit_dbm ? "chosen" : "", name, bar, count, remark);
  });
  update(byId("limits"), ...rows);
}

async function refreshLimit() {
  if (limitCard.asking || document.hidden || byId("limit").closest("[hidden], details:not([open])")) return;
  const changes = limitCard.changes;
  limitCard.asking = true;
  const state = await ask("limit.json").catch((error) => error);
  limitCard.asking = false;
  if (changes !== limitCard.changes) return; // a change meanwhile has brought a newer state
  if (!(state instanceof Error)) return showLimit(state);
  // An old count must not pass for the present one.
  if (limitCard.state) showLimit({ ...limitCard.state, steps: limitCard.state.steps.map((step) => ({ ...step, devices: null })) });
  update(byId("limit-now"), `No count: ${state.message}.`);
}

// `action` gives what to say, and perhaps how to undo it. Presses are ignored meanwhile.
async function changeLimit(action) {
  const [section, outcome] = [byId("limit"), byId("limit-outcome")];
  if (section.ariaBusy === "true") return;
  section.ariaBusy = true;
  limitCard.changes++;
  const [level, text, undo] = await action().then(
    (done) => ["good", ...done],
    (error) => ["problem", `That did not work: ${error.message.replace(/\.$/, "")}.`],
  );
  limitCard.changes++;
  section.ariaBusy = false;
  outcome.className = `outcome ${level}`;
  const buttons = undo ? [Object.assign(element("button", "", "Undo"), { type: "button", onclick: () => changeLimit(undo) })] : [];
  outcome.replaceChildren(...prose(text), ...buttons);
  outcome.scrollIntoView({ block: "nearest" });
}

const setLimit = async (limit_dbm) => showLimit(await ask("limit/set", { limit_dbm }));
const limitMoved = (from, to) => `The limit has moved ${to > from ? "nearer" : "farther out"}.`;

async function moveLimit(to) {
  const from = limitCard.state.limit_dbm;
  await setLimit(to);
  return [limitMoved(from, to), () => setLimit(from).then(() => ["The limit is back where it was."])];
}

for (const id of ["limit-nearer", "limit-farther", "limit-use"]) {
  byId(id).onclick = () => changeLimit(() => moveLimit(Number(byId(id).value)));
}

setInterval(refreshLimit, POLL_MILLISECONDS);
// The set-up shows the card only at its step, which it does after this script has run.
addEventListener("hashchange", () => setTimeout(refreshLimit));
setTimeout(refreshLimit);
byId("limit").closest("details")?.addEventListener("toggle", refreshLimit);

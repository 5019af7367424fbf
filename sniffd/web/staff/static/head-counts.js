// The card that takes head counts, lists them, and says what came of them.

const HEAD_COUNTS_MILLISECONDS = 30_000;

const SECOND_TAP_MILLISECONDS = 1500;
const SECOND_TAP_PIXELS = 40;

const card = {
  entries: [],
  askedAt: 0,
  changes: 0,
  counting: false, // whether the room has a count
  historyAtFault: false,
  editing: null, // the entry that the form changes
  unanswered: null, // an addition that may or may not have been saved
  mended: null, // tells whether the cause of the failure on show has passed
  lastTap: null,
};

function showHeadCounts({ entries, calibration, obstacle }) {
  const hindrance = obstacle ?? FRAMED;
  card.entries = entries;
  byId("head-count").hidden = Boolean(hindrance);
  byId("remove-all").hidden = Boolean(hindrance) || entries.length < 2;
  update(byId("obstacle"), ...prose(hindrance ?? ""));
  update(byId("calibration"), ...prose(calibration?.text ?? ""));
  update(byId("entries"), ...entries.map((entry) => entryRow(entry, !hindrance)).reverse());
}

function actionButton(name, text, value, label) {
  return Object.assign(element("button", "", text), { name, value, ariaLabel: label });
}

function entryRow(entry, changeable) {
  const { id, local_time, people, devices, doubt, data_frames } = entry;
  const source = data_frames ? " with data frames" : "";
  const note = element("span", "", `${amount("devices", devices)}${source}${doubt && `, in doubt: ${doubt}`}`);
  const counts = element("div", "", element("b", "", amount("people", people)), ", ", note);
  if (markOf(entry)) counts.append(element("em", "", ...prose(markOf(entry))));
  const actions = [["remove", "Remove"], ["edit", "Edit"], ...(isQueried(entry) ? [["confirm", "It is right"]] : [])];
  const buttons = actions.map(([name, text]) => actionButton(name, text, id, `${text}: ${amount("people", people)}, ${local_time}`));
  return element("li", "", counts, element("span", "", local_time), ...(changeable ? buttons : []));
}

const isQueried = ({ odd, confirmed }) => odd && !confirmed;

function markOf({ set_aside, odd, left_out }) {
  if (set_aside) return `Set aside: ${set_aside}`;
  return odd ? `Odd for so many devices${left_out ? ", so left out" : ""}` : "";
}

function tell(level, text, ...buttons) {
  card.mended = null;
  byId("outcome").className = level;
  update(byId("outcome"), ...prose(text), ...buttons);
}

function expireHeadCounts() {
  card.askedAt = 0;
}

async function refreshHeadCounts({ latest, history_problem }) {
  Object.assign(card, { counting: Boolean(latest), historyAtFault: Boolean(history_problem) });
  if (!card.mended?.() && Date.now() - card.askedAt < HEAD_COUNTS_MILLISECONDS) return;
  card.askedAt = Date.now();
  const changes = card.changes;
  const answer = await ask("head-counts.json").catch(expireHeadCounts);
  if (!answer || changes !== card.changes) return; // a change meanwhile has brought a newer list
  showHeadCounts(answer);
  if (!card.mended?.()) return;
  const saved = card.unanswered && card.entries.find(({ request }) => request === card.unanswered.request);
  if (saved) tellSaved({ saved: saved.id });
  else tell("", card.unanswered ? "sniffd is ready again. Tap Save to send your count." : "");
}

// Returns the answer if it worked. Presses are ignored meanwhile.
async function changeHeadCounts(action, body) {
  if (byId("head-counts").ariaBusy === "true") return null;
  byId("head-counts").ariaBusy = true;
  card.changes++;
  try {
    const answer = await ask(`head-counts/${action}`, body);
    showHeadCounts(answer);
    return answer;
  } catch (error) {
    tell("problem", `That did not work: ${error.message}.`);
    byId("outcome").scrollIntoView({ block: "nearest" });
    if (error instanceof Unreachable || error instanceof SignedOut) card.mended = () => true;
    else if (error.message.startsWith("there is no count")) card.mended = () => card.counting;
    else if (card.historyAtFault) card.mended = () => !card.historyAtFault;
    return null;
  } finally {
    byId("head-counts").ariaBusy = false;
    card.changes++;
    if (card.lastTap) card.lastTap.time = performance.now();
  }
}

function tellDone(level, text, ...buttons) {
  tell(level, text, ...buttons);
  byId("outcome").scrollIntoView({ block: "nearest" });
}

function tellSaved({ saved, replaced }) {
  const entry = card.entries.find(({ id }) => id === saved);
  resetForm();
  if (!entry) return tell("", "");
  const text = `Saved: ${amount("people", entry.people)}${replaced ? `, in place of ${whole(replaced.people)}` : ""}.`;
  const buttons = replaced ? [actionButton("restore", "Keep both", replaced.id)] : [];
  if (!isQueried(entry)) return tellDone("good", text, ...buttons);
  const query = `That is odd for ${amount("devices", entry.devices)}. If it was a slip, enter the right number.`;
  tellDone("warning", `${text} ${query}`, actionButton("confirm", "It is right", entry.id), ...buttons);
}

function showQuestion() {
  const question = byId("counted-at").value ? "How many people were here then?" : "How many people are here now?";
  update(byId("question"), card.editing ? `How many people were here on ${card.editing.local_time}?` : question);
  byId("cancel").hidden = !card.editing;
}

function resetForm() {
  byId("head-count").reset();
  byId("past").open = false;
  Object.assign(card, { editing: null, unanswered: null });
  showQuestion();
}

function addition(people, time) {
  card.unanswered = namedAddition(card.unanswered, people, time);
  return { people, time, request: card.unanswered.request };
}

async function removeEntries(ids, what) {
  if (!(await changeHeadCounts("remove", { ids }))) return;
  if (ids.includes(card.editing?.id)) resetForm();
  tellDone("good", `Removed: ${what}.`, actionButton("restore", "Undo", ids.join()));
  byId("outcome").querySelector("button").focus({ preventScroll: true });
}

const ACTIONS = {
  remove: (ids, entry) => removeEntries(ids, `${amount("people", entry.people)}, ${entry.local_time}`),
  async restore(ids) {
    if (await changeHeadCounts("restore", { ids })) tellDone("good", "Restored.");
  },
  async confirm([id], { people }) {
    if (await changeHeadCounts("edit", { id, people, confirmed: true })) tellDone("good", `Confirmed: ${amount("people", people)}.`);
  },
  edit(_, entry) {
    resetForm();
    card.editing = entry;
    byId("people").value = entry.people;
    showQuestion();
    tell("", "");
    byId("people").focus();
    byId("people").select();
  },
};

byId("head-count").onsubmit = async (event) => {
  event.preventDefault();
  const [field, when] = [byId("people"), byId("counted-at")];
  if (wasJustSaved(field) && byId("outcome").textContent.startsWith("Saved")) return;
  if (!field.validity.valid) return tellDone("problem", "Enter the number of people, as a whole number.");
  if (!when.validity.valid) return tellDone("problem", "Enter both the day and the time, or neither.");
  const [people, time] = [field.valueAsNumber, when.value.replace("T", " ") || null];
  const answer = await (card.editing
    ? changeHeadCounts("edit", { id: card.editing.id, people, time })
    : changeHeadCounts("add", addition(people, time)));
  if (answer) tellSaved(answer);
};
byId("cancel").onclick = resetForm;
byId("counted-at").oninput = showQuestion;
byId("past").ontoggle = () => {
  if (!byId("past").open) byId("counted-at").value = ""; // a time that is out of sight must not be sent
  showQuestion();
};
byId("remove-all").onclick = () => {
  const ids = card.entries.map(({ id }) => id);
  if (confirm(`Remove all ${ids.length} head counts?`)) removeEntries(ids, `${ids.length} head counts`);
};

// The card shifts after a change, so the second of two taps would land on whatever has moved there.
function ignoreSecondTap(event) {
  if (!event.detail || !event.target.matches("button")) return; // a key was pressed, or nothing of weight
  const [last, tap] = [card.lastTap, { x: event.clientX, y: event.clientY, time: performance.now() }];
  const isSecond = last && tap.time - last.time < SECOND_TAP_MILLISECONDS && Math.hypot(tap.x - last.x, tap.y - last.y) < SECOND_TAP_PIXELS;
  if (isSecond && !event.target.form) return event.stopPropagation();
  card.lastTap = tap;
}

byId("head-counts").addEventListener("click", ignoreSecondTap, { capture: true });
byId("head-counts").onclick = ({ target }) => {
  if (!target.matches("button[name]")) return;
  const ids = target.value.split(",").map(Number);
  const entry = card.entries.find(({ id }) => id === ids[0]);
  if (entry || target.name === "restore") ACTIONS[target.name](ids, entry);
};


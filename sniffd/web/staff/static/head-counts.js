// Takes head counts and lists them: on a room's page, in the set-up, and for each room on the round.

const HEAD_COUNTS_MILLISECONDS = 30_000;
const RETRY_MILLISECONDS = 600_000; // after that, the same number is a new count
const RETYPE_MILLISECONDS = 60_000; // until then, another number corrects the last
const SECOND_TAP_MILLISECONDS = 1500;
const SECOND_TAP_PIXELS = 40;
const ENTRIES_ON_THE_ROUND = 3;

const isQueried = ({ odd, confirmed }) => odd && !confirmed;
const actionButton = (name, text, value, ariaLabel) => Object.assign(element("button", "", text), { name, value, ariaLabel });

function entryRow(entry, isChangeable, isBrief) {
  const { id, local_time, people, devices, doubt, waiting, data_frames, set_aside, odd } = entry;
  const heard = `, ${amount("devices", devices)}${data_frames ? " with data frames" : ""}`;
  const counts = element("div", "", element("b", "", amount("people", people)), element("span", "", isBrief || waiting ? "" : heard));
  if (set_aside || odd) counts.append(element("em", "", ...prose(set_aside ? `Set aside: ${set_aside}` : "Odd for what sniffd heard")));
  const actions = [["remove", "Remove"], ["edit", "Edit"], ...(isQueried(entry) ? [["confirm", "It is right"]] : [])];
  const buttons = actions.map(([name, text]) => actionButton(name, text, id, `${text}: ${amount("people", people)}, ${local_time}`));
  const remark = waiting ? "sniffd compares it once it has listened for longer." : doubt && `In doubt: ${doubt}.`;
  return element("li", "", counts, element("span", "", local_time), element("p", "", isBrief ? "" : remark), ...(isChangeable ? buttons : []));
}

class HeadCountCard {
  entries = [];
  problem = null; // why the room has no count
  askedAt = 0;
  changes = 0;
  editing = null; // the entry that the form changes
  unanswered = null; // an addition that may or may not have been saved
  lastSaved = null;
  failure = null; // the error on show, if it may pass by itself
  lastTap = null;

  constructor(root) {
    this.root = root;
    this.room = root.dataset.of; // only on the round, which shows no estimate: that would sway the count
    this.path = this.room ? `rooms/${this.room}/head-counts` : "head-counts";
    this.question = this.part("question").textContent;
    this.part("head-count").onsubmit = (event) => (event.preventDefault(), this.save());
    this.part("cancel").onclick = () => this.resetForm();
    this.part("counted-at").oninput = () => this.showForm();
    this.part("past").ontoggle = () => {
      if (!this.part("past").open) this.part("counted-at").value = ""; // a time that is out of sight must not be sent
      this.showForm();
    };
    this.part("remove-all").onclick = () => {
      const ids = this.entries.map(({ id }) => id);
      if (confirm(`Remove all ${ids.length} head counts?`)) this.remove(ids);
    };
    root.addEventListener("click", (event) => this.ignoreSecondTap(event), { capture: true });
    root.onclick = ({ target }) => {
      if (target.matches("button[name]")) this[target.name](target.value.split(",").map(Number));
    };
  }

  part(name) {
    return byId(this.room ? `${name}-${this.room}` : name);
  }

  entry(id) {
    return this.entries.find((entry) => entry.id === id);
  }

  show({ entries, calibration, obstacle, problem }) {
    const hindrance = obstacle ?? (IS_FRAMED ? "Open this page on its own to enter head counts." : null);
    const silence = problem && !hindrance ? `There is no count now to compare yours with: ${problem}.` : "";
    Object.assign(this, { entries, problem });
    this.part("head-count").hidden = Boolean(hindrance);
    this.part("remove-all").hidden = Boolean(hindrance || this.room) || entries.length < 2;
    update(this.part("obstacle"), ...prose(silence));
    if (hindrance) update(byId("obstacle"), ...prose(hindrance)); // the round says it once, at its top
    update(this.part("request"), calibration?.request ?? "");
    update(this.part("calibration"), ...prose(calibration?.text ?? ""));
    const shown = this.room ? entries.slice(-ENTRIES_ON_THE_ROUND) : entries;
    update(this.part("entries"), ...shown.map((entry) => entryRow(entry, !hindrance, this.room)).reverse());
    this.showForm();
  }

  showForm() {
    const isPast = this.editing || this.part("counted-at").value;
    const when = this.editing ? `on ${this.editing.local_time}` : "then";
    update(this.part("question"), isPast ? `How many people were ${this.room ? `in ${this.question}` : "here"} ${when}?` : this.question);
    this.part("cancel").hidden = !this.editing;
    this.part("save").hidden = this.part("people").disabled = Boolean(this.problem) && !isPast;
  }

  resetForm() {
    this.part("head-count").reset();
    this.part("past").open = false;
    Object.assign(this, { editing: null, unanswered: null, clearedAt: performance.now() });
    this.showForm();
  }

  tell(level, text, ...buttons) {
    this.failure = null;
    this.part("outcome").className = `outcome ${level}`;
    update(this.part("outcome"), ...prose(text), ...buttons);
    if (level) this.part("outcome").scrollIntoView({ block: "nearest" });
  }

  async refresh() {
    if (!this.failure && !this.problem && Date.now() - this.askedAt < HEAD_COUNTS_MILLISECONDS) return;
    const changes = this.changes;
    const answer = await ask(`${this.path}.json`).catch(() => null);
    if (!answer || changes !== this.changes) return; // a change meanwhile has brought a newer list
    this.askedAt = Date.now();
    this.show(answer);
    if (!this.failure || answer.problem || answer.history_problem) return;
    const saved = this.unanswered && this.entries.find(({ request }) => request === this.unanswered.request);
    if (saved) this.tellSaved({ saved: saved.id });
    else this.tell("", this.unanswered ? "sniffd is ready again. Tap Save to send your count." : "");
  }

  // Returns the answer if it worked. Presses are ignored meanwhile.
  async change(action, body) {
    if (this.root.ariaBusy === "true") return null;
    this.root.ariaBusy = true;
    this.changes++;
    try {
      const answer = await ask(`${this.path}/${action}`, body);
      this.show(answer);
      return answer;
    } catch (error) {
      this.tell("problem", `That did not work: ${error.message}.`);
      const mayPass = error instanceof Unreachable || error instanceof SignedOut || error.status === 503;
      if (mayPass || error.message.startsWith("there is no count")) this.failure = error;
      return null;
    } finally {
      this.root.ariaBusy = false;
      this.changes++;
      if (this.lastTap) this.lastTap.time = performance.now();
    }
  }

  async save() {
    const [field, when] = [this.part("people"), this.part("counted-at")];
    // The second of two taps on Save finds the field cleared by the first.
    if (field.value === "" && !field.validity.badInput && performance.now() - this.clearedAt < SECOND_TAP_MILLISECONDS) return;
    if (!field.validity.valid) return this.tell("problem", "Enter the number of people, as a whole number.");
    if (!when.validity.valid) return this.tell("problem", "Enter both the day and the time, or neither.");
    const [people, time] = [field.valueAsNumber, when.value.replace("T", " ") || null];
    const isOfNow = !this.editing && !time;
    const answer = await (this.editing ? this.change("edit", { id: this.editing.id, people, time }) : this.add(people, time));
    if (!answer) return;
    this.lastSaved = isOfNow ? { id: answer.saved, at: Date.now() } : null;
    this.tellSaved(answer);
  }

  // A second try keeps the name of the first, by which the daemon knows it if only the reply was lost.
  add(people, time) {
    const last = this.unanswered;
    const isRetry = last?.people === people && last.time === time && Date.now() - last.at < RETRY_MILLISECONDS;
    if (!isRetry) this.unanswered = { people, time, request: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: Date.now() };
    const corrects = !time && Date.now() - this.lastSaved?.at < RETYPE_MILLISECONDS ? this.lastSaved.id : null;
    return this.change("add", { people, time, request: this.unanswered.request, corrects, may_move_limit: true });
  }

  tellSaved({ saved, replaced, effects = [] }) {
    const [entry, wasEdited] = [this.entry(saved), this.editing];
    this.resetForm();
    if (!entry) return this.tell("", "");
    const sentences = [`Saved: ${amount("people", entry.people)}${replaced ? `, in place of ${whole(replaced.people)}` : ""}.`, ...effects];
    const buttons = wasEdited ? [] : [actionButton("undo", "Undo", saved)];
    if (replaced) buttons.push(actionButton("restore", "Keep both", replaced.id));
    if (!isQueried(entry)) return this.tell("good", sentences.join(" "), ...buttons);
    sentences.push(`That is odd for ${amount("devices", entry.devices)}. If it was a slip, enter the right number.`);
    this.tell("warning", sentences.join(" "), actionButton("confirm", "It is right", saved), ...buttons);
  }

  // The card shifts after a change, so the second of two taps would land on whatever has moved there.
  ignoreSecondTap(event) {
    if (!event.detail || !event.target.matches("button")) return; // a key was pressed, or nothing of weight
    const [last, tap] = [this.lastTap, { x: event.clientX, y: event.clientY, time: performance.now() }];
    const isSecond = last && tap.time - last.time < SECOND_TAP_MILLISECONDS && Math.hypot(tap.x - last.x, tap.y - last.y) < SECOND_TAP_PIXELS;
    if (isSecond && !event.target.form) return event.stopPropagation();
    this.lastTap = tap;
  }

  // A button's name is one of the methods below, and its value has the ids.

  async undo([id]) {
    const answer = await this.change("undo", { id });
    if (answer) this.tell("good", ["Undone.", ...answer.effects].join(" "));
  }

  async remove(ids) {
    const { people, local_time } = this.entry(ids[0]);
    const answer = await this.change("remove", { ids });
    if (!answer) return;
    if (ids.includes(this.editing?.id)) this.resetForm();
    const what = ids.length > 1 ? `${ids.length} head counts` : `${amount("people", people)}, ${local_time}`;
    this.tell("good", [`Removed: ${what}.`, ...answer.effects].join(" "), actionButton("restore", "Undo", ids.join()));
    this.part("outcome").querySelector("button").focus({ preventScroll: true });
  }

  async restore(ids) {
    if (await this.change("restore", { ids })) this.tell("good", "Restored.");
  }

  async confirm([id]) {
    const { people } = this.entry(id);
    if (await this.change("edit", { id, people, confirmed: true })) this.tell("good", `Confirmed: ${amount("people", people)}.`);
  }

  edit([id]) {
    this.resetForm();
    this.editing = this.entry(id);
    this.showForm();
    this.tell("", "");
    Object.assign(this.part("people"), { value: this.editing.people }).focus();
    this.part("people").select();
  }
}

const headCountCards = [...document.querySelectorAll(".head-counts")].map((root) => new HeadCountCard(root));

// One room at a time, since the daemon holds few connections. The round renews only the rooms in view.
async function refreshHeadCounts() {
  for (const card of headCountCards) {
    const { top, bottom } = card.root.getBoundingClientRect();
    const isInView = !document.hidden && (!card.room || (bottom > 0 && top < innerHeight));
    if (isInView || !card.askedAt) await card.refresh();
  }
  setTimeout(refreshHeadCounts, POLL_MILLISECONDS);
}

refreshHeadCounts();

// The card that takes head counts, lists them, and says what came of them.

const HEAD_COUNTS_MILLISECONDS = 30_000;
// Inside another site's frame, that site could trick the viewer into pressing the buttons.
const FRAMED = window.top !== window ? "Open this page on its own to enter head counts." : null;

let entryIds = [];
let headCountsAskedAt = 0;

function showHeadCounts({ entries, calibration, obstacle }) {
  const hindrance = obstacle ?? FRAMED;
  entryIds = entries.map(({ id }) => id);
  byId("head-count").hidden = Boolean(hindrance);
  byId("remove-all").hidden = Boolean(hindrance) || entries.length < 2;
  update(byId("obstacle"), ...prose(hindrance ?? ""));
  update(byId("calibration"), ...prose(calibration?.text ?? ""));
  update(byId("entries"), ...entries.map((entry) => entryRow(entry, !hindrance)).reverse());
}

function entryRow({ id, local_time, people, devices, warnings, data_frames }, removable) {
  const remove = element("button", "", "Remove");
  remove.value = id;
  remove.ariaLabel = `Remove ${amount("people", people)}, ${local_time}`;
  const source = data_frames ? " with data frames" : "";
  const doubt = warnings.length ? `, in doubt: ${warnings.join(", ").replaceAll("_", " ")}` : "";
  const note = element("span", "", `${amount("devices", devices)}${source}${doubt}`);
  const counts = element("div", "", element("b", "", amount("people", people)), ", ", note);
  return element("li", "", counts, element("span", "", local_time), removable ? remove : "");
}

function refreshHeadCounts() {
  if (Date.now() - headCountsAskedAt < HEAD_COUNTS_MILLISECONDS) return;
  headCountsAskedAt = Date.now();
  ask("head-counts.json").then(showHeadCounts, () => (headCountsAskedAt = 0));
}

// Returns whether it worked. Presses are ignored meanwhile, so that a double tap does not count twice.
async function changeHeadCounts(action, body, done) {
  const card = byId("head-counts");
  if (card.ariaBusy === "true") return false;
  card.ariaBusy = true;
  const failure = await ask(`head-counts/${action}`, body).then(showHeadCounts, (error) => error);
  card.ariaBusy = false;
  byId("outcome").className = failure ? "problem" : "good";
  update(byId("outcome"), ...prose(failure ? `That did not work: ${failure.message}.` : done));
  return !failure;
}

byId("head-count").onsubmit = async (event) => {
  event.preventDefault();
  const people = byId("people").valueAsNumber;
  if (await changeHeadCounts("add", { people }, `Saved: ${amount("people", people)}.`)) event.target.reset();
};
byId("entries").onclick = ({ target, detail }) => {
  // The second click of a double one would land on the entry that has moved up.
  if (target.matches("button") && detail < 2) changeHeadCounts("remove", { ids: [Number(target.value)] }, "Removed.");
};
byId("remove-all").onclick = () => {
  if (confirm(`Remove all ${entryIds.length} head counts?`)) changeHeadCounts("remove", { ids: entryIds }, "Removed.");
};


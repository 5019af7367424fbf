// Shows one step of the set-up at a time. The address names it, so the Back button and a reload both work.

const steps = [...document.querySelectorAll("[data-step]")];
const currentStep = () => Math.max(steps.findIndex((step) => `#${step.dataset.step}` === location.hash), 0);

function showStep() {
  steps.forEach((step, index) => (step.hidden = index !== currentStep()));
  update(byId("progress"), steps.length > 1 ? `Step ${currentStep() + 1} of ${steps.length}` : "");
  if (steps[currentStep()].dataset.step === "health") followHealth();
}

function moveBy(count) {
  const step = steps[currentStep() + count];
  if (step) location.hash = step.dataset.step;
  else location.assign(document.querySelector("main").dataset.then ?? "./");
}

let isFollowingHealth = false;

// The machine is checked once, and the count for as long as the page is open.
async function followHealth() {
  if (isFollowingHealth) return;
  isFollowingHealth = true;
  const failed = (error) => [{ level: "problem", text: sentence(error.message) }];
  update(byId("checkup"), element("li", "", "Checking…"));
  const ofMachine = await ask(`${ROOT}checkup.json`, undefined, SLOW_MILLISECONDS).catch(failed);
  const rank = ({ level }) => ["problem", "warning", "good"].indexOf(level);
  follow("status.json?brief", (report, error) => {
    const findings = [...(error ? failed(error) : report.health), ...ofMachine];
    update(byId("checkup"), ...findings.sort((a, b) => rank(a) - rank(b)).map(findingItem));
  });
}

for (const step of steps) {
  step.addEventListener("saved", () => moveBy(1));
  step.addEventListener("click", ({ target }) => {
    if (target.type === "button" && ["next", "back"].includes(target.value)) moveBy(target.value === "next" ? 1 : -1);
  });
}
addEventListener("hashchange", () => {
  showStep();
  byId("progress").focus();
});
showStep();

// A Pi often stays on the time zone that it came with, and the phone in the room knows better.
const zoneField = byId("room.timezone");
if (!zoneField.disabled && !zoneField.value && !("inherits" in zoneField.dataset)) {
  const zoneHere = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // A browser may know a zone by an older name than the machine does.
  const isHere = ({ value }) => {
    try {
      return value && Intl.DateTimeFormat("en", { timeZone: value }).resolvedOptions().timeZone === zoneHere;
    } catch {
      return false;
    }
  };
  const options = [...zoneField.options];
  zoneField.value = (options.find(({ value }) => value === zoneHere) ?? options.find(isHere))?.value ?? "";
}

// Sends forms, and shows each error beside its field. fields.html has their parts.

const SLOW_MILLISECONDS = 30000;
const TYPING_MILLISECONDS = 400;
const sentence = (text) => text.replace(/^(?!sniffd)./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function showOutcome(form, level, text) {
  const outcome = form.querySelector(".outcome");
  outcome.className = `outcome ${level}`;
  update(outcome, ...prose(text));
}

// An error whose field is not in this form stands below it.
function showErrors(form, error) {
  const left = { ...error?.fields };
  for (const input of form.querySelectorAll(".field [name]")) {
    const message = left[input.name];
    delete left[input.name];
    input.ariaInvalid = Boolean(message);
    update(input.closest(".field").querySelector(".error"), ...(message ? prose(sentence(message)) : []));
  }
  const first = form.querySelector('[aria-invalid="true"]');
  first?.closest("details")?.setAttribute("open", "");
  first?.focus();
  const others = error?.fields ? Object.values(left) : [error?.message].filter(Boolean);
  showOutcome(form, "problem", others.map(sentence).join(" "));
  if (error instanceof SignedOut) byId("sign-in").hidden = false;
}

// Runs `action`, unless the form is still at work on another. It may return a text to show.
async function work(form, action) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = true;
  // What an earlier press led to, in any form, must not be taken for the outcome of this one.
  for (const outcome of document.querySelectorAll(".outcome.good")) update(outcome);
  showErrors(form);
  try {
    showOutcome(form, "good", (await action()) ?? "");
  } catch (error) {
    showErrors(form, error);
  }
  form.ariaBusy = false;
}

function onSubmit(form, action) {
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    work(form, () => action(Object.fromEntries(new FormData(form))));
  });
}

// Shows the hours in `week` as sniffd reads them, while they are typed. Returns a function that does so at once.
function followHours(field, week) {
  async function show() {
    const typed = field.value;
    const hours = (typed.trim() || field.placeholder).split(/\s*\n\s*/).filter(Boolean);
    const { days, problem } = await ask(`${ROOT}settings/week`, { hours }).catch((error) => ({ problem: error.message }));
    if (typed !== field.value) return;
    const rows = (days ?? []).map(([day, words]) => element("div", "", element("dt", "", day), element("dd", "", words)));
    update(week, days ? element("dl", "", ...rows) : element("p", "", sentence(problem)));
  }

  let timer;
  field.addEventListener("input", () => {
    field.ariaInvalid = false;
    update(byId(`${field.id}-error`));
    clearTimeout(timer);
    timer = setTimeout(show, TYPING_MILLISECONDS);
  });
  return show;
}

// After a change that makes sniffd start again, waits until it is back.
async function untilRunning() {
  for (const deadline = Date.now() + 2 * SLOW_MILLISECONDS; Date.now() < deadline; await pause(400)) {
    const state = await ask(`${ROOT}running.json`).catch((error) => error);
    if (state instanceof SignedOut) throw state;
    if (state.restarting === false) return;
  }
  throw new Error("it is saved, but sniffd has not come back; on the machine, `sudo sniffd doctor` says why");
}

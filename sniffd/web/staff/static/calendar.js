// Sends the calendar's changes. The page is then loaded anew, so that it shows what reports use.

async function changeCalendar(form, path, body) {
  await ask(`calendar/${path}`, body, SLOW_MILLISECONDS);
  history.replaceState({ changed: form.closest("section").id }, "");
  location.reload();
}

for (const form of document.querySelectorAll("[data-rule]")) {
  const setRule = (also_for_the_past) => changeCalendar(form, "rule", { setting: form.dataset.rule, value: form.elements.value.value, also_for_the_past });
  onSubmit(form, () => setRule(false));
  form.querySelector("[data-past]").onclick = () =>
    (!form.dataset.hasEarlier || confirm("This replaces all the earlier entries.")) && work(form, () => setRule(true));
}

for (const form of document.querySelectorAll("[data-key]")) {
  const { key } = form.dataset;
  onSubmit(form, ({ value, since }) => changeCalendar(form, "correct", { key, value, since: since || null }));
  form.querySelector("[data-remove]")?.addEventListener("click", () => work(form, () => changeCalendar(form, "correct", { key, remove: true })));
}

for (const field of document.querySelectorAll("#opening_hours textarea")) {
  const show = followHours(field, byId(`${field.id}-week`));
  const fold = field.closest("details");
  if (fold) fold.ontoggle = show;
  else show();
}

if (byId(history.state?.changed)) {
  const saved = Object.assign(element("p", "outcome good", "Saved."), { tabIndex: -1 });
  byId(history.state.changed).querySelector("h2").after(saved);
  saved.focus();
  history.replaceState(null, "");
}

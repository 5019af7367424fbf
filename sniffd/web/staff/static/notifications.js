// Adds, tests and removes the places that notifications go to, and saves what they tell of.

const [list, adding, topics] = ["destinations", "destination", "topics"].map(byId);

async function change(path, body) {
  await ask(`notifications/${path}`, body, SLOW_MILLISECONDS);
  location.hash = "saved";
  location.reload();
}

const sendTest = (form, body) =>
  work(form, async () => {
    showOutcome(form, "", "Sending…");
    await ask("notifications/test", body, 2 * SLOW_MILLISECONDS);
    return `The server accepted the test. See that it has arrived${body.id ? "" : ", and then press Add"}.`;
  });

list.addEventListener("click", async ({ target }) => {
  const row = target.closest("li");
  if (target.value === "test") {
    await sendTest(list, { id: row.dataset.id });
    if (list.querySelector(".outcome.good")) row.querySelector(".failure")?.remove();
    if (!list.querySelector(".failure")) byId("not-notifying")?.remove();
  } else if (target.value === "remove" && confirm(`Remove ${row.querySelector("b").textContent}?`)) {
    work(list, () => change("remove", { id: row.dataset.id }));
  }
});

function showFields() {
  for (const part of adding.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(byId("service").value);
  showErrors(adding);
}

for (const form of document.forms) form.reset(); // after a reload, a browser may put back what was typed
byId("service").addEventListener("change", showFields);
showFields();
onSubmit(adding, (typed) => change("add", typed));
byId("test").addEventListener("click", () => sendTest(adding, Object.fromEntries(new FormData(adding))));

// Only what was changed is sent, so that a page that was left open undoes nothing.
const changed = {};
topics.addEventListener("input", ({ target }) => {
  changed[target.name] = target.type === "checkbox" ? target.checked : target.value.replace("%", "").trim() || null;
  showOutcome(topics, "", "");
});
onSubmit(topics, async () => {
  await ask("settings", { values: changed });
  for (const name in changed) delete changed[name];
  return "Saved.";
});

if (location.hash === "#saved") {
  showOutcome(list, "good", "Saved.");
  history.replaceState(null, "", "#");
}

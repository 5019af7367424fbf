// Adds, changes and removes accounts.

const [list, editor] = [byId("accounts"), byId("change")];
let edited = null;

list.addEventListener("click", ({ target }) => {
  const { name, right } = target.closest("li")?.dataset ?? {};
  if (target.value === "change") {
    edited = { name, right };
    editor.reset();
    showErrors(editor);
    editor.hidden = false;
    editor.elements.right.value = right;
    update(editor.querySelector("h2"), `Change ${name}`);
    editor.querySelector("h2").focus();
  } else if (target.value === "remove" && confirm(`Remove ${name}? Whoever uses it is signed out.`)) {
    work(list, () => save("accounts/remove", { name }));
  }
});

async function save(path, change) {
  await ask(path, change, SLOW_MILLISECONDS);
  location.hash = "saved";
  location.reload();
}

onSubmit(byId("account"), (typed) => save("accounts", typed));
// Only what was changed is sent, so that a page that was left open undoes nothing.
onSubmit(editor, ({ password, right }) =>
  save("change-account", { name: edited.name, password: password || null, right: right === edited.right ? null : right }),
);

if (location.hash === "#saved") {
  showOutcome(list, "good", "Saved.");
  history.replaceState(null, "", "#");
}

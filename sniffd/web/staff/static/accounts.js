// Adds, changes and removes accounts.

const [list, editor] = [byId("accounts"), byId("account")];

list.addEventListener("click", ({ target }) => {
  const { name, right } = target.closest("li")?.dataset ?? {};
  if (target.value === "change") {
    editor.elements.name.value = name;
    editor.elements.right.value = right;
    editor.elements.password.focus();
  } else if (target.value === "remove" && confirm(`Remove ${name}? Whoever uses it is signed out.`)) {
    work(list, () => ask("accounts/remove", { name }).then(() => location.reload()));
  }
});

onSubmit(editor, async (typed) => {
  await ask("accounts", typed, SLOW_MILLISECONDS);
  location.hash = "saved";
  location.reload();
});

if (location.hash === "#saved") {
  showOutcome(list, "good", "Saved.");
  history.replaceState(null, "", "#");
}

// The sign-in page, and its form for the one-time code.

const [withPassword, withCode] = [byId("with-password"), byId("with-code")];
// goTo puts the root before it, so that it cannot lead to another site.
const wanted = new URLSearchParams(location.search).get("next") ?? "";
const signIn = (path) => (typed) => ask(path, typed, SLOW_MILLISECONDS).then(({ next }) => goTo(next ?? wanted));

function showCodeForm() {
  withCode.hidden = false;
  withPassword?.remove();
}

// The QR code's address ends in the one-time code.
function takeCodeFromAddress() {
  if (!withCode || !location.hash) return;
  showCodeForm();
  byId("code").value = location.hash.slice(1);
  history.replaceState(null, "", "#");
  byId("new-password").focus();
}

onSubmit(withPassword, signIn("sign-in"));
onSubmit(withCode, signIn("first-password"));
byId("use-code")?.addEventListener("click", showCodeForm);
byId("show")?.addEventListener("change", ({ target }) => (byId("new-password").type = target.checked ? "text" : "password"));
addEventListener("hashchange", takeCodeFromAddress);
takeCodeFromAddress();

byId("in-clear").hidden = isSecureContext;
if (withCode && !isSecureContext) for (const input of withCode.elements) input.disabled = true;

// A display on a wall has no keyboard, so its address may hold the name and the password.
const { username, password } = new URL(document.URL);
if (username && withPassword) {
  work(withPassword, () => signIn("sign-in")({ name: decodeURIComponent(username), password: decodeURIComponent(password) }));
}

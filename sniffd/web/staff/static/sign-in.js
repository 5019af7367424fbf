// The sign-in page, and its form for the one-time code.

const [withPassword, withCode] = [byId("with-password"), byId("with-code")];
const CODE_IN_ADDRESS = /^#\w{4}-\w{4}-\w{4}$/; // anything else after the # is a place on the wanted page
// goTo puts the root before it, so that it cannot lead to another site.
const wanted = () => (new URLSearchParams(location.search).get("next") ?? "") + location.hash;
const signIn = (path) => (typed) => ask(path, typed, SLOW_MILLISECONDS).then(({ next }) => goTo(next ?? wanted()));
let offering = null;

function showCodeForm() {
  withCode.hidden = false;
  withPassword?.remove();
}

// Whoever has lost the password may have forgotten the name too. Of several owners, they choose.
async function offerOwners() {
  if (!byId("new-name-hint")) return;
  // A wrong code is named when the form is sent.
  const { owners } = await ask("first-password/owners", { code: byId("code").value }).catch(() => ({}));
  if (owners?.length === 1) byId("new-name").value = owners[0];
  if (owners) update(byId("new-name-hint"), `The new password is for ${owners.join(" or ")}.`);
}

// The QR code's address ends in the one-time code.
function takeCodeFromAddress() {
  if (!withCode || !CODE_IN_ADDRESS.test(location.hash)) return;
  showCodeForm();
  byId("code").value = location.hash.slice(1);
  history.replaceState(null, "", "#");
  byId("new-password").focus();
  offering = offerOwners();
}

onSubmit(withPassword, signIn("sign-in"));
onSubmit(withCode, async (typed) => {
  await offering;
  return signIn("first-password")({ ...typed, name: byId("new-name").value });
});
byId("code")?.addEventListener("change", () => (offering = offerOwners()));
byId("use-code")?.addEventListener("click", showCodeForm);
byId("show")?.addEventListener("change", ({ target }) => (byId("new-password").type = target.checked ? "text" : "password"));
addEventListener("hashchange", takeCodeFromAddress);
takeCodeFromAddress();

byId("in-clear").hidden = isSecureContext;
if (withCode && !isSecureContext) for (const input of withCode.elements) input.disabled = true;

// The address may hold the name and the password, as for basic authentication.
const { username, password } = new URL(document.URL);
if (username && withPassword) {
  work(withPassword, () => signIn("sign-in")({ name: decodeURIComponent(username), password: decodeURIComponent(password) }));
}

// What the pages share. Whatever comes from the daemon is set as text, never as markup.

const POLL_MILLISECONDS = 2000;
const FRESH_MILLISECONDS = 6000;
const TIMEOUT_MILLISECONDS = 10000;
const SAVING_MILLISECONDS = 600_000; // a browser may first ask where to save a file
const SINGULAR = { devices: "device", people: "person" };

const byId = (id) => document.getElementById(id);
const whole = (count) => Math.round(count).toLocaleString();
const unit = (kind, count) => (Math.round(count) === 1 ? SINGULAR[kind] : kind);
const amount = (kind, count) => `${whole(count)} ${unit(kind, count)}`;
const occupancy = (tick) => (tick.occupied ? "Occupied" : "Free");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// What stands between backticks becomes code.
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
const findingItem = ({ level, text }) => element("li", level, element("span", "", ...prose(text)));

// Replaces only the children that differ, so that selected text and the focus survive an update.
function update(parent, ...children) {
  const nodes = children.filter((child) => child !== "").map((child) => (child instanceof Node ? child : new Text(child)));
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (node.cloneNode().isEqualNode(old.cloneNode())) update(old, ...node.childNodes);
    else old.replaceWith(node);
  });
  // If the focused button has gone, the keyboard goes on from its card and not from the top of the page.
  const card = focused && !focused.isConnected && parent.closest(".card");
  if (card) Object.assign(card, { tabIndex: -1 }).focus({ preventScroll: true });
}

function duration(seconds) {
  const [name, size] = seconds >= 7200 ? ["hour", 3600] : seconds >= 120 ? ["minute", 60] : ["second", 1];
  return `${whole(seconds / size)} ${name}s`;
}

class SignedOut extends Error {}
class Unreachable extends Error {}

const ROOT = document.body.dataset.root;
// Another site that frames a page could trick the viewer into pressing its buttons.
const IS_FRAMED = window.top !== window;

// The page's own URL may hold a password, and fetch refuses such a URL.
const addressOf = (path) => new URL(path, location.origin + location.pathname);
const goTo = (path) => location.assign(addressOf(ROOT + path));
const unreachable = () => Promise.reject(new Unreachable("sniffd does not answer; check that it is running"));

// GETs, or POSTs `body`. The message of an error is fit to show, and its `fields` has one for each field.
async function send(path, body, signal) {
  const response = await fetch(addressOf(path), {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", "X-Requested-With": "fetch" },
    body: JSON.stringify(body),
    signal,
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) throw new SignedOut("you are signed out; sign in again");
  const type = response.headers.get("Content-Type") ?? "";
  if (response.status === 400 && type.startsWith("application/json")) {
    const { message, errors } = await response.json().catch(unreachable);
    throw Object.assign(new Error(message), { fields: errors });
  }
  // A proxy answers for a daemon that is down, with a page of its own.
  if (!type.startsWith("text/plain")) return unreachable();
  throw Object.assign(new Error((await response.text().catch(unreachable)).trim()), { status: response.status });
}

// The answer's JSON. To a page that only reads, a refusal means that it is signed out, or that sniffd is not well.
async function ask(path, body, milliseconds = TIMEOUT_MILLISECONDS) {
  const response = await send(path, body, AbortSignal.timeout(milliseconds)).catch((error) => {
    if (body || !error.status) throw error;
    if (error.status === 429) throw new SignedOut("you are signed out; sign in again");
    return unreachable();
  });
  return response.json().catch(unreachable);
}

// Chromium refuses to follow a link with `download` past a certificate that was only clicked through, and a
// plain link would leave the page for an error. So the page fetches the file, and saves it from memory.
async function download(link) {
  if (link.ariaBusy === "true") return;
  link.ariaBusy = true;
  document.querySelector(".download")?.remove();
  const outcome = Object.assign(element("p", "download outcome", "Downloading…"), { role: "status" });
  link.parentElement.after(outcome);
  try {
    const response = await send(link.getAttribute("href"));
    const href = URL.createObjectURL(await response.blob().catch(unreachable));
    Object.assign(element("a"), { href, download: fileNameOf(response) ?? link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), SAVING_MILLISECONDS);
    outcome.remove();
  } catch (error) {
    outcome.classList.add("problem");
    update(outcome, ...prose(`Nothing was downloaded: ${error.message}.`));
  }
  link.ariaBusy = false;
}

function fileNameOf(response) {
  const [, plain, encoded] = /filename(?:="(.*)"|\*=utf-8''(.*))/.exec(response.headers.get("Content-Disposition")) ?? [];
  return encoded ? decodeURIComponent(encoded) : plain;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (!link) return;
  event.preventDefault();
  download(link);
});

// Signing in again leads back to this place.
byId("sign-in").addEventListener("click", ({ target }) => {
  const next = location.pathname.slice(addressOf(ROOT).pathname.length) + location.search;
  Object.assign(target, { search: new URLSearchParams({ next }), hash: location.hash });
});

byId("sign-out")?.addEventListener("click", () =>
  ask(`${ROOT}sign-out`, {}).then(
    () => goTo("sign-in"),
    (error) => update(byId("age"), `You are not signed out: ${error.message}.`),
  ),
);

// Calls `show` with each answer from `path`, or with the error. Meanwhile it marks figures that are old.
function follow(path, show) {
  let answeredAt = Date.now();
  let asking = false;

  async function poll() {
    const age = Date.now() - answeredAt;
    markAge(age > FRESH_MILLISECONDS ? `As of ${duration(age / 1000)} ago. Asking for a fresh count.` : "");
    if (asking) return;
    asking = true;
    const [answer, error] = await ask(path).then((answer) => [answer, null], (error) => [null, error]);
    [asking, answeredAt] = [false, Date.now()];
    markAge("");
    byId("sign-in").hidden = !(error instanceof SignedOut);
    show(answer, error);
  }

  const pollIfSeen = () => document.hidden || poll();
  setInterval(pollIfSeen, POLL_MILLISECONDS);
  document.addEventListener("visibilitychange", pollIfSeen);
  poll();
}

function markAge(text) {
  document.body.classList.toggle("old", Boolean(text));
  update(byId("age"), text);
}


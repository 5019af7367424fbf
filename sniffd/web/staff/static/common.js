// What the pages share. Whatever comes from the daemon is set as text, never as markup.

const POLL_MILLISECONDS = 2000;
const FRESH_MILLISECONDS = 6000;
const TIMEOUT_MILLISECONDS = 10000;
const SINGULAR = { devices: "device", people: "person" };
const STATES = { good: "Counting", warning: "Counting, see Health", problem: "Not counting" };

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
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (node.cloneNode().isEqualNode(old.cloneNode())) update(old, ...node.childNodes);
    else old.replaceWith(node);
  });
}

function duration(seconds) {
  const [name, size] = seconds >= 7200 ? ["hour", 3600] : seconds >= 120 ? ["minute", 60] : ["second", 1];
  return `${whole(seconds / size)} ${name}s`;
}

class SignedOut extends Error {}
class Unreachable extends Error {}

// GETs JSON, or POSTs `body`. The message of an error is fit to show, and its `fields` has one for each field.
async function ask(path, body, milliseconds = TIMEOUT_MILLISECONDS) {
  const unreachable = () => Promise.reject(new Unreachable("sniffd does not answer; check that it is running"));
  // The page's own URL may hold a password, and fetch refuses such a URL.
  const response = await fetch(new URL(path, location.origin + location.pathname), {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", "X-Requested-With": "fetch" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(milliseconds),
  }).catch(unreachable);
  if (response.status === 401 || (response.status === 429 && !body)) throw new SignedOut("you are signed out; sign in again");
  if (response.ok) return response.json().catch(unreachable);
  const type = response.headers.get("Content-Type") ?? "";
  if (response.status === 400 && type.startsWith("application/json")) {
    const { message, errors } = await response.json().catch(unreachable);
    throw Object.assign(new Error(message), { fields: errors });
  }
  // A proxy answers for a daemon that is down, with a page of its own.
  if (!body || !type.startsWith("text/plain")) return unreachable();
  throw new Error((await response.text().catch(unreachable)).trim());
}

const ROOT = document.body.dataset.root;
const goTo = (path) => location.assign(new URL(ROOT + path, location.origin + location.pathname));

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


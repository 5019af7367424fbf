// Keeps the page current. It never navigates to a daemon that is away, since a browser's error page would stay.
const EVERY_MS = document.body.classList.contains("display") ? 5000 : 20000;
const TIMEOUT_MS = 5000;
const main = document.querySelector("main");
let withoutCounts = document.querySelector("template").innerHTML;
let answeredAt = Date.now();

const code = (page) => page.querySelector("style").textContent + page.querySelector("script").textContent;

function show(html) {
  if (main.innerHTML === html) return;
  const focused = document.activeElement.id;
  main.innerHTML = html;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  // A phone that wakes up still has the page from when it fell asleep.
  if (Date.now() - answeredAt > 2 * EVERY_MS + TIMEOUT_MS) show(withoutCounts);
  if (document.hidden) return;
  const request = new AbortController();
  setTimeout(() => request.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(location.href, { cache: "no-store", signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    withoutCounts = page.querySelector("template").innerHTML; // an error's page has none, and so throws
    show(page.querySelector("main").innerHTML);
    answeredAt = Date.now();
    if (code(page) !== code(document)) location.reload(); // sniffd was upgraded
  } catch {
    show(withoutCounts);
  }
}

setInterval(refresh, EVERY_MS);
document.addEventListener("visibilitychange", refresh);

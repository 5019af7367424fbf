// What the two pages that take head counts share.

// Inside another site's frame, that site could trick the viewer into pressing the buttons.
const FRAMED = window.top !== window ? "Open this page on its own to enter head counts." : null;
const RETRY_MILLISECONDS = 600_000; // after that, the same number is a new count

// A second try keeps the name of the first, by which the daemon knows it if only the reply was lost.
function namedAddition(last, people, time) {
  const isRetry = last?.people === people && last.time === time && Date.now() - last.at < RETRY_MILLISECONDS;
  return isRetry ? last : { people, time, request: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: Date.now() };
}


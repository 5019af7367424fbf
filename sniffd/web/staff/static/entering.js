// What the two pages that take head counts share.

const FRAMED = IS_FRAMED ? "Open this page on its own to enter head counts." : null;
const RETRY_MILLISECONDS = 600_000; // after that, the same number is a new count

// A second try keeps the name of the first, by which the daemon knows it if only the reply was lost.
function namedAddition(last, people, time) {
  const isRetry = last?.people === people && last.time === time && Date.now() - last.at < RETRY_MILLISECONDS;
  return isRetry ? last : { people, time, request: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: Date.now() };
}


// The second of two taps on Save finds the field cleared by the first. Later, an empty field is an error.
const JUST_CLEARED_MILLISECONDS = 2000;
let clearedAt = -Infinity;
document.addEventListener("reset", () => (clearedAt = performance.now()));
const wasJustSaved = (field) => field.value === "" && !field.validity.badInput && performance.now() - clearedAt < JUST_CLEARED_MILLISECONDS;

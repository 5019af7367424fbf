// Saves the forms of settings, on their own page and in the set-up.

const publicPort = () => byId("port").value.trim();

// null takes a setting back, and undefined leaves it as it is.
function valueOf(input) {
  const text = input.value.trim();
  if (input.name === "public.listen") return input.checked ? `0.0.0.0:${publicPort()}` : null;
  if (input.name === "public.leave_out") return input.checked ? [input.dataset.room] : null;
  if (input.type === "password") return input.value || undefined;
  if (input.type === "checkbox") return input.checked;
  if (text && "lines" in input.dataset) return text.split(/\s*\n\s*/);
  return text || null;
}

function changeIn(form) {
  const inputs = [...form.querySelectorAll('[name*="."]:enabled')];
  const values = Object.fromEntries(inputs.map((input) => [input.name, valueOf(input)]));
  // Joined devices stay on their router's channel, so they are heard only by following it there.
  if (form.querySelector("[data-follows]")) values["capture.follow_access_points"] = form.elements["capture.data_frames"].checked;
  return { values, place: form.elements.place?.value || null };
}

// What each form held when it was loaded, or last saved.
const lastSaved = new Map();

// Only what was changed is sent, so that a page that was left open does not undo what was saved elsewhere.
async function save(form) {
  const [now, before] = [changeIn(form), lastSaved.get(form)];
  const isNew = ([name, value]) => name.endsWith(".password") || JSON.stringify(value) !== JSON.stringify(before.values[name]);
  const values = Object.fromEntries(Object.entries(now.values).filter(isNew));
  const isPortOff = form.contains(byId("public-problem"));
  if (isPortOff) values["public.listen"] = now.values["public.listen"];
  if (values["public.listen"] && !(/^\d+$/.test(publicPort()) && publicPort() > 0 && publicPort() < 65536)) {
    throw Object.assign(new Error(), { fields: { port: "type a number up to 65535, such as 9804" } });
  }
  const place = now.place === before.place ? null : now.place;
  const { restarting } = await ask("settings", { values, place });
  lastSaved.set(form, now);
  if (isPortOff) byId("public-problem").remove();
  if (restarting) {
    showOutcome(form, "", "Saved. sniffd is starting again…");
    await untilRunning();
  }
  form.dispatchEvent(new Event("saved"));
  if (!place && Object.values(values).every((value) => value === undefined)) return "Nothing was changed.";
  return restarting ? "Saved. The count is building up again, which takes a few minutes." : "Saved.";
}

for (const form of document.querySelectorAll("[data-settings]")) {
  form.reset(); // after a reload, a browser may put back what was typed and never saved
  lastSaved.set(form, changeIn(form));
  onSubmit(form, () => save(form));
  form.addEventListener("input", () => showOutcome(form, "", ""));
}

followHours(byId("room.opening_hours"), byId("week"))();

function offerJoinedDevices() {
  const { place, "capture.data_frames": joined } = byId("joined").closest("form").elements;
  byId("joined").hidden = !(joined.checked || ["home", "office"].includes(place.value));
}

if (byId("joined")) {
  for (const choice of document.getElementsByName("place")) choice.addEventListener("change", offerJoinedDevices);
  offerJoinedDevices();
}

function linkToVisitors() {
  byId("public-links").hidden = !byId("public.listen").checked;
  byId("visitors").href = byId("public.url").value || `${byId("public-links").dataset.scheme}://${location.hostname}:${publicPort()}/`;
  byId("display").href = byId("visitors").href.replace(/\/?$/, "/display");
}

if (byId("public")) {
  byId("public").addEventListener("saved", linkToVisitors);
  linkToVisitors();
}

byId("test-mqtt")?.addEventListener("click", ({ target: { form } }) =>
  work(form, async () => {
    showOutcome(form, "", "Trying…");
    await ask("settings/test-mqtt", changeIn(form), SLOW_MILLISECONDS);
    return "The broker let sniffd in. Save, to keep these settings.";
  }),
);

onSubmit(byId("prometheus"), async () => {
  getSelection().selectAllChildren(byId("job"));
  await navigator.clipboard.writeText(`${byId("job").textContent}\n`);
  return "Copied.";
});

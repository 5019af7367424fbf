// A sensor's page for joining a hub, and for leaving it.

async function change(path, body) {
  await ask(path, body, SLOW_MILLISECONDS);
  await untilRunning();
  location.reload();
}

function connection({ connected, problem }) {
  if (connected) return { level: "good", text: "Connected, and sending what it hears." };
  if (!problem) return { level: "warning", text: "Connecting." };
  // The rest of the problem names settings, which here came from the hub.
  const fix = "If the hub has retired this sensor, has a new address or was set up anew, leave it and join again";
  return { level: "problem", text: `Not connected to the hub's broker. ${sentence(problem.split(";")[0])} ${fix}.` };
}

onSubmit(byId("join"), (typed) => change("hub/join", typed));
byId("code")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  byId("join").requestSubmit();
});

if (byId("leave")) {
  onSubmit(byId("leave"), async () => {
    if (confirm("Leave the hub? To join again, you need a new code.")) await change("hub/leave", {});
  });
  follow("hub.json", (state, error) => {
    if (byId("leave").ariaBusy === "true") return; // sniffd is starting again
    update(byId("connection"), findingItem(error ? { level: "problem", text: sentence(error.message) } : connection(state)));
  });
}

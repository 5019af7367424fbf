// The button "The room is empty now", and its undoing.

async function changeBackground(action) {
  const outcome = byId("taught");
  if (outcome.ariaBusy === "true") return;
  outcome.ariaBusy = true;
  const [level, text] = await ask(`background/${action}`, {}).then(
    (answer) => ["", answer.text],
    (error) => ["problem", `That did not work: ${error.message}.`],
  );
  Object.assign(outcome, { className: level, ariaBusy: false });
  update(outcome, ...prose(text));
}

// Inside another site's frame, that site could trick the viewer into pressing the buttons.
byId("background").hidden = window.top !== window;
byId("empty-now").onclick = () => changeBackground("learn");
byId("undo-empty").onclick = () => changeBackground("undo");

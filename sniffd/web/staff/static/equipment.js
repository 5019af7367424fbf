// Teaches the fixed equipment without a head count, and forgets it.

async function changeEquipment(action) {
  const outcome = byId("taught");
  if (outcome.ariaBusy === "true") return;
  outcome.ariaBusy = true;
  const [level, text] = await ask(`background/${action}`, {}).then(
    (answer) => ["", answer.text],
    (error) => ["problem", `That did not work: ${error.message}.`],
  );
  Object.assign(outcome, { className: `outcome ${level}`, ariaBusy: false });
  update(outcome, ...prose(text));
}

byId("background").hidden = IS_FRAMED || !("allowed" in byId("background").dataset);
byId("empty-now").onclick = () => changeEquipment("learn");
byId("undo-empty").onclick = () => changeEquipment("undo");

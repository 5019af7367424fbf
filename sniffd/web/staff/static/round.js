// Takes head counts for all rooms on one page, and the first one in the set-up. It shows no estimate, which would sway them.

function progress({ entries, calibration }) {
  const { needed, mean_error } = calibration ?? {};
  const error = mean_error != null && `off by ${mean_error.toFixed(1)} people on average`;
  const last = entries.length ? `Last: ${entries.at(-1).local_time}` : "No head count yet";
  return [last, needed && `${needed} more needed`, error].filter(Boolean).join(" · ");
}

function setUp(card) {
  const [form, outcome, link] = card.children;
  const path = card.dataset.room ? `rooms/${card.dataset.room}/head-counts` : "head-counts";
  let unanswered = null; // an addition that may or may not have been saved

  function show(answer) {
    const obstacle = answer.obstacle ?? FRAMED;
    form.hidden = Boolean(obstacle);
    update(byId("obstacle"), ...prose(obstacle ?? ""));
    if (!obstacle) update(link, progress(answer));
  }

  function tell(level, text, ...buttons) {
    outcome.className = level;
    outcome.replaceChildren(...prose(text), ...buttons);
  }

  // Returns the answer if it worked. Presses are ignored meanwhile.
  async function change(action, body) {
    if (card.ariaBusy === "true") return null;
    card.ariaBusy = true;
    const answer = await ask(`${path}/${action}`, body).catch((error) => tell("problem", `That did not work: ${error.message}.`));
    card.ariaBusy = false;
    if (answer) show(answer);
    return answer;
  }

  const button = (text, onclick) => Object.assign(element("button", "", text), { onclick });

  function tellSaved({ entries, saved, replaced }) {
    const { id, people, devices, odd, confirmed } = entries.find(({ id }) => id === saved);
    const text = `Saved: ${amount("people", people)}${replaced ? `, in place of ${whole(replaced.people)}` : ""}.`;
    const undo = button("Undo", async () => {
      const undone = (await change("remove", { ids: [id] })) && (!replaced || (await change("restore", { ids: [replaced.id] })));
      if (undone) tell("good", "Undone.");
    });
    if (!odd || confirmed) return tell("good", text, undo);
    const confirm = button("It is right", async () => {
      if (await change("edit", { id, people, confirmed: true })) tell("good", `Confirmed: ${amount("people", people)}.`);
    });
    tell("warning", `${text} That is odd for ${amount("devices", devices)}. If it was a slip, enter the right number.`, confirm);
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    const field = form.elements.people;
    if (wasJustSaved(field) && outcome.textContent.startsWith("Saved")) return;
    if (!field.validity.valid) return tell("problem", "Enter the number of people, as a whole number.");
    unanswered = namedAddition(unanswered, field.valueAsNumber, null);
    const answer = await change("add", { people: unanswered.people, request: unanswered.request });
    if (!answer) return;
    unanswered = null;
    form.reset();
    tellSaved(answer);
  };

  return () => ask(`${path}.json`).then(show, (error) => tell("problem", `That did not work: ${error.message}.`));
}

const loads = [...document.querySelectorAll("[data-room]")].map(setUp);
// An earlier step of the set-up may have added one.
addEventListener("hashchange", loads[0]);
// One room at a time, since the daemon holds few connections.
for (const load of loads) await load();

// The fuser's page of all its rooms.

const findingList = (findings) => element("ul", "findings", ...findings.map(findingItem));

function roomLines({ latest, room, health }) {
  const kind = room.unit;
  const capacity = room.capacity ? `Capacity ${whole(room.capacity)}` : null;
  const facts = [latest && occupancy(latest), capacity, room.open === false && "Closed now"].filter(Boolean);
  const count = latest ? [element("strong", kind, whole(latest[kind])), ` ${unit(kind, latest[kind])}`] : [element("strong", "", "–")];
  const faults = health.filter(({ level }) => level !== "good");
  const findings = faults.length ? faults : [{ level: "good", text: STATES.good }];
  return [element("p", "count", ...count), element("p", "", facts.join(" · ")), findingList(findings)];
}

follow("rooms.json", (rooms, error) => {
  for (const card of document.querySelectorAll("[data-room]")) {
    const report = rooms?.[card.dataset.room];
    const problem = { level: "problem", text: `No count: ${error?.message ?? "this room is gone"}.` };
    update(card.lastChild, ...(report ? roomLines(report) : [findingList([problem])]));
  }
});

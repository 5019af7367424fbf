// A hub's page of all its rooms.

const NO_COUNT = { count: null };

// The count against the capacity. `complete` is false for a total with a room missing.
function figures({ count, unit: kind, capacity, complete = true }) {
  if (count === null) return [element("p", "count", element("strong", "", "–"))];
  const line = element("p", "count", complete ? "" : "at least ", element("strong", kind, whole(count)), ` ${unit(kind, count)}`);
  if (!capacity) return [line];
  const isOver = Math.round(count) > capacity;
  const bar = element("span", isOver ? "problem" : kind);
  bar.style.width = `${Math.min((100 * count) / capacity, 100)}%`;
  const share = `${whole((100 * count) / capacity)}% of ${whole(capacity)}${complete ? "" : " in the counted rooms"}`;
  return [line, element("div", "meter", bar), element("p", isOver ? "share problem" : "share", isOver ? `Over capacity: ${share}` : share)];
}

const totalLines = (total) => [...figures(total), element("p", "share warning", total.caution ?? "")];
const faultsOf = ({ health }) => health.filter(({ level }) => level !== "good");

function roomLines(report) {
  const { latest, room } = report;
  const state = !latest ? element("p", "share problem", "No count") : faultsOf(report).length ? element("p", "share warning", "Needs attention") : "";
  const facts = [latest && !room.capacity && occupancy(latest), room.open === false && "Closed now"].filter(Boolean);
  const count = latest ? { count: latest[room.unit], unit: room.unit, capacity: room.capacity } : NO_COUNT;
  return [...figures(count), element("p", "share", facts.join(" · ")), state];
}

// Worst first. A fault that many rooms share, such as a broker that is away, stands once.
function attentionItems(rooms) {
  const faults = new Map();
  for (const [name, report] of Object.entries(rooms)) {
    for (const { level, text } of faultsOf(report)) {
      if (!faults.has(text)) faults.set(text, { level, links: [] });
      faults.get(text).links.push(Object.assign(element("a", "", report.room.name ?? name), { href: `rooms/${name}/` }), ", ");
    }
  }
  const items = ([text, { level, links }]) => element("li", level, element("span", "", ...links.slice(0, -1), ": ", ...prose(text)));
  const sorted = [...faults].sort(([, a], [, b]) => (b.level === "problem") - (a.level === "problem"));
  return faults.size ? sorted.map(items) : [findingItem({ level: "good", text: "Nothing. Every sensor is counting." })];
}

// An old count must not pass for the present one, so an error empties every figure.
follow("overview.json", (data, error) => {
  if (data && data.layout !== document.querySelector("main").dataset.layout) return location.reload();
  if (byId("no-rooms")) return;
  byId("source").hidden = !Object.values(data?.rooms ?? {}).some(({ simulated }) => simulated);
  update(byId("source"), "Simulated building");
  update(byId("building"), ...totalLines(data?.building ?? NO_COUNT));
  update(byId("attention"), ...(data ? attentionItems(data.rooms) : [findingItem({ level: "problem", text: `No count: ${error.message}.` })]));
  document.querySelectorAll("[data-section]").forEach((node, index) => update(node, ...totalLines(data?.sections[index] ?? NO_COUNT)));
  for (const card of document.querySelectorAll("[data-room]")) {
    const report = data?.rooms[card.dataset.room];
    update(card.lastChild, ...(report ? roomLines(report) : figures(NO_COUNT)));
  }
});

// Keeps the links of "A report on any period" in step with its fields. An empty date leaves that end open.

function linkPeriod() {
  const fields = [...byId("period").querySelectorAll("[name]")].filter((field) => field.value);
  const query = new URLSearchParams(fields.map((field) => [field.name, field.value]));
  byId("period-report").href = `report.html?${query}`;
  byId("period-csv").href = `report.csv?${query}`;
}

byId("period")?.addEventListener("change", linkPeriod);
// On coming back from a report, the browser fills the fields in again, with no event of their own.
byId("period")?.addEventListener("toggle", linkPeriod);
byId("period")?.addEventListener("click", linkPeriod);


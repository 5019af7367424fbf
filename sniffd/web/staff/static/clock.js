// Sets the browser's clock beside the machine's, if that is not synchronised and the two differ.

const CLOCK_SLACK_SECONDS = 120;
const clockNotice = Object.assign(element("p", "card"), { id: "clock", role: "alert", hidden: true });
document.querySelector("main").before(clockNotice);

async function compareClocks() {
  const machine = await ask("clock.json").catch(() => null);
  const now = Date.now() / 1000;
  clockNotice.hidden = !machine?.in_doubt || Math.abs(machine.time - now) < CLOCK_SLACK_SECONDS;
  if (clockNotice.hidden) return;
  const shown = (time) => new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const utc = new Date().toISOString().slice(0, 16).replace("T", " ");
  update(
    clockNotice,
    element("strong", "", `sniffd's clock says ${shown(machine.time)}, and this browser's says ${shown(now)}. `),
    ...prose(
      "If the browser is right, counts get a wrong time. Let sniffd's machine reach a time server (NTP, UDP port 123), " +
        `or run \`sudo date --utc --set "${utc}"\` on it. The counts since its start then move to their true time.`,
    ),
  );
}

compareClocks();
setInterval(compareClocks, 60_000);

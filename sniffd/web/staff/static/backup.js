// The page /backup.

const PROGRESS = `${ROOT}backup/progress.json`;
const AWAY_MILLISECONDS = 120000;
const urlOf = (path) => new URL(ROOT + path, location.origin + location.pathname);

// The daemon's answer once it has ended its work. During a restore it is away for a moment.
async function untilDone() {
  for (let answeredAt = Date.now(); Date.now() - answeredAt < AWAY_MILLISECONDS; await pause(400)) {
    const progress = await ask(PROGRESS).catch((error) => error);
    if (progress instanceof SignedOut) throw progress;
    if (progress instanceof Error) continue;
    if (progress.error) throw new Error(progress.error);
    if (!progress.working) return progress;
    answeredAt = Date.now();
  }
  throw new Error("sniffd has not come back; on the machine, `sudo sniffd doctor` says why");
}

// Unlike fetch, this tells how much has been sent.
function upload(file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const broken = () => reject(new Error("the file did not arrive whole, and nothing was changed; try again"));
    request.open("POST", urlOf("backup/restore"));
    request.setRequestHeader("Content-Type", "application/zip");
    request.setRequestHeader("X-Requested-With", "fetch");
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = broken;
    request.onload = () => {
      if (request.status === 202) resolve();
      else if (request.getResponseHeader("Content-Type")?.startsWith("text/plain")) reject(new Error(request.responseText.trim()));
      else if (request.status === 413) reject(new Error("a proxy in front of sniffd refuses a file of this size"));
      else broken();
    };
    request.send(file);
  });
}

// Runs `start`, and waits for the restore that it begins. The page is then loaded anew, to show what is kept.
async function restoring(form, start) {
  await start();
  showOutcome(form, "", "Checking and restoring. A long history takes some minutes.");
  if (!(await untilDone()).restored) throw new Error("sniffd started again meanwhile; load this page again to see whether it restored");
  history.replaceState(null, "", "#restored");
  location.reload();
}

onSubmit(byId("make"), async ({ secrets }) => {
  byId("again").hidden = true;
  await ask(`${ROOT}backup/make`, { secrets: Boolean(secrets) });
  showOutcome(byId("make"), "", "Making the backup. A long history takes some minutes.");
  const { download, size, notes } = await untilDone();
  if (!download) throw new Error("sniffd started again meanwhile; try again");
  const link = Object.assign(byId("again").querySelector("a"), { href: urlOf(download) });
  byId("again").hidden = false;
  link.click();
  return [`The backup has ${size}.`, ...notes].join(" ");
});

onSubmit(byId("restore"), ({ file }) => {
  if (!file.name) throw Object.assign(new Error(), { fields: { file: "choose a backup first" } });
  return restoring(byId("restore"), async () => {
    await ask(`${ROOT}backup/check-size`, { bytes: file.size });
    await upload(file, (share) => showOutcome(byId("restore"), "", `Sending the file: ${Math.floor(100 * share)}%`));
  });
});

for (const form of document.querySelectorAll("#kept form")) {
  const { name } = form.dataset;
  onSubmit(form, () => restoring(form, () => ask(`${ROOT}backup/put-back`, { name })));
  form.querySelector(".delete").addEventListener("click", () => {
    if (!confirm("Delete these settings and counts for good?")) return;
    work(form, () => ask(`${ROOT}backup/delete-kept`, { name }, SLOW_MILLISECONDS).then(() => location.reload()));
  });
}

for (const form of document.querySelectorAll("#brought form")) {
  onSubmit(form, async () => {
    const loss = form.querySelector(".loss")?.textContent ?? "Only another restore brings it back.";
    if (!confirm(`Remove this setting? ${loss}`)) return;
    await ask(`${ROOT}backup/drop-setting`, { ...form.dataset });
    await untilRunning();
    location.reload();
  });
}

if (location.hash === "#restored") {
  history.replaceState(null, "", location.pathname);
  const { restored = [] } = await ask(PROGRESS);
  update(byId("restored-notes"), ...restored.map((note) => element("p", "", ...prose(note))));
  byId("restored").hidden = false;
  byId("restored").focus();
}

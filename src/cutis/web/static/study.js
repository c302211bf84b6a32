// The Study page. The server holds the plan, the photos and the last finished report, so a reload loses nothing.

import { offerNoise } from "./compare.js";
import { Page } from "./page.js";
import { embedReport, fileAddresses, offerDownloads } from "./report.js";
import { pause, Problem } from "./request.js";
import { claim, forgetKey, freeKeys, ownKey, rememberedKey } from "./study-keys.js";
import { cancelRun, deleteStudy, readFile, readStatus, startRun, statusOf } from "./study-server.js";
import { photoCount, quoted } from "./words.js";

const POLL_S = 0.5;
const OUTPUTS = ["report.html", "results.xlsx", "effects.csv", "reliability.csv", "protocol.yaml", "study.zip"];
const UNDER_WAY = ["waiting", "reading", "measuring", "reporting"];
const NOTES = {
  waiting: "Waiting for another study to finish…",
  reading: "Reading the manifest…",
  reporting: "Computing the statistics, and writing the report…",
};

export const study = new Page("study");
const folder = study.find(".folder"), { manifest, protocol } = study.form.elements;
let photos = null; // Those of the folder that was chosen in this tab, by name.
let report = null; // What the server says of the report that this tab holds.
let following = null;

// The form

function chooseFolder() {
  const suffixes = folder.dataset.suffixes.split(","), files = [...folder.files];
  folder.value = ""; // So that choosing the same folder again counts.
  if (!files.length) return;
  const isPhoto = ({ name }) => !name.startsWith(".") && suffixes.some(suffix => name.toLowerCase().endsWith(suffix));
  photos = new Map(files.filter(isPhoto).map(file => [file.webkitRelativePath, file]));
  study.find(".chosen-folder").textContent = `${files[0].webkitRelativePath.split("/")[0]}: ${photoCount(photos.size)}`;
}

function showFiles(note = "") {
  study.find(".chosen-manifest").textContent = manifest.files.length ? manifest.files[0].name + note : "";
  study.find(".no-protocol").hidden = !protocol.files.length;
}

/** Fills the form with the plan that the server holds. */
async function restorePlan(status, signal) {
  if (!status.fields) return;
  for (const input of [manifest, protocol]) {
    const name = status[input.name], chosen = new DataTransfer();
    if (name != null) chosen.items.add(new File([await readFile(input.name, signal)], name));
    input.files = chosen.files;
  }
  for (const input of study.form.querySelectorAll("[name]:not([type=file])")) {
    const value = status.fields[input.name];
    if (input.type === "checkbox") input.checked = Boolean(value);
    else input.value = value ?? "";
    if (value) reveal(input);
  }
  showFiles(", as last sent");
}

const reveal = input => input?.closest("details")?.setAttribute("open", "");

function showDesign(design) {
  for (const box of study.findAll(".design")) Object.assign(box, { textContent: design ?? "", hidden: !design });
  study.find(".protocol-file").hidden = true;
}

// A run

/** Runs `task` behind the progress bar, then follows the study to its end. */
function follow(task) {
  const control = new AbortController();
  following = { control, ended: watch(task, control.signal) };
}

async function watch(task, signal) {
  try {
    let status = await task(signal);
    signal.throwIfAborted();
    while (UNDER_WAY.includes(status.state)) {
      showProgress(status);
      await pause(POLL_S);
      status = await readStatus(signal);
    }
    await showEnd(status, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "gone") forgetKey(ownKey());
    showKept();
    study.show("setup");
    if (error.code !== "gone") study.complain(error);
    else study.complain({ message: lostAdvice() }, "The server has been restarted");
  }
}

function lostAdvice() {
  const lacking = !manifest.files.length ? "the manifest and the folder" : !photos && "the folder, if the study has photos";
  return `the study that it held is gone. To start again, ${lacking ? `choose ${lacking}, and ` : ""}press “Run the study”`;
}

function start(check) {
  if (!manifest.files.length) return study.complain(new Problem({ reason: "choose the manifest first" }));
  const fields = { ...Object.fromEntries(new FormData(study.form)), check };
  showProgress({ state: "sending" });
  follow(signal => startRun(fields, photos, signal, showProgress));
}

function showProgress({ state, done, total, design }) {
  showDesign(design);
  if (study.stage.dataset.stage !== "running") study.show("running");
  study.discard("result"); // Going back to it would hide the progress, and Cancel.
  const phase = state === "waiting" ? "reading" : state;
  for (const each of study.findAll(".phases li")) each.ariaCurrent = each.dataset.phase === phase ? "step" : null;
  const bar = study.find("progress"), counted = total && !NOTES[state];
  if (counted) bar.value = done / total;
  else bar.removeAttribute("value");
  study.find(".running-note").textContent = counted ? `${done.toLocaleString("en")} of ${photoCount(total)}` : NOTES[state] ?? "";
}

async function showEnd(status, signal) {
  if (status.report && (status.state === "done" || !report)) await fetchReport(status.report, signal);
  const checked = status.state === "checked" && (await readFile("checked.yaml", signal));
  showKept(status);
  showDesign(null);
  study.show("setup");
  if (status.state === "done") showReport();
  if (checked) {
    const link = study.find(".protocol-file");
    showDesign(status.design);
    URL.revokeObjectURL(link.href);
    Object.assign(link, { href: URL.createObjectURL(checked), hidden: false });
    study.find(".design").focus();
  }
  if (status.state === "failed") {
    study.complain({ message: explainFailure(status) }, "The study could not be run");
    for (const [, name] of status.reason.matchAll(/--([a-z-]+)/g)) reveal(study.form.elements[name.replaceAll("-", "_")]);
  }
  if (status.unsent && !photos) {
    const arrived = `the server has ${status.photos.toLocaleString("en")} of ${photoCount(status.photos + status.unsent)}`;
    study.complain({ message: `${arrived}. Choose the folder again and run the study: only the rest are sent` }, "The upload was interrupted");
  } else if (["cancelled", "sending"].includes(status.state)) {
    study.complain({ message: "run it again, and it goes on from where it stopped" }, status.state === "sending" ? "Not started" : "Cancelled");
  }
}

/** A browser shows a page only the files that a folder held when it was chosen. */
function explainFailure({ reason, photos: sent }) {
  if (!reason.includes("is not a file")) return reason;
  if (!sent) return "the manifest names photos: choose the folder that holds them";
  return `${reason.replaceAll("is not a file", "is not in the chosen folder")}\nIf you have added photos, choose the folder again: only the new ones are measured`;
}

// The finished report

async function fetchReport(about, signal) {
  const files = new Map();
  for (const name of OUTPUTS) files.set(name, await readFile(name, signal));
  embedReport(study.find(".report"), await files.get("report.html").text(), text => study.inOwnWords(text));
  offerDownloads(study.find(".downloads"), fileAddresses([...files]), about.manifest);
  offerNoise(about.noise ? files.get("reliability.csv") : null, about.manifest);
  report = about;
}

function showReport() {
  study.show("result");
  const { measured, listed } = report;
  study.tell(measured < listed ? [`This run measured ${measured.toLocaleString("en")} of ${photoCount(listed)}. The rest had been measured already.`] : []);
}

function showKept(status) {
  const held = ownKey() && "The server keeps this tab's study until you delete it, or the server stops.";
  const finished = report && `The report on ${quoted(report.manifest)} stays until another run finishes.`;
  study.find(".kept").hidden = !held && !finished;
  study.find(".kept span").textContent = finished || held || "";
  study.find(".to-report").hidden = !report;
  if (ownKey()) study.find(".earlier").hidden = true;
  if (photos) return;
  if (!ownKey()) study.find(".chosen-folder").textContent = "";
  else if (status?.photos) study.find(".chosen-folder").textContent = `${photoCount(status.photos)} on the server`;
}

async function remove() {
  await deleteStudy();
  report = null;
  study.discard("result");
  study.find(".report").replaceChildren();
  offerDownloads(study.find(".downloads"), {});
  offerNoise(null);
  showKept();
  showDesign(null);
  offerEarlier();
}

// Finding a study again

async function reopen(key) {
  if (!(await claim(key))) return offerEarlier();
  showProgress({});
  follow(async signal => {
    const status = await readStatus(signal);
    await restorePlan(status, signal);
    return status;
  });
}

async function offerEarlier() {
  const buttons = [];
  for (const key of await freeKeys()) {
    const status = await statusOf(key).catch(error => void (error.code === "gone" && forgetKey(key)));
    if (!status) continue;
    const textContent = `Open ${status.manifest ? quoted(status.manifest) : "an empty study"}`;
    buttons.push(Object.assign(document.createElement("button"), { type: "button", textContent, onclick: () => reopen(key) }));
  }
  study.find(".earlier .buttons").replaceChildren(...buttons);
  study.find(".earlier").hidden = !buttons.length || Boolean(ownKey());
}

study.onStart(() => start(false));
study.find(".check-design").addEventListener("click", () => start(true));
study.form.addEventListener("input", () => showDesign(null)); // It may no longer be how the manifest is read.
folder.addEventListener("change", chooseFolder);
for (const input of [manifest, protocol]) input.addEventListener("change", () => showFiles());
study.find(".no-protocol").addEventListener("click", () => {
  protocol.value = "";
  showFiles();
  protocol.focus();
});
study.find(".to-report").addEventListener("click", showReport);
study.find(".cancel").addEventListener("click", () => {
  const { control, ended } = following;
  control.abort();
  study.find(".running-note").textContent = "Stopping…";
  // A start that is on its way must arrive before it can be cancelled.
  follow(signal => ended.then(() => (ownKey() ? cancelRun(signal) : { state: "cancelled" })));
});
for (const button of study.findAll(".delete")) {
  button.addEventListener("click", () => {
    if (!confirm("Delete this study's photos and results from the server? Your own files stay as they are.")) return;
    following?.control.abort();
    study.show("setup");
    study.work("Deleting the study…", remove);
  });
}
if (rememberedKey()) reopen(rememberedKey());
else offerEarlier();

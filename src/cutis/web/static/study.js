// A browser has one study at a time. It remembers the key, so the study can be found again and deleted.

import { offerNoise } from "./compare.js";
import { Page } from "./page.js";
import { offerDownloads } from "./report.js";
import { pause, post, postForJson, Problem, request } from "./request.js";

const KEY = "cutis-study";
const POLL_S = 0.5;
const OUTPUTS = ["report.html", "results.xlsx", "effects.csv", "reliability.csv", "protocol.yaml", "study.zip"];
const NOTES = { reading: "Reading the manifest…", reporting: "Computing the statistics, and writing the report…" };

export const study = new Page("study");
const folder = study.find(".folder"), { manifest } = study.form.elements;
const address = (part = "") => `/app/studies/${localStorage.getItem(KEY)}${part}`;
const count = number => `${number.toLocaleString("en")} photo${number === 1 ? "" : "s"}`;
let unsent = []; // Of the chosen folder's photos
let newFolder = false;
let following = null;

function chooseFolder() {
  const suffixes = folder.dataset.suffixes.split(",");
  unsent = [...folder.files].filter(file => suffixes.some(suffix => file.name.toLowerCase().endsWith(suffix)));
  newFolder = true;
  const name = folder.files[0]?.webkitRelativePath.split("/")[0];
  study.find(".chosen-folder").textContent = name ? `${name}: ${count(unsent.length)}` : "";
}

/** Runs `task` behind the progress bar, then follows the study to its end. */
function follow(task) {
  const control = new AbortController();
  following = { control, ended: watch(task, control.signal) };
}

async function watch(task, signal) {
  try {
    let status = await task(signal);
    signal.throwIfAborted();
    while (!["new", "done", "checked", "failed", "cancelled"].includes(status.state)) {
      showProgress(status);
      await pause(POLL_S);
      status = await readStatus(signal);
    }
    await showEnd(status);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "gone") forget();
    study.show("setup");
    study.complain(error);
  }
}

const readStatus = async signal => (await request("GET", address(), { signal })).json();

/** Sends the photos that the server lacks, then the form. With `check`, the server only reads the design. */
async function start(signal, check = false) {
  if (!manifest.files.length) throw new Problem({ reason: "choose the manifest first" });
  showProgress({ state: "sending" });
  if (newFolder || !localStorage.getItem(KEY)) {
    await remove();
    localStorage.setItem(KEY, (await (await request("POST", "/app/studies")).json()).id);
    newFolder = false;
  }
  showKept({ state: "new" });
  for (const total = unsent.length; unsent.length; unsent.pop()) {
    showProgress({ state: "sending", done: total - unsent.length, total });
    await post(address("/photos"), { photo: unsent.at(-1), name: unsent.at(-1).webkitRelativePath }, { signal });
  }
  return postForJson(address("/run"), { ...study.fields(), check });
}

function showDesign(design) {
  for (const box of study.findAll(".design")) Object.assign(box, { textContent: design ?? "", hidden: !design });
  study.find(".protocol-file").hidden = true;
}

function showProgress({ state, done, total, design }) {
  showDesign(design);
  if (study.stage.dataset.stage !== "running") study.show("running");
  for (const phase of study.findAll(".phases li")) phase.ariaCurrent = phase.dataset.phase === state ? "step" : null;
  const bar = study.find("progress"), counted = total && !NOTES[state];
  if (counted) bar.value = done / total;
  else bar.removeAttribute("value");
  study.find(".running-note").textContent = counted ? `${done.toLocaleString("en")} of ${count(total)}` : NOTES[state] ?? "";
}

async function showEnd(status) {
  showKept(status);
  if (status.state === "done") {
    const report = await (await request("GET", address("/report.html"))).text();
    study.showReport(report, Object.fromEntries(OUTPUTS.map(name => [name, address(`/${name}`)])), status.manifest);
    return;
  }
  study.show("setup");
  if (status.state === "checked") {
    showDesign(status.design);
    Object.assign(study.find(".protocol-file"), { href: address("/protocol.yaml"), hidden: false });
    study.find(".design").focus();
  }
  if (status.state === "failed") {
    study.complain({ message: status.reason }, "The study could not be run");
    // Shows the fields that the message names.
    for (const [, name] of status.reason.matchAll(/--([a-z-]+)/g)) {
      study.form.elements[name.replaceAll("-", "_")]?.closest("details")?.setAttribute("open", "");
    }
  }
  if (status.state === "cancelled") study.complain({ message: "run it again, and it goes on from where it stopped" }, "Cancelled");
}

function showKept(status) {
  const done = status?.state === "done";
  study.find(".kept").hidden = !status;
  study.find(".to-report").hidden = !done;
  offerNoise(status?.noise ? address("/reliability.csv") : null, status?.manifest);
  if (status?.photos && !folder.files.length) study.find(".chosen-folder").textContent = `${count(status.photos)} on the server`;
}

async function remove() {
  if (localStorage.getItem(KEY)) await request("DELETE", address());
  forget();
}

function forget() {
  localStorage.removeItem(KEY);
  showKept(null);
  showDesign(null);
  chooseFolder();
  study.find(".report").replaceChildren();
  offerDownloads(study.find(".downloads"), {});
}

study.onStart(() => follow(start));
study.find(".check-design").addEventListener("click", () => follow(signal => start(signal, true)));
study.form.addEventListener("input", () => showDesign(null)); // It may no longer be how the manifest is read.
folder.addEventListener("change", chooseFolder);
manifest.addEventListener("change", () => (study.find(".chosen-manifest").textContent = manifest.files[0]?.name ?? ""));
study.find(".to-report").addEventListener("click", () => study.show("result"));
study.find(".cancel").addEventListener("click", () => {
  const { control, ended } = following;
  control.abort();
  study.find(".running-note").textContent = "Stopping…";
  // A start that is on its way must arrive before it can be cancelled.
  follow(() => ended.then(async () => (await request("DELETE", address("/run"))).json()));
});
for (const button of study.findAll(".delete")) {
  button.addEventListener("click", () => {
    if (!confirm("Delete this study's photos and results from the server? Your own files stay as they are.")) return;
    study.show("setup");
    study.work("Deleting the study…", remove);
  });
}
// The server may have stopped since, which took the study with it.
if (localStorage.getItem(KEY)) readStatus().then(status => follow(() => status), error => error.code === "gone" && forget());

// The server finds a photo's features once and holds them, so moving a slider only redraws the picture.
// A moving slider shows a quick draft. Once it rests, the measured picture follows, which is the one that is saved.

import { Page } from "./page.js";
import { offerDownloads, resultFiles } from "./report.js";
import { fromBase64, pause, post, postForJson, Problem } from "./request.js";

export const simulate = new Page("simulate");
const form = simulate.find(".ratios"), sliders = [...form.querySelectorAll("input")];
const [before, after, downloads] = [".wipe .before", ".wipe .after", ".downloads"].map(part => simulate.find(part));
const percent = ratio => `${Math.round(100 * ratio)}%`;
let held = null; // The server's key for the photo, and the form fields needed to send it again.
let position = 0; // Counts the sliders' moves, so that work for an earlier position can be dropped.
let drafts = Promise.resolve(), measurements = Promise.resolve(); // Each runs one request at a time.
const REST_S = 0.25;

export function simulateOn(fields) {
  simulate.show("setup");
  location.hash = "simulate";
  simulate.adopt(fields);
}

function start() {
  simulate.work("Finding the features…", async signal => {
    const fields = simulate.fields("photo");
    const { id, refused, picture } = await postForJson("/app/sliders", fields, { signal });
    release();
    held = { id, fields };
    for (const slider of sliders) {
      slider.value = 1;
      slider.disabled = slider.name in refused;
      note(slider, slider.disabled ? `${simulate.inOwnWords(refused[slider.name].reason)}.` : "");
    }
    for (const image of [before, after]) setPicture(image, new Blob([fromBase64(picture)], { type: "image/jpeg" }));
    showRatios();
    simulate.show("sliders");
  });
}

function release() {
  position++;
  if (held) fetch(`/app/sliders/${held.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
}

function note(slider, text, isCaution = false) {
  const place = slider.parentElement.querySelector(".ratio-note");
  place.textContent = text;
  place.classList.toggle("caution", isCaution);
}

function setPicture(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

/** If the server has dropped the photo, sends it again first. */
async function ask(what, photo, signal) {
  const ratios = Object.fromEntries(new FormData(form));
  const send = () => post(`/app/sliders/${photo.id}/${what}`, ratios, { signal });
  return send().catch(async error => {
    if (error.code !== "gone") throw error;
    photo.id = (await postForJson("/app/sliders", photo.fields, { signal })).id;
    return send();
  });
}

/** Clears the results and downloads, which belong to earlier ratios. */
function showRatios() {
  simulate.stop();
  offerDownloads(downloads, {});
  for (const slider of sliders) {
    slider.ariaValueText = percent(slider.value);
    slider.parentElement.querySelector(".ratio-value").textContent = slider.disabled ? "–" : percent(slider.value);
    if (!slider.disabled) note(slider, slider.value === "1" ? "" : "Draft. Measuring…");
  }
}

function redraw() {
  showRatios();
  const now = ++position, photo = held;
  const inTurn = (earlier, task) => earlier.then(() => now === position && task()).catch(error => now === position && simulate.complain(error));
  drafts = inTurn(drafts, async () => {
    const picture = await (await ask("draft", photo)).blob();
    if (photo === held) setPicture(after, picture);
  });
  measurements = inTurn(Promise.all([measurements, drafts, pause(REST_S)]), measure);
}

async function measure(signal) {
  const now = position, response = await ask("picture", held, signal), picture = await response.blob();
  if (now !== position) return;
  setPicture(after, picture);
  for (const [name, { title, reached, caution }] of Object.entries(JSON.parse(response.headers.get("Cutis-Changes")))) {
    note(form.elements[name], caution ? `${caution}.` : `Measured: ${percent(reached)} of the ${title}.`, Boolean(caution));
  }
}

async function finish(signal) {
  if (sliders.every(slider => slider.value === "1")) throw new Problem({ reason: "move a slider first" });
  await measurements;
  await measure(signal); // Again, in case that one failed: nothing is saved unseen.
  const answer = await (await ask("result", held, signal)).json();
  offerDownloads(downloads, resultFiles(answer), held.fields.photo.name);
  downloads.firstChild.focus();
}

simulate.onStart(start, { eager: true });
form.addEventListener("input", redraw);
form.addEventListener("reset", () => setTimeout(redraw)); // The event comes before the values change.
form.addEventListener("submit", event => {
  event.preventDefault();
  simulate.work("Preparing the files…", finish);
});
simulate.onLeave("sliders", release);
addEventListener("pagehide", release);

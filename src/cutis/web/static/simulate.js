// The server finds a photo's features once and holds them, so moving a slider only redraws the picture.

import { Page } from "./page.js";
import { offerDownloads, resultFiles } from "./report.js";
import { fromBase64, post, postForJson, Problem } from "./request.js";

export const simulate = new Page("simulate");
const form = simulate.find(".ratios"), sliders = [...form.querySelectorAll("input")];
const [before, after, downloads] = [".wipe .before", ".wipe .after", ".downloads"].map(part => simulate.find(part));
const percent = ratio => `${Math.round(100 * ratio)}%`;
const noteOf = slider => slider.parentElement.querySelector(".ratio-note");
let held = null; // The server's key for the photo, and the form fields needed to send it again.
let drawing = false, stale = false;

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
      noteOf(slider).textContent = slider.disabled ? `${simulate.inOwnWords(refused[slider.name].reason)}.` : "";
    }
    for (const image of [before, after]) setPicture(image, new Blob([fromBase64(picture)], { type: "image/jpeg" }));
    showRatios();
    simulate.show("sliders");
  });
}

function release() {
  if (held) fetch(`/app/sliders/${held.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
}

function setPicture(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

/** If the server has dropped the photo, sends it again first. */
async function ask(what, photo, signal, ratios = Object.fromEntries(new FormData(form))) {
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
    if (!slider.disabled) noteOf(slider).textContent = "";
  }
}

/** One request at a time, and the last position is always drawn. */
async function redraw() {
  showRatios();
  stale = true;
  if (drawing) return;
  drawing = true;
  try {
    while (stale) {
      stale = false;
      const photo = held, picture = await (await ask("picture", photo)).blob();
      if (photo === held) setPicture(after, picture);
    }
  } catch (error) {
    simulate.complain(error);
  } finally {
    drawing = false;
  }
}

async function finish(signal) {
  if (sliders.every(slider => slider.value === "1")) throw new Problem({ reason: "move a slider first" });
  const answer = await (await ask("result", held, signal)).json();
  // Show the saved picture, whose strength was corrected until it measured as asked.
  const changes = Object.entries(answer.result.changes);
  const applied = Object.fromEntries(changes.map(([name, change]) => [name, change.applied]));
  setPicture(after, await (await ask("picture", held, signal, applied)).blob());
  for (const [name, { reached }] of changes) {
    noteOf(form.elements[name]).textContent = reached === null ? "Not measurable afterwards" : `Measured in the saved picture: ${percent(reached)}`;
  }
  offerDownloads(downloads, resultFiles(answer), held.fields.photo.name);
  downloads.firstChild.focus();
}

simulate.onStart(start, { eager: true });
form.addEventListener("input", redraw);
form.addEventListener("reset", () => setTimeout(redraw)); // The event comes before the values change.
form.addEventListener("submit", event => {
  event.preventDefault();
  simulate.work("Measuring the simulation…", finish);
});
simulate.onLeave("sliders", release);
addEventListener("pagehide", release);

import { Page } from "./page.js";
import { PointPlacer } from "./points.js";
import { postForJson } from "./request.js";

export const cleft = new Page("cleft");
const placer = new PointPlacer(cleft.find("[data-stage=points]"));
// Both are keyed by the photo's field name, and are forgotten with the photo.
const given = {}; // The points that the user placed
const found = {}; // The points of the last result, from which the user may start
let placing = null; // The field of the photo whose points are being placed.

async function appraise(signal) {
  const fields = { ...cleft.fields("photo"), points: JSON.stringify(given.photo) };
  if (fields.after) fields.after_points = JSON.stringify(given.after);
  else for (const name of ["ages", "after_mm_per_px"]) delete fields[name];
  try {
    const answer = await postForJson("/app/cleft", fields, { signal }), { before, points } = answer.result;
    Object.assign(found, before ? { photo: before.points, after: points } : { photo: points });
    for (const button of cleft.findAll("[data-stage=result] [data-place]")) button.hidden = "paired" in button.dataset !== Boolean(before);
    cleft.showResult(answer, fields.after ?? fields.photo);
  } catch (error) {
    if (!["needs_points", "bad_points"].includes(error.code)) throw error;
    await askForPoints(error.field, signal);
    if (error.code === "bad_points") cleft.complain(error, "These points cannot be used");
    else cleft.complain({ message: "place their points on the photo" }, "No nose and mouth were found");
  }
}

async function askForPoints(field, signal) {
  const photo = cleft.fields(field)[field];
  const { picture, width, height } = await postForJson("/app/upright", { photo }, { signal });
  placing = field;
  placer.open(`data:image/jpeg;base64,${picture}`, [width, height], given[field] ?? found[field]);
  placer.form.querySelector(".picker-name").textContent = photo.name;
  cleft.show("points");
}

cleft.onStart(() => cleft.work("Appraising…", appraise));
cleft.form.addEventListener("picked", ({ target: { dataset: { name } }, detail: file }) => {
  given[name] = found[name] = undefined;
  cleft.discard("points");
  if (name === "after") cleft.form.querySelector("[data-place=after]").hidden = !file;
});
for (const button of cleft.findAll("[data-place]")) {
  button.addEventListener("click", () => cleft.work("Opening the photo…", signal => askForPoints(button.dataset.place, signal)));
}
placer.form.addEventListener("submit", event => {
  event.preventDefault();
  const { points } = placer;
  given[placing] = Object.keys(points).length ? points : undefined; // Without any, the search is tried again.
  cleft.work("Appraising…", appraise);
});

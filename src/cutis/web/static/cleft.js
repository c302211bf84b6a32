import { Page } from "./page.js";
import { PointPlacer } from "./points.js";
import { postForJson } from "./request.js";

export const cleft = new Page("cleft");
const placer = new PointPlacer(cleft.find("[data-stage=points]"));
const points = {}; // Keyed by the photo's field name
let placing = null; // The field of the photo whose points are being placed.

async function appraise(signal) {
  const fields = { ...cleft.fields("photo"), points: JSON.stringify(points.photo) };
  if (fields.after) fields.after_points = JSON.stringify(points.after);
  else delete fields.ages;
  try {
    cleft.showResult(await postForJson("/app/cleft", fields, { signal }), fields.photo);
  } catch (error) {
    if (error.code !== "needs_points") throw error;
    await askForPoints(error.field, signal);
    cleft.complain({ message: "place their points on the photo" }, "No nose and mouth were found");
  }
}

async function askForPoints(field, signal) {
  const photo = cleft.fields(field)[field];
  const { picture, width, height } = await postForJson("/app/upright", { photo }, { signal });
  placing = field;
  placer.open(`data:image/jpeg;base64,${picture}`, [width, height]);
  placer.form.querySelector(".picker-name").textContent = photo.name;
  cleft.show("points");
}

cleft.onStart(() => {
  points.photo = points.after = undefined; // Starting again tries automatic detection first.
  cleft.work("Appraising…", appraise);
});
cleft.find(".by-hand").addEventListener("click", () => {
  points.after = undefined;
  cleft.work("Opening the photo…", signal => askForPoints("photo", signal));
});
placer.form.addEventListener("submit", event => {
  event.preventDefault();
  points[placing] = placer.points;
  cleft.work("Appraising…", appraise);
});

import { Page } from "./page.js";
import { postForJson, Problem } from "./request.js";
import { simulateOn } from "./simulate.js";

export const analyse = new Page("analyse");
let measured = null; // The fields behind the result, with its first photo.

function start() {
  analyse.work("Measuring the skin…", async signal => {
    const { photo, left, right, views, ...options } = analyse.fields();
    const photos = [photo, left, right].filter(Boolean);
    if (!photos.length) throw new Problem({ reason: "choose a photo first" });
    const answer = await postForJson("/app/analyze", { ...options, photo: photos, visit: photos.length > 1 || null }, { signal });
    measured = { ...options, photo: photos[0] };
    analyse.showResult(answer, photos[0]);
  });
}

function showViews() {
  const several = analyse.form.elements.views.value === "three";
  analyse.stop();
  analyse.tell([]);
  for (const part of analyse.findAll("[data-view], .about-views")) part.hidden = !several;
  for (const input of analyse.findAll(".picker input[type=file]")) input.multiple = several;
  // A twin belongs to a single photo.
  analyse.find(".booth").hidden = several;
  if (several) for (const twin of analyse.findAll(".booth input")) twin.value = "";
}

analyse.onStart(start, { eager: true });
analyse.find(".segments").addEventListener("change", showViews);
analyse.find(".to-simulate").addEventListener("click", () => simulateOn(measured));

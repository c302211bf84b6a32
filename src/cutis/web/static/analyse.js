import { Page } from "./page.js";
import { postForJson } from "./request.js";
import { simulateOn } from "./simulate.js";

export const analyse = new Page("analyse");

function start() {
  analyse.work("Measuring the skin…", async signal => {
    const fields = analyse.fields("photo");
    analyse.showResult(await postForJson("/app/analyze", fields, { signal }), fields.photo);
  });
}

analyse.onStart(start, { eager: true });
analyse.find(".to-simulate").addEventListener("click", () => simulateOn(analyse.fields("photo")));

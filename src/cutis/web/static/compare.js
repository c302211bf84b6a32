import { Page } from "./page.js";
import { postForJson } from "./request.js";

export const compare = new Page("compare");
const own = compare.find(".own-study"), useOwn = own.querySelector("input");
let ownNoise = null;

/** Offers the noise of the study that this tab has run; `table` is null when there is none. */
export function offerNoise(table, name) {
  ownNoise = table;
  own.hidden = !table;
  own.querySelector("small").textContent = name;
}

compare.form.elements.noise.addEventListener("change", () => (useOwn.checked = false));
compare.onStart(() =>
  compare.work("Measuring both photos…", async signal => {
    const fields = compare.fields("photo", "after");
    if (ownNoise && useOwn.checked) fields.noise = ownNoise;
    compare.showResult(await postForJson("/app/compare", fields, { signal }), fields.after);
  }),
);

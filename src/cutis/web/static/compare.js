import { Page } from "./page.js";
import { postForJson, request } from "./request.js";

export const compare = new Page("compare");
const own = compare.find(".own-study"), useOwn = own.querySelector("input");
let ownNoise = null;

/** Offers the noise of the study that this browser has run; `url` is null when there is none. */
export function offerNoise(url, name) {
  ownNoise = url;
  own.hidden = !url;
  own.querySelector("small").textContent = name;
}

compare.form.elements.noise.addEventListener("change", () => (useOwn.checked = false));
compare.onStart(() =>
  compare.work("Measuring both photos…", async signal => {
    const fields = compare.fields("photo", "after");
    if (ownNoise && useOwn.checked) fields.noise = await (await request("GET", ownNoise, { signal })).blob();
    compare.showResult(await postForJson("/app/compare", fields, { signal }), fields.after);
  }),
);

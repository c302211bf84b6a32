// An earlier photo, shown faintly over the camera's preview so that the new one can be lined up with it.

import { fromBase64, postForJson } from "./request.js";
import { quoted, sentence } from "./words.js";

const dialog = document.querySelector(".camera");
const [image, choice, strength, mirrored, note] = [".ghost", ".ghost-file", ".ghost-strength", ".ghost-mirrored", ".ghost-note"].map(part =>
  dialog.querySelector(part),
);
let loading = null, framing = null;

/** How the face lies in the ghost, as an unmirrored photo would show it. Null without a ghost or a face in it. */
export function ghostFraming() {
  const hand = mirrored.checked ? -1 : 1;
  return framing && { ...framing, yaw: hand * framing.yaw, roll: hand * framing.roll };
}

/** Shows `file` as the ghost, or none for null. */
export async function setGhost(file, isMirrored = false) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  framing = null;
  mirrored.checked = isMirrored;
  note.textContent = "";
  dialog.classList.remove("with-ghost");
  URL.revokeObjectURL(image.src);
  if (!file) return;
  try {
    // The server can read formats that a browser cannot show.
    const { picture } = await postForJson("/app/upright", { photo: file }, { signal });
    const upright = new Blob([fromBase64(picture)], { type: "image/jpeg" });
    ({ framing } = await postForJson("/app/advice", { photo: upright }, { signal }));
    image.src = URL.createObjectURL(upright);
    note.textContent = `Line up with ${quoted(file.name)}`;
    dialog.classList.add("with-ghost");
  } catch (error) {
    if (!signal.aborted) note.textContent = sentence(`${quoted(file.name)} cannot be shown: ${error.message}`);
  }
}

choice.addEventListener("change", () => {
  if (choice.files.length) setGhost(choice.files[0]);
  choice.value = "";
});
strength.addEventListener("input", () => (image.style.opacity = strength.value));
dialog.querySelector(".ghost-clear").addEventListener("click", () => {
  setGhost(null);
  choice.focus();
});

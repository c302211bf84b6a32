// A place to drop, choose or take one photo. It tells its form of the files that the user brings with an
// "offered" event, of the loss of its photo with "replaced", and of any change with "picked".

import { takePhoto } from "./camera.js";

export class Picker {
  file = null;

  /** `earlier` is the picker whose photo the camera shows as a ghost. */
  constructor(root, earlier) {
    this.root = root;
    this.mirrored = root.closest("form").elements[root.dataset.mirrored];
    this.image = root.querySelector("img");
    const input = root.querySelector("input[type=file]");
    input.addEventListener("change", () => {
      const files = [...input.files];
      input.value = ""; // So that choosing the same file again counts.
      this.#offer(files);
    });
    root.addEventListener("dragover", () => root.classList.add("over"));
    root.addEventListener("dragleave", () => root.classList.remove("over"));
    root.addEventListener("drop", ({ dataTransfer: { files } }) => {
      root.classList.remove("over");
      this.#offer([...files]);
    });
    root.querySelector(".picker-camera").addEventListener("click", async () => {
      const file = await takePhoto({ view: root.dataset.view, earlier });
      if (!file) return;
      this.mirrored.checked = false; // Only the preview was a mirror.
      this.#offer([file]);
    });
    root.querySelector(".picker-clear").addEventListener("click", () => {
      this.#offer([null]);
      input.focus();
    });
    this.image.addEventListener("load", () => this.#showImage(true)); // Most browsers cannot show HEIC or TIFF.
  }

  #offer(files) {
    if (files.length) this.root.dispatchEvent(new CustomEvent("offered", { bubbles: true, detail: files }));
  }

  set(file) {
    if (this.file) this.root.dispatchEvent(new Event("replaced", { bubbles: true }));
    this.file = file;
    this.#showImage(false);
    URL.revokeObjectURL(this.image.src);
    if (file) this.image.src = URL.createObjectURL(file);
    this.root.querySelector(".picker-name").textContent = file?.name ?? "";
    this.root.classList.toggle("filled", Boolean(file));
    this.root.dispatchEvent(new CustomEvent("picked", { bubbles: true, detail: file }));
  }

  #showImage(shown) {
    this.image.hidden = !shown;
    this.root.querySelector(".picker-blank").hidden = shown;
  }
}

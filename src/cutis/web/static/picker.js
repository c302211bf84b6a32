// A place to drop, choose or take one photo. It tells its form with a "picked" event.

import { takePhoto } from "./camera.js";

export class Picker {
  file = null;

  constructor(root) {
    this.root = root;
    this.image = root.querySelector("img");
    const input = root.querySelector("input[type=file]");
    input.addEventListener("change", () => {
      const [file] = input.files;
      input.value = ""; // So that choosing the same file again counts.
      if (file) this.set(file);
    });
    root.addEventListener("dragover", () => root.classList.add("over"));
    root.addEventListener("dragleave", () => root.classList.remove("over"));
    root.addEventListener("drop", ({ dataTransfer: { files } }) => {
      root.classList.remove("over");
      if (files.length) this.set(files[0]);
    });
    root.querySelector(".picker-camera").addEventListener("click", async () => {
      const file = await takePhoto();
      if (!file) return;
      root.closest("form").elements[root.dataset.mirrored].checked = false; // Only the preview was a mirror.
      this.set(file);
    });
    root.querySelector(".picker-clear").addEventListener("click", () => {
      this.set(null);
      input.focus();
    });
    this.image.addEventListener("load", () => this.#showImage(true)); // Most browsers cannot show HEIC or TIFF.
  }

  set(file) {
    // A polarised or UV twin belongs to the photo that is being replaced.
    if (this.file) for (const twin of this.root.closest("form").querySelectorAll("[name=parallel], [name=uv]")) twin.value = "";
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

// A form's options about its photos. They belong to the photos that they were used with, and to no later one.

const valueOf = input => (input.type === "checkbox" ? input.checked : input.value);
const titleOf = input => (input.labels[0].querySelector("b") ?? input.labels[0]).textContent;

export class PhotoOptions {
  #used = new Set(); // The inputs that were sent with the present photos, and not edited since.

  constructor(form) {
    this.inputs = [...form.querySelectorAll("[data-about-photo]")];
    form.addEventListener("input", ({ target }) => this.#used.delete(target));
  }

  /** Ties the options that are set to the present photos, and returns their names with words for each. */
  use() {
    this.#used = new Set(this.inputs.filter(valueOf));
    return [...this.#used].map(input => {
      const title = [input.closest(".picker")?.ariaLabel, titleOf(input)].filter(Boolean).join(": ");
      const value = input.type === "checkbox" ? [] : [input.files?.[0].name ?? input.value, input.dataset.aboutPhoto];
      return [input.name, [title, ...value].join(" ").trim()];
    });
  }

  /** Clears what was used with the photo that `picker` held, and returns the titles of those options. */
  release(picker) {
    const cleared = [...this.#used].filter(input => [null, picker].includes(input.closest(".picker")) && valueOf(input));
    for (const input of cleared) this.#set(input, undefined);
    return cleared.map(titleOf);
  }

  /** Sets every option from another form's fields. */
  fill(fields) {
    for (const input of this.inputs) this.#set(input, fields[input.name]);
  }

  #set(input, value) {
    this.#used.delete(input);
    if (input.type === "checkbox") input.checked = value !== undefined;
    else input.value = value ?? "";
  }
}

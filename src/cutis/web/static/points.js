// Places named points on a picture, by pointer or by keyboard.

const STEP = 0.02, FINE_STEP = 0.003; // As shares of the picture's size
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class PointPlacer {
  #shares = {}; // Each point's place, as shares of the picture's width and height.
  #cross = [0.5, 0.5];

  constructor(form) {
    this.form = form;
    this.frame = form.querySelector(".placing");
    this.frame.addEventListener("click", ({ clientX, clientY }) => {
      const box = this.frame.getBoundingClientRect();
      this.#moveCross((clientX - box.left) / box.width, (clientY - box.top) / box.height);
      this.#place();
    });
    this.frame.addEventListener("keydown", event => {
      const step = event.shiftKey ? FINE_STEP : STEP;
      if (event.key in ARROWS) this.#moveCross(...this.#cross.map((share, axis) => share + step * ARROWS[event.key][axis]));
      else if (event.key === "Enter" || event.key === " ") this.#place();
      else return;
      event.preventDefault();
    });
    form.addEventListener("reset", () => {
      this.#shares = {};
      setTimeout(() => this.#draw()); // The event comes before the choice changes.
    });
    form.addEventListener("change", () => this.#draw());
  }

  /** `size` is that of the upright photo, of which `picture` may be a smaller copy. */
  open(picture, size) {
    this.size = size;
    this.frame.querySelector("img").src = picture;
    this.frame.style.setProperty("--aspect", size[0] / size[1]);
    this.form.reset();
    this.#moveCross(0.5, 0.5);
  }

  /** In the photo's pixels, whose centres have whole coordinates. */
  get points() {
    const inPixels = shares => shares.map((share, axis) => share * this.size[axis] - 0.5);
    return Object.fromEntries(Object.entries(this.#shares).map(([name, shares]) => [name, inPixels(shares)]));
  }

  #moveCross(...shares) {
    this.#cross = shares.map(share => Math.min(Math.max(share, 0), 1));
    put(this.frame.querySelector(".cross"), this.#cross);
  }

  #place() {
    const choices = this.form.elements.point, names = [...choices].map(choice => choice.value);
    this.#shares[choices.value] = this.#cross;
    choices.value = names.slice(names.indexOf(choices.value)).find(name => !(name in this.#shares)) ?? choices.value;
    this.#draw();
  }

  #draw() {
    for (const choice of this.form.elements.point) {
      const dot = this.frame.querySelector(`[data-point=${choice.value}]`), shares = this.#shares[choice.value];
      dot.hidden = !shares;
      if (shares) put(dot, shares);
      choice.parentElement.querySelector("small").textContent = shares ? "placed" : "";
      if (choice.checked) this.form.querySelector(".next-point").textContent = choice.parentElement.title;
    }
  }
}

function put(element, [x, y]) {
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
}

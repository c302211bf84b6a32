// Places and moves named points on a picture, by pointer or by keyboard.

const STEP = 0.02, FINE_STEP = 0.003; // As shares of the picture's size
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class PointPlacer {
  #shares = {}; // Each point's place, as shares of the picture's width and height.
  #cross = [0.5, 0.5];
  #dragging = false; // Whether the last press was on a point.

  constructor(form) {
    this.form = form;
    this.frame = form.querySelector(".placing");
    this.frame.addEventListener("pointerdown", event => {
      const name = event.target.dataset.point;
      this.#dragging = Boolean(name);
      if (!name) return;
      form.elements.point.value = name;
      event.target.setPointerCapture(event.pointerId);
      this.#draw();
    });
    this.frame.addEventListener("pointermove", event => {
      if (!event.target.hasPointerCapture(event.pointerId) || !this.#dragging) return;
      this.#follow(event);
      this.#shares[form.elements.point.value] = this.#cross;
      this.#draw();
    });
    this.frame.addEventListener("click", event => {
      if (this.#dragging) return; // A drag ends with a click.
      this.#follow(event);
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
    form.addEventListener("change", () => {
      this.#moveCross(...(this.#shares[form.elements.point.value] ?? this.#cross));
      this.#draw();
    });
  }

  /** `size` is that of the upright photo, of which `picture` may be a smaller copy. `points` are in its pixels. */
  open(picture, size, points = {}) {
    this.size = size;
    this.frame.querySelector("img").src = picture;
    this.frame.style.setProperty("--aspect", size[0] / size[1]);
    this.form.reset();
    const asShares = place => place.map((pixel, axis) => (pixel + 0.5) / size[axis]);
    this.#shares = Object.fromEntries(Object.entries(points).map(([name, place]) => [name, asShares(place)]));
    this.#moveCross(...(this.#shares[this.form.elements.point.value] ?? [0.5, 0.5]));
    this.#draw();
  }

  /** In the photo's pixels, whose centres have whole coordinates. */
  get points() {
    const inPixels = shares => shares.map((share, axis) => share * this.size[axis] - 0.5);
    return Object.fromEntries(Object.entries(this.#shares).map(([name, shares]) => [name, inPixels(shares)]));
  }

  #follow({ clientX, clientY }) {
    const box = this.frame.getBoundingClientRect();
    this.#moveCross((clientX - box.left) / box.width, (clientY - box.top) / box.height);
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

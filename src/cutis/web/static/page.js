// What the pages share: stages, one piece of work at a time, and messages.

import { Picker } from "./picker.js";
import { embedReport, offerDownloads, resultFiles } from "./report.js";
import { Problem } from "./request.js";

export class Page {
  #work;

  constructor(name) {
    this.name = name;
    this.root = document.getElementById(`page-${name}`);
    this.form = this.stage = this.find("[data-stage=setup]");
    this.pickers = Object.fromEntries(this.findAll(".picker").map(root => [root.dataset.name, new Picker(root)]));
    for (const button of this.findAll(".back")) button.addEventListener("click", () => this.show("setup"));
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  findAll(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  /** Calls `start` on the form's button and, with `eager`, as soon as a photo is chosen. */
  onStart(start, { eager = false } = {}) {
    this.form.addEventListener("submit", event => {
      event.preventDefault();
      start();
    });
    this.form.addEventListener("picked", ({ detail: file }) => (eager && file ? this.form.requestSubmit() : this.stop()));
  }

  /** The form's fields and photos. Those of `needed` must have been chosen. */
  fields(...needed) {
    if (needed.some(name => !this.pickers[name].file)) {
      throw new Problem({ reason: needed.length > 1 ? "choose both photos first" : "choose a photo first" });
    }
    const photos = Object.entries(this.pickers).map(([name, picker]) => [name, picker.file]);
    return Object.fromEntries([...new FormData(this.form), ...photos]);
  }

  show(stage) {
    this.stop();
    this.stage = this.find(`[data-stage=${stage}]`);
    for (const each of this.findAll("[data-stage]")) each.hidden = each !== this.stage;
    if (!this.root.hidden) this.focus();
  }

  focus() {
    this.stage.querySelector('[tabindex="-1"]').focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** Cancels the running task, so that its response is not mistaken for a later task's. */
  stop() {
    this.#work?.abort();
    for (const each of this.findAll(".working")) each.textContent = "";
    for (const each of this.findAll(".problem")) each.hidden = true;
  }

  /** Runs `task(signal)` while showing `message`, and shows any error. */
  async work(message, task) {
    this.stop();
    const { signal } = (this.#work = new AbortController());
    const status = this.stage.querySelector(".working");
    status.textContent = message;
    status.scrollIntoView({ block: "nearest" });
    try {
      await task(signal);
    } catch (error) {
      if (!signal.aborted) this.complain(error);
    } finally {
      if (!signal.aborted) status.textContent = "";
    }
  }

  complain(problem, title) {
    const box = this.stage.querySelector(".problem");
    const reason = this.inOwnWords(problem.message);
    const refused = problem.status === "refused" && `${problem.photo ?? "The photo"} cannot be used`;
    box.querySelector("b").textContent = title ?? (refused || "That did not work");
    box.querySelector("p").textContent = reason[0].toUpperCase() + reason.slice(1) + (/[.?]$/.test(reason) ? "" : ".");
    box.hidden = false;
    box.focus();
  }

  /** Replaces command-line option names in the library's messages with this page's labels. */
  inOwnWords(text) {
    return text.replace(/--([a-z-]+)/g, (option, name) => {
      const title = this.form.elements[name.replaceAll("-", "_")]?.closest("label").querySelector("b");
      return title ? `“${title.textContent}”` : option;
    });
  }

  showReport(html, files, stem) {
    embedReport(this.find(".report"), html, text => this.inOwnWords(text));
    offerDownloads(this.find("[data-stage=result] .downloads"), files, stem);
    this.show("result");
  }

  showResult(answer, photo) {
    this.showReport(answer.report, resultFiles(answer), photo.name);
  }
}

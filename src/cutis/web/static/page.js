// What the pages share: stages, one piece of work at a time, and messages.

import { PhotoOptions } from "./options.js";
import { Picker } from "./picker.js";
import { embedReport, offerDownloads, resultFiles } from "./report.js";
import { Problem } from "./request.js";
import { list, quoted, sentence, someNames } from "./words.js";

export class Page {
  #work;
  #options;
  #reached = new Set(["setup"]); // The stages that have something to show, so that the history may return to them.
  #pickNotes = []; // What the user should know about the last choice of photos.
  #optionsUsed = [];

  constructor(name) {
    this.name = name;
    this.root = document.getElementById(`page-${name}`);
    this.form = this.stage = this.find("[data-stage=setup]");
    this.pickers = {};
    for (const root of this.findAll(".picker")) {
      const { name } = root.dataset;
      this.pickers[name] = new Picker(root, name === "after" ? this.pickers.photo : null);
    }
    this.#options = new PhotoOptions(this.form);
    this.form.addEventListener("replaced", ({ target }) => this.#release(target));
    this.form.addEventListener("offered", ({ target, detail: files }) => this.#place(files, target));
    for (const button of this.findAll(".back")) button.addEventListener("click", () => this.show("setup"));
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  findAll(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  /** Calls `start` on the form's button and, with `eager`, as soon as the form's only photo is chosen. */
  onStart(start, { eager = false } = {}) {
    this.form.addEventListener("submit", event => {
      event.preventDefault();
      start();
    });
    this.form.addEventListener("picked", ({ detail: file }) => {
      if (eager && file && this.#pickersInUse().length === 1) this.form.requestSubmit();
      else this.stop();
    });
  }

  /** Calls `act` whenever `stage` gives way to another, by a button or by the browser's history. */
  onLeave(stage, act) {
    this.find(`[data-stage=${stage}]`).addEventListener("left", act);
  }

  #pickersInUse() {
    return Object.values(this.pickers).filter(picker => !picker.root.hidden);
  }

  /** Gives files to the picker that they were offered to and those after it, and names any that are left over. */
  #place(files, root) {
    const pickers = this.#pickersInUse();
    const places = pickers.slice(pickers.findIndex(picker => picker.root === root)).slice(0, files.length);
    this.#pickNotes = [];
    places.forEach((picker, at) => picker.set(files[at]));
    const [taken, left] = [files.slice(0, places.length), files.slice(places.length)].map(some => some.map(file => file?.name));
    if (left.length) {
      const note = `Only ${someNames(taken)} ${taken.length > 1 ? "are" : "is"} measured, and not ${someNames(left)}.`;
      this.#pickNotes.unshift([note, pickers.length === 1 && this.form.dataset.several].filter(Boolean).join(" "));
    }
    this.tell(this.#pickNotes);
  }

  /** Drops what belonged to a photo that has been replaced. A result names its photo, so it may stay. */
  #release(picker) {
    for (const stage of this.#reached) if (!["setup", "result"].includes(stage)) this.discard(stage);
    const cleared = this.#options.release(picker);
    if (cleared.length) this.#pickNotes.push(`Cleared with the earlier photo: ${list(cleared.map(quoted))}.`);
  }

  /** Takes over the photo and the options of another page's form. */
  adopt(fields) {
    this.#options.fill(fields);
    this.#place([fields.photo], this.pickers.photo.root);
  }

  /** The form's fields and photos. Those of `needed` must have been chosen. */
  fields(...needed) {
    if (needed.some(name => !this.pickers[name].file)) {
      throw new Problem({ reason: needed.length > 1 ? "choose both photos first" : "choose a photo first" });
    }
    this.#optionsUsed = this.#options.use();
    const photos = this.#pickersInUse().map(({ root, file }) => [root.dataset.name, file]);
    return Object.fromEntries([...new FormData(this.form), ...photos]);
  }

  /** Moves to a stage, and adds it to the browser's history. */
  show(stage) {
    this.#reached.add(stage);
    this.#display(stage);
    this.tell(stage === "setup" ? [] : this.#notes());
    if (this.root.hidden) return;
    if (history.state?.stage !== this.#entry) history.pushState({ stage: this.#entry }, "");
    this.focus();
  }

  /** Shows the stage that the history has arrived at. An entry that a link has just made takes the present one. */
  restore() {
    const wanted = history.state?.stage;
    if (this.#reached.has(wanted) && wanted !== this.#entry) this.#display(wanted);
    history.replaceState({ stage: this.#entry }, "");
  }

  /** Keeps the history from returning to a stage whose content is gone. */
  discard(stage) {
    this.#reached.delete(stage);
  }

  /** The present stage's name in the history. One with `data-entry`, such as a progress bar, stands in for another. */
  get #entry() {
    return this.stage.dataset.entry ?? this.stage.dataset.stage;
  }

  #display(stage) {
    const left = this.stage;
    this.stop();
    this.stage = this.find(`[data-stage=${stage}]`);
    for (const each of this.findAll("[data-stage]")) each.hidden = each !== this.stage;
    if (left !== this.stage) left.dispatchEvent(new Event("left"));
  }

  /** What a result should say of its photos and options. An option that `result` denies was not applied. */
  #notes(result = {}) {
    const applied = this.#optionsUsed.filter(([name]) => result[name] !== false).map(([, words]) => words);
    return [...this.#pickNotes, ...(applied.length ? [`Options used: ${applied.join(", ")}.`] : [])];
  }

  /** Shows sentences that are no error in the present stage. */
  tell(notes) {
    this.stage.querySelector(".notice")?.replaceChildren(...notes.map(text => Object.assign(document.createElement("p"), { textContent: text })));
  }

  focus() {
    this.stage.querySelector('[tabindex="-1"]:not(.problem)').focus({ preventScroll: true });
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
    const refused = problem.status === "refused" && `${problem.photo ?? "The photo"} cannot be used`;
    box.querySelector("b").textContent = title ?? (refused || "That did not work");
    box.querySelector("p").textContent = sentence(this.inOwnWords(problem.message));
    box.hidden = false;
    box.focus();
  }

  /** Replaces command-line option names in the library's messages with this page's labels. */
  inOwnWords(text) {
    return text.replace(/--([a-z-]+)/g, (option, name) => {
      const title = this.form.elements[name.replaceAll("-", "_")]?.closest("label").querySelector("b");
      return title ? quoted(title.textContent) : option;
    });
  }

  showReport(html, files, stem, sources) {
    embedReport(this.find(".report"), html, text => this.inOwnWords(text));
    offerDownloads(this.find("[data-stage=result] .downloads"), files, stem, sources);
    this.show("result");
  }

  showResult(answer, photo) {
    this.showReport(answer.report, resultFiles(answer), photo.name, answer.sources);
    this.tell([...(answer.notes ?? []), ...this.#notes(answer.result)]);
  }
}

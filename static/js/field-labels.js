// Labelling in the field viewer: a stage goes to the selected cell, or to each cell clicked next.

import { Steps } from "./steps.js";

const byId = (id) => document.getElementById(id);

export class FieldLabels {
  #buttons = [...document.querySelectorAll("[data-stage]")];
  #brush = null; // the stage that a click gives
  #steps;
  #news = null; // what to say once it is saved

  /** `settled` is called when nothing is left to save. */
  constructor(viewer, { say, complain, settled, rest }) {
    Object.assign(this, { viewer, say, complain, settled, rest });
    this.#steps = new Steps(byId("field").dataset, "field", {
      changed: () => this.#report(),
      refused: (error) => {
        this.#news = null;
        complain(`A label was not saved. ${error.message}`, { lasting: true });
      },
    });
    for (const button of this.#buttons) {
      button.addEventListener("click", () => this.#choose(button.dataset.stage));
    }
    byId("undo")?.addEventListener("click", () => this.#undo());
  }

  get busy() {
    return this.#steps.unsaved > 0;
  }

  /** Takes this person's own answers, as the server has them. */
  know(answers) {
    this.#steps.answers = new Map(answers.map(({ cell, stage }) => [cell, stage]));
  }

  tap(point) {
    const cell = this.viewer.cellAt(point);
    if (this.#brush === null) this.select(cell);
    else if (cell) this.#label(cell, this.#brush);
  }

  select(cell) {
    this.#arm(null);
    this.viewer.select(cell?.id);
    const next = this.#buttons.length ? " Choose its stage." : "";
    this.say(cell ? `${this.viewer.titleOf(cell)}.${next}` : undefined);
  }

  #choose(stage) {
    const cell = this.viewer.selected;
    if (cell) return this.#label(cell, stage);
    const brush = stage === this.#brush ? null : stage;
    this.rest();
    this.#arm(brush);
    return this.say(brush === null ? undefined : `Click cells to label them “${brush}”. Esc stops.`);
  }

  #arm(stage) {
    this.#brush = stage;
    for (const button of this.#buttons) button.ariaPressed = button.dataset.stage === stage;
    this.viewer.map.getContainer().classList.toggle("labelling", stage !== null);
  }

  #label(cell, stage) {
    const { id, number } = cell;
    const old = { stage: cell.stage, source: cell.source, confidence: cell.confidence };
    this.viewer.update(id, { stage, source: "human", confidence: null });
    this.#steps.label([id], stage, { number, old });
    this.#report(`Cell ${number} is labelled “${stage}”.`);
  }

  #undo() {
    const { cells, number, old } = this.#steps.undo();
    this.viewer.update(cells[0], old);
    this.#report(`The label of cell ${number} is taken back.`);
  }

  #report(news = this.#news) {
    const { done, offline, unsaved } = this.#steps;
    if (byId("undo")) byId("undo").disabled = !done.length;
    byId("offline").hidden = !offline;
    byId("unsaved-count").textContent = unsaved;
    this.#news = unsaved ? news : null;
    if (unsaved) return;
    if (news) this.say(news);
    this.settled();
  }
}

// Labelling in the field viewer: a stage goes to the selected cell, or to each cell clicked next.

import { post } from "./api.js";

const byId = (id) => document.getElementById(id);

export class FieldLabels {
  #buttons = [...document.querySelectorAll("[data-stage]")];
  #brush = null; // the stage that a click gives
  #history = [];
  #saving = Promise.resolve();
  #unsaved = 0;

  /** `settled` is called when nothing is left to save. */
  constructor(viewer, api, { say, complain, settled, rest }) {
    Object.assign(this, { viewer, api, say, complain, settled, rest });
    for (const button of this.#buttons) {
      button.addEventListener("click", () => this.#choose(button.dataset.stage));
    }
    byId("undo")?.addEventListener("click", () => this.#inTurn(() => this.#undo()));
    addEventListener("beforeunload", (event) => this.busy && event.preventDefault());
  }

  get busy() {
    return this.#unsaved > 0;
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
    this.#inTurn(async () => {
      const { changed, before } = await this.#save([{ cell: id, stage }]).catch((error) => {
        this.viewer.update(id, old);
        throw error;
      });
      if (changed) this.#history.push({ id, number, before });
      this.say(`Cell ${number} is labelled “${stage}”.`);
    });
  }

  async #undo() {
    if (!this.#history.length) return;
    const { id, number, before } = this.#history.pop();
    const request = before.length
      ? this.#save(before, "undo")
      : post(`${this.api}/labels/clear`, { cells: [id] });
    await request.catch((error) => {
      if (!error.final) this.#history.push({ id, number, before });
      throw error;
    });
    this.say(`The label of cell ${number} is taken back.`);
  }

  #save(labels, where = "field") {
    return post(`${this.api}/labels`, { labels, where });
  }

  /** One request at a time, or an undo might overtake its label. */
  #inTurn(step) {
    this.#unsaved++;
    byId("undo").disabled = false;
    this.#saving = this.#saving
      .then(step)
      .catch((error) => this.complain(`That was not saved. ${error.message}`, { lasting: true }))
      .then(() => {
        if (--this.#unsaved) return;
        byId("undo").disabled = !this.#history.length;
        this.settled();
      });
  }
}

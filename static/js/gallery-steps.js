// Relabelling in steps that can be undone. Each shows at once, and is saved in its turn.

import { post } from "./api.js";

export class Steps {
  /** Each is `{cells, stage}`, and once it is saved has `before`: this person's earlier answers. */
  done = [];
  undone = [];
  unsaved = 0;
  #turn = Promise.resolve();

  /** `changed(problem)` is called whenever the server has answered. */
  constructor(api, changed) {
    Object.assign(this, { api, changed });
  }

  stageOf(cell) {
    return this.done.findLast(({ cells }) => cells.includes(cell))?.stage;
  }

  label(cells, stage) {
    this.undone = [];
    this.#apply({ cells, stage });
  }

  redo() {
    const step = this.undone.pop();
    if (step) this.#apply(step);
    return step;
  }

  undo() {
    const step = this.done.pop();
    if (!step) return null;
    this.undone.push(step);
    this.#send(() => this.#takeBack(step), step, this.undone, this.done);
    return step;
  }

  #apply(step) {
    this.done.push(step);
    const labels = step.cells.map((cell) => ({ cell, stage: step.stage }));
    const save = async () => {
      const { before } = await this.#save(labels);
      step.before ??= before;
    };
    this.#send(save, step, this.done, this.undone);
  }

  async #takeBack({ cells, before }) {
    if (!before) return; // it was never saved
    const fresh = cells.filter((id) => !before.some(({ cell }) => cell === id));
    if (before.length) await this.#save(before, "undo");
    if (fresh.length) await post(`${this.api}/labels/clear`, { cells: fresh });
  }

  #save(labels, where = "gallery") {
    return post(`${this.api}/labels`, { labels, where });
  }

  /** A step that fails goes back to the other list, from where it can be tried again. */
  #send(request, step, list, other) {
    this.unsaved += 1;
    this.#turn = this.#turn.then(async () => {
      const problem = await request().catch((error) => error);
      if (problem && list.includes(step)) other.push(...list.splice(list.indexOf(step), 1));
      this.unsaved -= 1;
      this.changed(problem && { message: problem.message, undoing: list !== this.done });
    });
  }
}

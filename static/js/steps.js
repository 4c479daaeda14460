// Labelling outside the queue, in steps that can be undone. Each goes into the outbox at once.

import { Outbox } from "./outbox.js";

export class Steps {
  /** Each is `{cells, stage, before}`, where `before` is this person's earlier answers. */
  done = [];
  undone = [];
  /** This person's own stage, by cell. With it, an undo need not wait for the server. */
  answers = new Map();
  /** Whether the server could not be reached at the last attempt. */
  offline = false;
  #outbox;

  /** `changed()` follows each attempt to save, and `refused(error)` one that never will. */
  constructor(project, where, { changed, refused }) {
    this.where = where;
    this.#outbox = new Outbox(project, {
      changed: (error) => {
        this.offline = Boolean(error);
        changed();
      },
      refused: (_, error) => refused(error),
    });
    this.#outbox.flush();
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  get unsaved() {
    return this.#outbox.waiting.length;
  }

  stageOf(cell) {
    return this.done.findLast(({ cells }) => cells.includes(cell))?.stage;
  }

  /** `more` is kept with the step. */
  label(cells, stage, more = {}) {
    this.undone = [];
    this.#apply({ cells, stage, ...more });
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
    const fresh = step.cells.filter((id) => !step.before.some(({ cell }) => cell === id));
    if (step.before.length) this.#save(step.before, "undo");
    if (fresh.length) this.#outbox.add("/labels/clear", { cells: fresh });
    for (const cell of fresh) this.answers.delete(cell);
    return step;
  }

  #apply(step) {
    const answered = step.cells.filter((cell) => this.answers.has(cell));
    step.before = answered.map((cell) => ({ cell, stage: this.answers.get(cell) }));
    this.done.push(step);
    const labels = step.cells.map((cell) => ({ cell, stage: step.stage }));
    this.#save(labels, this.where, (reply) => {
      if (!reply) this.done = this.done.filter((other) => other !== step);
      else if (reply.changed) step.before = reply.before; // another tab may have labelled them
    });
  }

  #save(labels, where, answered) {
    for (const { cell, stage } of labels) this.answers.set(cell, stage);
    this.#outbox.add("/labels", { labels, where }, answered);
  }
}

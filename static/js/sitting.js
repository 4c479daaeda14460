// One sitting at the desk: its batches, the selection and what can be undone. No DOM, no network.
//
// A cell's `answer` is a stage's name, null for "can't tell", or undefined while it has none.

export const isOpen = (cell) => cell.answer === undefined;

export class Sitting {
  /** The batch on the screen, then those that follow it. */
  batches = [];
  /** Whether a batch stays after its last answer. */
  lingers = false;
  cursor = 0;
  /** The indexes that the next answer is for. */
  selected = [0];
  /** Where a range starts. */
  anchor = 0;
  #done = [];
  #undone = [];
  #labelled = new Set();

  get batch() {
    return this.batches[0] ?? [];
  }

  get cell() {
    return this.batch[this.cursor];
  }

  get chosen() {
    return this.batch.filter((_, index) => this.selected.includes(index));
  }

  /** How many cells on hand still wait for an answer. */
  get stock() {
    return this.batches.flat().filter(isOpen).length;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  get labelled() {
    return this.#labelled.size;
  }

  /** A lease that lapsed during a long break can bring a cell that is already on hand. */
  receive(cells) {
    const held = new Set(this.batches.flat().map((cell) => cell.id));
    const fresh = cells.filter((cell) => !held.has(cell.id));
    if (fresh.length) this.batches.push(fresh);
    return fresh;
  }

  point(index) {
    if (!this.batch[index]) return;
    this.cursor = this.anchor = index;
    this.selected = [index];
  }

  /** Selects from the anchor to `index`: in reading order, or those that `within` picks. */
  extend(index, within = (other) => (other - this.anchor) * (other - index) <= 0) {
    if (!this.batch[index]) return;
    this.cursor = index;
    this.selected = [...this.batch.keys()].filter(within);
  }

  toggle(index) {
    const others = this.selected.filter((other) => other !== index);
    if (!others.length) return;
    this.selected = others.length < this.selected.length ? others : [...others, index];
    this.cursor = this.anchor = this.selected.at(-1);
  }

  /** Gives each cell `stageOf(cell)`, as one step, and moves on. Returns the step. */
  answer(cells, stageOf) {
    const [before, after] = [cells.map((cell) => cell.answer), cells.map(stageOf)];
    this.#undone = [];
    return this.#apply({ batch: this.batch, cursor: this.cursor, cells, before, after });
  }

  /** Takes back the last step, also from an earlier batch, and returns it. */
  undo() {
    const step = this.#done.pop();
    this.#undone.push(step);
    if (step.batch !== this.batch) this.batches.unshift(step.batch);
    this.#set(step.cells, step.before);
    this.point(step.cursor);
    return step;
  }

  redo() {
    return this.#apply(this.#undone.pop());
  }

  /** For answers that the server would not take. */
  reopen(ids) {
    const answered = this.#done.flatMap((step) => step.cells);
    const refused = answered.filter((cell) => ids.includes(cell.id));
    this.#set(refused, []);
  }

  #apply(step) {
    this.#done.push(step);
    this.#set(step.cells, step.after);
    step.finished = !step.batch.some(isOpen);
    const leaves = step.finished && !this.lingers;
    if (leaves) this.batches.shift();
    this.#advance(leaves ? 0 : step.cursor);
    return step;
  }

  #set(cells, answers) {
    for (const [index, cell] of cells.entries()) {
      cell.answer = answers[index];
      this.#labelled[cell.answer ? "add" : "delete"](cell.id);
    }
  }

  #advance(from) {
    const open = [...this.batch.keys()].filter((index) => isOpen(this.batch[index]));
    this.cursor = this.anchor = open.find((index) => index >= from) ?? open[0] ?? from;
    this.selected = [this.cursor];
  }
}

// One sitting at the queue: its batches, the cursor and what can be undone. No DOM, no network.
//
// A cell's `answer` is a stage's name, null for "can't tell", or undefined while it has none.

export const isOpen = (cell) => cell.answer === undefined;

export class Sitting {
  /** The batch on the screen, then those that follow it. */
  batches = [];
  cursor = 0;
  #history = [];

  get batch() {
    return this.batches[0] ?? [];
  }

  get cell() {
    return this.batch[this.cursor];
  }

  /** How many cells on hand still wait for an answer. */
  get stock() {
    return this.batches.flat().filter(isOpen).length;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get labelled() {
    const cells = new Set(this.#history.map((step) => step.cell));
    return [...cells].filter((cell) => cell.answer).length;
  }

  /** A lease that lapsed during a long break can bring a cell that is already on hand. */
  receive(cells) {
    const held = new Set(this.batches.flat().map((cell) => cell.id));
    const fresh = cells.filter((cell) => !held.has(cell.id));
    if (fresh.length) this.batches.push(fresh);
    return fresh;
  }

  move(step) {
    if (this.batch[this.cursor + step]) this.cursor += step;
  }

  /** Answers for the cell under the cursor and moves on. True if that ends the batch. */
  answer(stage) {
    const { batch, cell } = this;
    this.#history.push({ batch, cell, before: cell.answer });
    cell.answer = stage;
    const finished = !batch.some(isOpen);
    if (finished) this.batches.shift();
    this.#advance(finished ? 0 : this.cursor);
    return finished;
  }

  /** Takes back the last answer, also from an earlier batch, and returns its cell. */
  undo() {
    const { batch, cell, before } = this.#history.pop();
    if (batch !== this.batch) this.batches.unshift(batch);
    cell.answer = before;
    this.cursor = batch.indexOf(cell);
    return cell;
  }

  #advance(from) {
    const ahead = this.batch.findIndex((cell, index) => index >= from && isOpen(cell));
    this.cursor = ahead >= 0 ? ahead : Math.max(0, this.batch.findIndex(isOpen));
  }
}

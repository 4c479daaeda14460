// Which tiles of the gallery are selected, by index.

export class Selection {
  chosen = new Set();
  anchor = 0;
  cursor = 0;
  #begun = false;

  constructor(size) {
    this.indices = [...Array(size).keys()];
  }

  point(index) {
    this.anchor = index;
    this.extend(index);
  }

  extend(index, within = (other) => (other - this.anchor) * (other - index) <= 0) {
    this.chosen = new Set(this.indices.filter(within));
    this.#reach(index);
  }

  toggle(index) {
    if (!this.chosen.delete(index)) this.chosen.add(index);
    this.anchor = index;
    this.#reach(index);
  }

  /** `how` is "point", "extend", or "pass", which leaves the selection as it is. */
  move(steps, how) {
    const index = this.cursor + (this.#begun || how !== "point" ? steps : 0);
    if (index in this.indices) how === "pass" ? this.#reach(index) : this[how](index);
  }

  set(indices) {
    this.chosen = new Set(indices);
  }

  #reach(index) {
    this.cursor = index;
    this.#begun = true;
  }
}

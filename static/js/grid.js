// Draws a batch of cells as a grid of crops.

import { isOpen } from "./sitting.js";

const RELOAD_MS = 2000;

export class Grid {
  outlines = true;
  /** Gives an unanswered cell's `name` and `aside`, the `stage` that colours it, and a `hint`. */
  describe;
  #batch = null;
  #tiles = new WeakMap(); // by cell

  /** `colours` maps a stage's name to its colour. */
  constructor(list, template, api, colours) {
    Object.assign(this, { list, template, api, colours });
  }

  get columns() {
    return getComputedStyle(this.list).gridTemplateColumns.split(" ").length;
  }

  indexOf(element) {
    return [...this.list.children].indexOf(element.closest(".cell"));
  }

  /** Makes the cells' tiles ahead of time, so that their crops are loaded when they are shown. */
  prepare(cells) {
    for (const cell of cells) this.#tiles.set(cell, this.#tile(cell));
  }

  draw(batch, cursor) {
    const tiles = batch.map((cell) => this.#tiles.get(cell));
    if (batch !== this.#batch) this.list.replaceChildren(...tiles);
    this.#batch = batch;
    batch.forEach((cell, index) => this.#paint(tiles[index], cell, index === cursor));
  }

  #crop(cell) {
    return `${this.api}/cells/${cell.id}/crop.png${this.outlines ? "" : "?outline=false"}`;
  }

  #tile(cell) {
    const tile = document.importNode(this.template.content.firstElementChild, true);
    tile.id = `cell-${cell.id}`;
    const { stage, hint } = this.describe(cell);
    tile.style.setProperty("--suggested", this.colours.get(stage) ?? "");
    tile.querySelector(".hint").textContent = hint ?? "";
    const picture = tile.querySelector("img");
    const load = () => (picture.src = this.#crop(cell));
    picture.addEventListener("error", () => isOpen(cell) && setTimeout(load, RELOAD_MS));
    load();
    return tile;
  }

  #paint(tile, cell, current) {
    const picture = tile.querySelector("img");
    if (picture.getAttribute("src") !== this.#crop(cell)) picture.src = this.#crop(cell);
    const colour = isOpen(cell) ? "" : (this.colours.get(cell.answer) ?? "var(--edge)");
    tile.style.setProperty("--stage", colour);
    tile.classList.toggle("answered", !isOpen(cell));
    const { name, aside } = isOpen(cell) ? this.describe(cell) : answered(cell);
    tile.querySelector(".name").textContent = name;
    tile.querySelector(".aside").textContent = aside;
    tile.ariaSelected = current;
    if (current) this.list.setAttribute("aria-activedescendant", tile.id);
  }
}

function answered({ answer }) {
  return answer === null ? { name: "can’t tell", aside: "" } : { name: answer, aside: "✓" };
}

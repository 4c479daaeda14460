// Draws a batch of cells as a grid of crops. Neighbours of one group share a band of colour.

import { cropOf, isInView } from "./crops.js";
import { isOpen } from "./sitting.js";

export class Grid {
  /** Gives an unanswered cell's `name`, `aside` and `hint`, and the `stage` that colours it. */
  describe;
  #batch = null;
  #tiles = new WeakMap(); // by cell

  /** `colours` maps a stage's name to its colour. */
  constructor(list, template, colours) {
    Object.assign(this, { list, template, colours });
  }

  get columns() {
    return getComputedStyle(this.list).gridTemplateColumns.split(" ").length;
  }

  indexOf(element) {
    return [...this.list.children].indexOf(element.closest(".cell"));
  }

  shows(cell) {
    return isInView(this.#tiles.get(cell).querySelector("img"), this.list);
  }

  /** Makes a batch's tiles ahead of time, so that their crops are loaded when they are shown. */
  prepare(batch) {
    const names = batch.map((cell) => this.describe(cell).name);
    for (const [index, cell] of batch.entries()) {
      const tile = this.#tile(cell);
      tile.classList.toggle("first", names[index] !== names[index - 1]);
      tile.classList.toggle("last", names[index] !== names[index + 1]);
      this.#tiles.set(cell, tile);
    }
  }

  /** After the look has changed. */
  refresh(cells) {
    for (const cell of cells) this.#tiles.get(cell).querySelector("img").refresh();
  }

  draw({ batch, cursor, selected }) {
    const tiles = batch.map((cell) => this.#tiles.get(cell));
    if (batch !== this.#batch) {
      this.refresh(batch);
      this.list.replaceChildren(...tiles);
    }
    this.#batch = batch;
    for (const [index, tile] of tiles.entries()) {
      this.#paint(tile, batch[index]);
      tile.ariaSelected = selected.includes(index);
    }
    if (tiles[cursor]) this.list.setAttribute("aria-activedescendant", tiles[cursor].id);
  }

  #tile(cell) {
    const tile = document.importNode(this.template.content.firstElementChild, true);
    tile.id = `cell-${cell.id}`;
    const { stage, hint } = this.describe(cell);
    tile.style.setProperty("--suggested", this.colours.get(stage) ?? "");
    tile.querySelector(".hint").textContent = hint ?? "";
    tile.querySelector(".origin").textContent = originOf(cell);
    tile.querySelector(".picture").prepend(cropOf(cell.id));
    return tile;
  }

  #paint(tile, cell) {
    const colour = isOpen(cell) ? "" : (this.colours.get(cell.answer) ?? "var(--edge)");
    tile.style.setProperty("--stage", colour);
    tile.classList.toggle("answered", !isOpen(cell));
    const { name, aside } = isOpen(cell) ? this.describe(cell) : answered(cell);
    write(tile.querySelector(".name"), name);
    write(tile.querySelector(".aside"), aside);
    tile.querySelector(".noted").hidden = !cell.note;
  }
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function originOf({ well, treatment, image }) {
  return [well, treatment].filter(Boolean).join("\n") || (image ?? "");
}

function answered({ answer }) {
  return answer === null ? { name: "can’t tell", aside: "" } : { name: answer, aside: "✓" };
}

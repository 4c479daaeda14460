// Draws a batch of cells as a grid of crops.

import { isOpen } from "./sitting.js";

export class Grid {
  outlines = true;
  #batch = null;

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

  preload(cells) {
    for (const cell of cells) new Image().src = this.#crop(cell);
  }

  draw(batch, cursor) {
    if (batch !== this.#batch) this.list.replaceChildren(...batch.map((cell) => this.#tile(cell)));
    this.#batch = batch;
    batch.forEach((cell, index) => this.#paint(this.list.children[index], cell, index === cursor));
  }

  #crop(cell) {
    return `${this.api}/cells/${cell.id}/crop.png${this.outlines ? "" : "?outline=false"}`;
  }

  #tile(cell) {
    const tile = this.template.content.firstElementChild.cloneNode(true);
    tile.id = `cell-${cell.id}`;
    tile.style.setProperty("--suggested", this.colours.get(cell.suggestion) ?? "");
    return tile;
  }

  #paint(tile, cell, current) {
    const picture = tile.querySelector("img");
    if (picture.getAttribute("src") !== this.#crop(cell)) picture.src = this.#crop(cell);
    const colour = isOpen(cell) ? "" : (this.colours.get(cell.answer) ?? "var(--edge)");
    tile.style.setProperty("--stage", colour);
    tile.classList.toggle("answered", !isOpen(cell));
    [tile.querySelector(".name").textContent, tile.querySelector(".aside").textContent] =
      caption(cell);
    tile.ariaSelected = current;
    if (current) this.list.setAttribute("aria-activedescendant", tile.id);
  }
}

function caption(cell) {
  if (!isOpen(cell)) return cell.answer === null ? ["can’t tell", ""] : [cell.answer, "✓"];
  if (cell.suggestion === null) return ["", ""];
  return [`${cell.suggestion}?`, `${Math.floor(cell.confidence * 100)}%`];
}

// One large cell, with labelled examples of each stage beside it.

import { get } from "./api.js";
import { cropOf, isInView } from "./crops.js";

const AHEAD = 3; // large pictures that are loaded before their turn

export class Closeup {
  #pictures = new Map(); // by cell id
  #examples = [];
  #batch = null;

  constructor(element, api) {
    Object.assign(this, { element, api, frame: element.querySelector("#large") });
  }

  shows(cell) {
    return this.#pictures.has(cell.id) && isInView(this.#pictures.get(cell.id), this.element);
  }

  /** Each cell has an image element of its own, so that none is shown under another's name. */
  draw({ batch, batches, cursor, cell }, tile) {
    const coming = batches.flat().slice(cursor, cursor + 1 + AHEAD);
    const picture = ({ id }) => this.#pictures.get(id) ?? cropOf(id, { large: true });
    this.#pictures = new Map(coming.map((next) => [next.id, picture(next)]));
    const large = this.#pictures.get(cell.id);
    large.refresh();
    large.style.backgroundImage = `url("${tile.querySelector("img").src}")`; // until it has loaded
    const parts = tile.querySelectorAll(".caption, .hint, .origin, .noted");
    const [caption, ...marks] = [...parts].map((part) => part.cloneNode(true));
    const slide = Object.assign(document.createElement("div"), { className: "picture" });
    slide.append(large, ...marks);
    this.frame.replaceChildren(caption, slide);
    this.frame.style.cssText = tile.style.cssText;
    this.frame.classList.toggle("answered", tile.classList.contains("answered"));
    if (batch !== this.#batch) this.#fetchExamples(batch);
  }

  refresh() {
    for (const picture of [...this.#pictures.values(), ...this.element.querySelectorAll("img")]) {
      picture.refresh();
    }
  }

  /** The same for a whole batch, so that they say nothing about any cell of it. */
  async #fetchExamples(batch) {
    this.#batch = batch;
    this.#drawExamples(); // an undo may have brought back a cell that is among them
    const reply = await get(`${this.api}/examples`).catch(() => null);
    if (reply) this.element.classList.add("fetched");
    this.#examples = reply?.stages ?? this.#examples;
    this.#drawExamples();
  }

  #drawExamples() {
    const inBatch = new Set(this.#batch.map((cell) => cell.id));
    for (const row of this.element.querySelectorAll("[data-examples]")) {
      const stage = row.dataset.examples;
      const listed = this.#examples.find((entry) => entry.stage === stage)?.cells ?? [];
      const ids = listed.filter((id) => !inBatch.has(id));
      if (row.dataset.cells === ids.join()) continue;
      row.dataset.cells = ids.join();
      row.replaceChildren(...ids.map((id) => cropOf(id, { alt: `Labelled ${stage}` })));
    }
  }
}

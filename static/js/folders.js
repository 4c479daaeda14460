// The list of the images that are on no plate, by folder, with a box to tick for each.

import { summary } from "./treatments.js";
import { element } from "./wells.js";
import { counted } from "./wording.js";

export class FolderPicker {
  selected = new Set(); // of images
  #open = new Set();

  constructor(list, onSelect) {
    Object.assign(this, { list, onSelect });
  }

  draw(folders) {
    this.selected = new Set();
    this.list.replaceChildren(...folders.map((folder) => this.#folder(folder)));
  }

  clear() {
    this.selected = new Set();
    this.#mark();
  }

  #folder({ name, images }) {
    const title = `${name || "In no folder"} (${counted(images.length, "image")})`;
    const fold = element("details", {}, element("summary", {}, this.#line(title, images)));
    fold.addEventListener("toggle", () => {
      this.#open[fold.open ? "add" : "delete"](name);
      if (fold.children.length > 1) return; // a folder's images are listed when it is first opened
      for (const image of images) fold.append(this.#line(image.name, [image]));
      this.#mark();
    });
    fold.open = this.#open.has(name);
    return fold;
  }

  #line(title, images) {
    const box = element("input", { type: "checkbox", images });
    box.addEventListener("change", () => {
      for (const image of images) this.selected[box.checked ? "add" : "delete"](image);
      this.#mark();
      this.onSelect();
    });
    const treatment = element("span", { className: "quiet small" }, summary(images));
    return element("label", {}, box, " ", title, treatment);
  }

  #mark() {
    for (const box of this.list.querySelectorAll("input")) {
      const ticked = box.images.filter((image) => this.selected.has(image)).length;
      box.checked = ticked === box.images.length;
      box.indeterminate = ticked > 0 && !box.checked;
    }
  }
}

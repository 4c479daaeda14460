// A picture of a plate, on which wells are selected with the mouse or the keyboard.

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const rowName = (row) => (row > 26 ? "A" : "") + String.fromCharCode(65 + ((row - 1) % 26));
export const wellName = (row, column) => rowName(row) + String(column).padStart(2, "0");
const span = (a, b) => Array.from({ length: Math.abs(a - b) + 1 }, (_, i) => Math.min(a, b) + i);
const within = (value, most) => Math.min(Math.max(value, 1), most);

export class WellPicker {
  selected = new Set();
  #anchor = [1, 1];
  #cursor = [1, 1];
  #kept = []; // selected before the block that is being drawn
  #dragging = false;

  constructor(table, onSelect, onEnter) {
    Object.assign(this, { table, onSelect, onEnter });
    table.addEventListener("pointerdown", (event) => this.#press(event));
    table.addEventListener("pointerover", (event) => this.#drag(event));
    table.addEventListener("keydown", (event) => this.#key(event));
    addEventListener("pointerup", () => (this.#dragging = false));
  }

  /** `picture(name)` gives the element that shows a well. */
  draw(rows, columns, picture) {
    if (rows !== this.rows || columns !== this.columns) this.#reset();
    Object.assign(this, { rows, columns });
    const heading = (textContent) => element("th", { textContent });
    const cell = (name) => element("td", { id: `well-${name}` }, picture(name));
    const line = (row) => span(1, columns).map((column) => cell(wellName(row, column)));
    this.table.replaceChildren(
      element("tr", {}, ...["", ...span(1, columns)].map(heading)),
      ...span(1, rows).map((row) => element("tr", {}, heading(rowName(row)), ...line(row))),
    );
    this.table.classList.toggle("dense", columns > 12);
    this.table.style.setProperty("--type", `${columns > 24 ? 8 : columns > 12 ? 11 : 14}px`);
    this.#mark();
  }

  clear() {
    this.selected = new Set();
    this.#mark();
  }

  #reset() {
    this.selected = new Set();
    this.#anchor = this.#cursor = [1, 1];
  }

  /** A heading stands for its whole row or column. */
  #corners(target) {
    const cell = target.closest("td, th");
    if (!cell) return null;
    const [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
    return { first: [row || 1, column || 1], last: [row || this.rows, column || this.columns] };
  }

  #press(event) {
    const corners = event.button === 0 && this.#corners(event.target);
    if (!corners) return;
    this.#kept = event.ctrlKey || event.metaKey ? [...this.selected] : [];
    if (!event.shiftKey) this.#anchor = corners.first;
    this.#dragging = true;
    this.#select(corners.last);
  }

  #drag(event) {
    const corners = this.#dragging && this.#corners(event.target);
    if (corners) this.#select(corners.last);
  }

  #key(event) {
    if (event.key in STEPS) this.#step(STEPS[event.key], event);
    else if (event.key === " ") this.#toggle(wellName(...this.#cursor));
    else if (event.key === "Enter") this.onEnter();
    else return;
    event.preventDefault();
  }

  #step([down, right], { shiftKey, ctrlKey }) {
    const [row, column] = this.#cursor;
    this.#cursor = [within(row + down, this.rows), within(column + right, this.columns)];
    if (!shiftKey) this.#anchor = this.#cursor;
    if (!shiftKey) this.#kept = ctrlKey ? [...this.selected] : [];
    if (ctrlKey && !shiftKey) this.#mark();
    else this.#select(this.#cursor);
  }

  #toggle(name) {
    if (!this.selected.delete(name)) this.selected.add(name);
    this.#mark();
    this.onSelect();
  }

  #select(cursor) {
    this.#cursor = cursor;
    const [rows, columns] = [0, 1].map((axis) => span(this.#anchor[axis], cursor[axis]));
    const block = rows.flatMap((row) => columns.map((column) => wellName(row, column)));
    this.selected = new Set([...this.#kept, ...block]);
    this.#mark();
    this.onSelect();
  }

  #mark() {
    const cursor = `well-${wellName(...this.#cursor)}`;
    for (const cell of this.table.querySelectorAll("td")) {
      cell.ariaSelected = this.selected.has(cell.id.slice("well-".length));
      cell.classList.toggle("cursor", cell.id === cursor);
    }
    this.table.setAttribute("aria-activedescendant", cursor);
  }
}

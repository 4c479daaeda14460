// A field that pans and zooms, with its cells drawn over it. Points are [x, y] in the image's
// pixels, and whole numbers are the centres of pixels.

const MOST_MARKS = 10_000; // more would be too small to read, and slow to draw
const LARGEST_MARK = 13; // screen pixels, so that a close-up is not hidden by its marks
const MOST_SHADOWS = 1_000; // they set yellow off from a pale smear, but double the drawing
const CLOSE_UP_CELLS = 6; // how many cell widths a close-up shows

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const pathOf = (rings) => rings.map((ring) => `M${ring.join(" ")}Z`).join("");
const pointOf = ({ lat, lng }) => [lng, lat];

function boxOf(rings) {
  const along = (axis) => rings.flatMap((ring) => ring.filter((_, index) => index % 2 === axis));
  const [xs, ys] = [along(0), along(1)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

const SIGNS = { human: "✓", uncertain: "?" };

export class Viewer {
  #bounds;
  #stages;
  #cells = [];
  #cellWidth = 20;
  #picked = [];
  #selected;
  #outlines = svg("g", { class: "outlines" });
  #marks = svg("g", { class: "marks" });
  #frame = svg("path", { class: "selected" });
  #sketch = svg("polyline", { class: "sketch" });

  /** `stages` gives each stage's `mark` and `colour`, by name. */
  constructor(element, width, height, stages) {
    this.#stages = new Map(Object.entries(stages));
    this.#bounds = L.latLngBounds([-0.5, -0.5], [height - 0.5, width - 0.5]);
    this.map = L.map(element, {
      crs: L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) }),
      minZoom: -8,
      zoomSnap: 0,
      zoomAnimation: false,
      wheelPxPerZoomLevel: 90,
      keyboardPanDelta: 20,
      doubleClickZoom: false,
      boxZoom: false,
      inertia: false,
      attributionControl: false,
    });
    this.fit();
    this.map.setMinZoom(this.map.getZoom() - 1).setMaxZoom(Math.max(this.map.getZoom() + 1, 5));
    const frame = { viewBox: `-0.5 -0.5 ${width} ${height}`, preserveAspectRatio: "none" };
    const drawing = svg("svg", frame, this.#outlines, this.#marks, this.#frame, this.#sketch);
    L.svgOverlay(drawing, this.#bounds, { className: "drawing" }).addTo(this.map);
    this.map.on("zoomend", () => this.#sizeMarks());
  }

  fit() {
    this.map.fitBounds(this.#bounds, { animate: false });
  }

  closeUp([x, y]) {
    const reach = (CLOSE_UP_CELLS * this.#cellWidth) / 2;
    const around = L.latLngBounds([y - reach, x - reach], [y + reach, x + reach]);
    this.map.fitBounds(around, { animate: false });
  }

  show(cells) {
    this.#cells = cells.map((cell) => ({ ...cell, box: boxOf(cell.outline) }));
    const widths = this.#cells.map(({ box }) => box[2] - box[0]).sort((a, b) => a - b);
    this.#cellWidth = widths[widths.length >> 1] || this.#cellWidth;
    this.#sizeMarks();
    this.#outlines.replaceChildren();
    this.#marks.replaceChildren();
    for (const cell of this.#cells) this.#draw(cell);
    this.highlight(this.#picked);
    this.select(this.#selected);
  }

  #sizeMarks() {
    const largest = LARGEST_MARK / 2 ** this.map.getZoom();
    this.#marks.setAttribute("font-size", Math.min(this.#cellWidth * 0.4, largest));
  }

  #draw(cell) {
    cell.path = svg("path", { "data-cell": cell.id, d: pathOf(cell.outline) }, svg("title", {}));
    if (cell.nucleus.length) {
      this.#outlines.append(svg("path", { class: "nucleus", d: pathOf(cell.nucleus) }));
    }
    if (this.#cells.length <= MOST_SHADOWS) {
      this.#outlines.prepend(svg("path", { class: "shadow", d: pathOf(cell.outline) }));
    }
    this.#outlines.append(cell.path);
    if (this.#cells.length <= MOST_MARKS) {
      cell.mark = this.#marks.appendChild(svg("text", { x: cell.x, y: cell.y }));
    }
    this.#paint(cell);
  }

  /** The colour tells the stage, and so does the mark. The kind of line tells the source. */
  #paint(cell) {
    const stage = this.#stages.get(cell.stage);
    cell.path.setAttribute("class", `cell ${cell.source}${cell.on_border ? " border" : ""}`);
    cell.path.firstChild.textContent = this.titleOf(cell);
    if (cell.mark) cell.mark.textContent = stage ? stage.mark + (SIGNS[cell.source] ?? "") : "";
    for (const part of [cell.path, cell.mark]) part?.style.setProperty("--stage", stage?.colour ?? "");
  }

  titleOf({ number, stage, source, confidence, on_border }) {
    const by = source === "human" ? "labelled by a person" : `${Math.floor(100 * confidence)}% sure`;
    const unknown = source === "hidden" ? "hidden, as it waits in your queue" : "no stage yet";
    const facts = [stage ? `${stage}, ${by}` : unknown, on_border && "on the border"];
    return `Cell ${number}: ${facts.filter(Boolean).join(", ")}`;
  }

  cell(id) {
    return this.#cells.find((cell) => cell.id === id);
  }

  update(id, changes) {
    const cell = this.cell(id);
    if (cell) this.#paint(Object.assign(cell, changes));
  }

  get selected() {
    return this.cell(this.#selected);
  }

  select(id) {
    this.#selected = id;
    const [left, top, right, bottom] = this.selected?.box ?? [];
    const gap = this.#cellWidth / 8;
    const frame = `M${left - gap} ${top - gap}H${right + gap}V${bottom + gap}H${left - gap}Z`;
    this.#frame.setAttribute("d", this.selected ? frame : "");
  }

  /** The cell so many after the selected one, or else the one nearest to the middle. */
  neighbour(by) {
    const cells = this.#cells;
    if (this.selected) return cells.at((cells.indexOf(this.selected) + by) % cells.length);
    const [x, y] = this.centre;
    const away = (cell) => Math.hypot(cell.x - x, cell.y - y);
    return cells.reduce((best, cell) => (away(cell) < away(best) ? cell : best), cells[0]);
  }

  bringIntoSight({ x, y }) {
    if (!this.map.getBounds().pad(-0.1).contains([y, x])) this.map.panTo([y, x], { animate: false });
  }

  cellAt([x, y]) {
    const near = ({ box }) => box[0] <= x && box[1] <= y && x <= box[2] && y <= box[3];
    return this.#cells.find((cell) => near(cell) && cell.path.isPointInFill(new DOMPoint(x, y)));
  }

  pointAt(event) {
    return pointOf(this.map.mouseEventToLatLng(event));
  }

  get centre() {
    return pointOf(this.map.getCenter());
  }

  highlight(ids) {
    this.#picked = ids;
    for (const { id, path } of this.#cells) path.classList.toggle("picked", ids.includes(id));
  }

  /** A line over the picture. A single point shows as a dot. */
  sketch(points) {
    this.#sketch.setAttribute("points", [...points.slice(0, 1), ...points].join(" "));
  }
}

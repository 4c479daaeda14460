// Turns the mouse, a finger and the keyboard into taps and strokes on a viewer.

const SLIP_PX = 5; // a press that moves less than this is a tap
const STEP_PX = 2; // between the points of a stroke

const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

export class Gestures {
  #viewer;
  #drawing = false;
  #spaceHeld = false;
  #press = null;

  constructor(viewer, { tap, stroke }) {
    this.#viewer = viewer;
    const element = viewer.map.getContainer();
    element.addEventListener("pointerdown", (event) => this.#begin(event));
    document.addEventListener("pointermove", (event) => this.#move(event));
    document.addEventListener("pointerup", () => this.#end(tap, stroke));
    document.addEventListener("pointercancel", () => this.cancel());
    element.addEventListener("keydown", (event) => {
      if (event.target !== element) return;
      if (event.key === "Enter" && !event.repeat) tap(viewer.centre);
      if (event.key === " ") this.#holdSpace(true);
      if ([" ", "Enter"].includes(event.key)) event.preventDefault();
    });
    element.addEventListener("keyup", (event) => event.key === " " && this.#holdSpace(false));
    element.addEventListener("blur", () => this.#holdSpace(false));
  }

  /** Whether dragging draws a stroke, or moves the picture. */
  set drawing(drawing) {
    this.#drawing = drawing;
    this.#holdSpace(this.#spaceHeld);
  }

  cancel() {
    if (this.#press?.draws && this.#press.moved) this.#viewer.sketch([]);
    this.#press = null;
  }

  #holdSpace(held) {
    this.#spaceHeld = held;
    this.#viewer.map.dragging[this.#drawing && !held ? "disable" : "enable"]();
  }

  #begin(event) {
    const elsewhere = event.button || !event.isPrimary || event.target.closest(".leaflet-control");
    if (elsewhere || this.#spaceHeld) return this.cancel();
    const points = [this.#viewer.pointAt(event)];
    this.#press = { first: event, last: event, points, draws: this.#drawing, moved: false };
  }

  #move(event) {
    const press = this.#press;
    if (!press || apart(event, press.last) < STEP_PX) return;
    press.moved ||= apart(event, press.first) > SLIP_PX;
    press.last = event;
    press.points.push(this.#viewer.pointAt(event));
    if (press.draws && press.moved) this.#viewer.sketch(press.points);
  }

  #end(tap, stroke) {
    const press = this.#press;
    this.#press = null;
    if (press && !press.moved) tap(press.points[0]);
    else if (press?.draws) stroke(press.points);
  }
}

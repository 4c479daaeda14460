// The field view's tools: what a tap or a stroke means with each, as a correction to send.

import { Gestures } from "./gestures.js";

const byId = (id) => document.getElementById(id);

/**
 * `send` saves a correction and redraws the cells; `say` and `complain` each take a sentence.
 * Returns a function that puts the tools down.
 */
export function offerTools(viewer, { send, say, complain, labels }) {
  const buttons = [...document.querySelectorAll("[data-tool]")];
  const view = viewer.map.getContainer();
  let tool;
  let begun = null; // the first cell of a merge, or the first end of a cut
  let saving = false;

  const tools = {
    move: { tap: (point) => labels.tap(point) },
    add: {
      tap: (point) => save("Cell added.", "add", [], [point]),
      stroke: (points) => save("Cell added.", "add", [], points),
    },
    remove: { tap: (point) => withCell(point, remove) },
    merge: { tap: (point) => withCell(point, merge) },
    split: { tap: cutFrom, stroke: split },
  };

  function withCell(point, act) {
    const cell = viewer.cellAt(point);
    return cell ? act(cell) : say("There is no outline here.");
  }

  async function remove(cell) {
    viewer.highlight([cell.id]);
    if (cell.source === "human" && !(await confirmRemoval(cell))) return forget();
    return save("Cell removed.", "remove", [cell.id]);
  }

  function merge({ id }) {
    if (id === begun) return forget();
    viewer.highlight([begun, id]);
    if (begun !== null) return save("Cells merged.", "merge", [begun, id]);
    begun = id;
    return say("Now click the cell to merge it with. Esc cancels.");
  }

  function cutFrom(point) {
    if (begun) return split([begun, point]);
    begun = point;
    viewer.sketch([point]);
    return say("Now click on the other side of the cell. Esc cancels.");
  }

  function split(line) {
    const cell = crossedCell(viewer, line);
    if (cell) return save("Cell split.", "split", [cell.id], line);
    forget();
    return complain("The line must cross a cell from one side to the other.");
  }

  async function save(done, action, cells, points = []) {
    view.ariaBusy = saving = true;
    viewer.sketch(points);
    say("Saving…");
    const failure = await send({ action, cells, points }).catch((error) => error);
    view.ariaBusy = saving = false;
    forget();
    if (failure) complain(failure.message);
    else say(`${done} ${tool.dataset.hint}`);
  }

  function forget() {
    begun = null;
    gestures.cancel();
    viewer.highlight([]);
    viewer.sketch([]);
    say(tool.dataset.hint);
  }

  function choose(button) {
    tool = button;
    labels.select(null);
    for (const other of buttons) other.ariaPressed = other === button;
    view.dataset.using = button.dataset.tool;
    gestures.drawing = "stroke" in tools[button.dataset.tool];
    forget();
  }

  const use = (gesture) => (input) => saving || tools[tool.dataset.tool][gesture]?.(input);
  const gestures = new Gestures(viewer, { tap: use("tap"), stroke: use("stroke") });

  for (const button of buttons) {
    button.addEventListener("click", () => {
      choose(button);
      view.focus({ preventScroll: true });
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !byId("confirm")?.open) choose(begun === null ? buttons[0] : tool);
  });
  choose(buttons[0]);
  return () => choose(buttons[0]);
}

function confirmRemoval(cell) {
  const dialog = byId("confirm");
  byId("confirm-stage").textContent = cell.stage;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Boolean(dialog.returnValue))));
}

/** The cell with the longest stretch of the line. In a crowd, its ends lie in the neighbours. */
function crossedCell(viewer, line) {
  const lengths = new Map();
  for (const point of everyPixel(line)) {
    const cell = viewer.cellAt(point);
    if (cell) lengths.set(cell, (lengths.get(cell) ?? 0) + 1);
  }
  const ends = [line[0], line.at(-1)].map((point) => viewer.cellAt(point));
  const longest = [...lengths.keys()].sort((a, b) => lengths.get(b) - lengths.get(a));
  return longest.find((cell) => !ends.includes(cell)) ?? longest[0];
}

function* everyPixel(line) {
  for (const [index, [toX, toY]] of line.slice(1).entries()) {
    const [x, y] = line[index];
    const steps = Math.ceil(Math.hypot(toX - x, toY - y));
    for (let step = 0; step < steps; step++) {
      yield [x + ((toX - x) * step) / steps, y + ((toY - y) * step) / steps];
    }
  }
}

// A second look at labelled cells: each label is kept or changed.

import { api, byId, drawProgress, grid, openDesk, outbox, sitting } from "./desk.js";
import { isOpen } from "./sitting.js";
import { confidence } from "./wording.js";

const cells = JSON.parse(grid.list.dataset.cells).map((cell) => ({ ...cell, id: cell.cell }));
const mayLabel = !byId("labeller").hidden;

function answer(stage) {
  if (!mayLabel) return;
  const { cell, cursor } = sitting;
  const finished = sitting.answer(stage);
  // The cells stay on the screen after the last answer, so that any can still be corrected.
  if (finished) Object.assign(sitting, { batches: [cells], cursor });
  save(cell, stage, { recheck: true, more: !finished });
}

/** Clearing, as the queue does, would take away the label that the cell came with. */
function undo() {
  if (!sitting.canUndo) return;
  const cell = sitting.undo();
  save(cell, cell.answer ?? cell.label, { recheck: !isOpen(cell), more: true });
}

function save(cell, stage, options) {
  outbox.add(`${api}/labels`, { labels: [{ cell: cell.id, stage }], ...options });
}

function describe(cell) {
  const hint = `Model (${confidence(cell.confidence)}):\n${cell.predicted}`;
  return { stage: cell.label, name: cell.label, aside: "", hint };
}

function draw() {
  grid.draw(cells, sitting.cursor);
  const changed = cells.filter((cell) => !isOpen(cell) && cell.answer !== cell.label).length;
  byId("tally").textContent = `${drawProgress(cells)} looked at · ${changed} changed`;
  byId("done").hidden = cells.some(isOpen);
}

const accept = () => answer(sitting.cell.answer ?? sitting.cell.label);
openDesk({ describe, draw, answer, accept, undo });
grid.prepare(sitting.receive(cells));
grid.list.hidden = false;
draw();
grid.list.focus({ preventScroll: true });
outbox.flush();

// A second look at labelled cells: each label is kept or changed.

import * as desk from "./desk.js";
import { isOpen } from "./sitting.js";
import { confidence } from "./wording.js";

const { byId, grid, outbox, sitting } = desk;
const cells = JSON.parse(grid.list.dataset.cells).map((cell) => ({ ...cell, id: cell.cell }));
const standing = (cell) => cell.answer ?? cell.label;

/** Clearing after an undo, as the queue does, would take away the label that the cell came with. */
function save(changed, more) {
  send(changed.filter(isOpen), { more });
  const answered = changed.filter((cell) => !isOpen(cell));
  send(answered, { more, where: "recheck" });
}

function send(some, options) {
  const labels = some.map((cell) => ({ cell: cell.id, stage: standing(cell) }));
  if (labels.length) outbox.add("/labels", { labels, ...options });
}

function describe(cell) {
  const hint = `Model (${confidence(cell.confidence)}):\n${cell.predicted}`;
  return { stage: cell.label, name: cell.label, aside: "", hint };
}

function draw(progress) {
  const changed = cells.filter((cell) => standing(cell) !== cell.label).length;
  byId("tally").textContent = `${progress} looked at · ${changed} changed`;
  byId("done").hidden = cells.some(isOpen);
}

sitting.lingers = true; // so that any cell can still be corrected
desk.openDesk({ describe, draw, save, accept: () => desk.answer(sitting.chosen, standing) });
grid.prepare(sitting.receive(cells));
desk.draw();

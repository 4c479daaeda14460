// The labelling page: keys and clicks become answers, and each answer is saved as it is made.

import { pause, post } from "./api.js";
import { api, byId, drawProgress, grid, openDesk, outbox, sitting } from "./desk.js";
import { isOpen } from "./sitting.js";
import { confidence } from "./wording.js";

const BATCH = 24;
// Late enough that the next batch comes from the newest model, early enough that nobody waits.
const FETCH_AHEAD_AT = 10;
const ASK_AGAIN_MS = 2000;
const LOADING = "Fetching cells…";
const HINTS = { audit: "audit", rare: "rare stage?", new: "unusual" };

let supply = null; // the running request for cells
let exhausted = false;
let nudged = null; // the cell on which Enter found no suggestion

function answer(stage) {
  const { cell } = sitting;
  if (!cell) return;
  save(cell, stage, !sitting.answer(stage));
  restock();
}

function undo() {
  if (!sitting.canUndo) return;
  const cell = sitting.undo();
  if (isOpen(cell)) outbox.add(`${api}/labels/clear`, { cells: [cell.id] });
  else save(cell, cell.answer, true);
}

function save(cell, stage, more) {
  outbox.add(`${api}/labels`, { labels: [{ cell: cell.id, stage }], more });
}

function acceptSuggestion() {
  const { cell } = sitting;
  if (!cell || !isOpen(cell)) return;
  if (cell.suggestion) answer(cell.suggestion);
  else nudged = cell;
}

function describe(cell) {
  const stage = cell.suggestion;
  const hint = HINTS[cell.reason];
  if (stage) return { stage, hint, name: `${stage}?`, aside: confidence(cell.confidence) };
  return { hint, name: cell.reason === "audit" ? "your call" : "", aside: "" };
}

function restock(options = {}) {
  if (sitting.stock > FETCH_AHEAD_AT || sitting.batches.length > 1) return;
  supply ??= keepAsking(options).finally(() => (supply = null));
}

/** With nothing on the screen, a retrain or an import may still bring cells. */
async function keepAsking(options) {
  while (!(await ask(options))) {
    do await pause(ASK_AGAIN_MS);
    while (document.hidden);
    if (sitting.cell) return;
  }
}

async function ask(options) {
  await outbox.flush(); // or a cell whose label is still on its way could be offered again
  const reply = await post(`${api}/queue`, { size: BATCH, ...options }).catch((error) => ({
    error,
  }));
  const cells = sitting.receive(reply.cells ?? []);
  exhausted = !reply.error && cells.length === 0;
  byId("loading").textContent = reply.error ? `${reply.error.message} Trying again…` : LOADING;
  grid.prepare(cells);
  draw();
  return cells.length > 0;
}

function draw() {
  const { batch, cursor, cell } = sitting;
  const appears = cell && grid.list.hidden;
  grid.draw(batch, cursor);
  grid.list.hidden = !cell;
  byId("loading").hidden = Boolean(cell) || exhausted;
  byId("main").classList.toggle("exhausted", !cell && exhausted);
  byId("accept").disabled = !(cell?.suggestion && isOpen(cell));
  if (appears) grid.list.focus({ preventScroll: true });
  if (nudged !== cell || !isOpen(cell)) nudged = null;
  byId("nudge").hidden = !nudged;
  byId("why-audit").hidden = cell?.reason !== "audit";
  const progress = drawProgress(batch);
  const place = batch.length ? `${progress} in this batch · ` : "";
  byId("tally").textContent = `${place}${sitting.labelled} labelled on this visit`;
}

byId("main").addEventListener("click", (event) => {
  if (event.target.closest("#spot-check")) ask({ any_cell: true });
});

openDesk({ describe, draw, answer, undo, accept: acceptSuggestion, skip: () => answer(null) });
restock({ release: true });

// The labelling page: keys and clicks become answers, and each answer is saved as it is made.

import { pause, post } from "./api.js";
import { Grid } from "./grid.js";
import { Outbox } from "./outbox.js";
import { Sitting, isOpen } from "./sitting.js";

const BATCH = 24;
// Late enough that the next batch comes from the newest model, early enough that nobody waits.
const FETCH_AHEAD_AT = 10;
const ASK_AGAIN_MS = 2000;
const LOADING = "Fetching cells…";

const byId = (id) => document.getElementById(id);
const { api, owner } = byId("labeller").dataset;
const stageButtons = [...document.querySelectorAll("button[data-stage]")];
const colours = new Map(stageButtons.map(({ dataset }) => [dataset.stage, dataset.colour]));
const sitting = new Sitting();
const grid = new Grid(byId("cells"), byId("tile"), api, colours);
const outbox = new Outbox(`unsaved:${owner}`, { changed: showSaving, refused });
let supply = null; // the running request for cells
let exhausted = false;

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
  if (sitting.cell?.suggestion && isOpen(sitting.cell)) answer(sitting.cell.suggestion);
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
  byId("undo").disabled = !sitting.canUndo;
  byId("accept").disabled = !(cell?.suggestion && isOpen(cell));
  if (appears) grid.list.focus({ preventScroll: true });
  drawProgress(batch);
}

function drawProgress(batch) {
  const answered = batch.length - batch.filter(isOpen).length;
  Object.assign(byId("progress"), { max: batch.length || 1, value: answered });
  byId("progress").hidden = !batch.length;
  const place = batch.length ? `${answered} of ${batch.length} in this batch · ` : "";
  byId("tally").textContent = `${place}${sitting.labelled} labelled on this visit`;
}

function showSaving(error) {
  const unsaved = outbox.waiting.length;
  byId("saved").textContent = unsaved ? "Saving…" : "All saved";
  byId("saved").className = unsaved ? "badge" : "badge good";
  byId("unsaved-count").textContent = unsaved;
  if (error === undefined) return;
  if (!unsaved && !sitting.cell) document.body.dispatchEvent(new Event("refresh"));
  // Someone who was signed out is led to the sign-in page and back; the outbox waits for that.
  byId("offline").hidden = !error || error.status === 401;
}

function refused(body, error) {
  const ids = (body.labels ?? []).map((label) => label.cell);
  for (const cell of sitting.batch) if (ids.includes(cell.id)) cell.answer = undefined;
  byId("refusal").textContent = error.message;
  byId("refused").hidden = false;
  draw();
}

function act(action) {
  action();
  draw();
  showSaving();
  grid.list.focus({ preventScroll: true });
  grid.list.children[sitting.cursor]?.scrollIntoView({ block: "nearest" });
}

const MOVES = {
  ArrowLeft: () => sitting.move(-1),
  ArrowRight: () => sitting.move(1),
  ArrowUp: () => sitting.move(-grid.columns),
  ArrowDown: () => sitting.move(grid.columns),
};
const COMMANDS = { Enter: acceptSuggestion, " ": () => answer(null), Backspace: undo };

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? undo : null;
  if (event.altKey) return null;
  const onControl = event.target.closest("a, button, summary, input");
  if (onControl && ["enter", " "].includes(key)) return null;
  // By position too: on a French keyboard the digits need Shift.
  const keys = [key, event.code.replace(/^Digit/, "")];
  const button = stageButtons.find(({ dataset }) => keys.includes(dataset.key));
  if (button) return () => answer(button.dataset.stage);
  if (key === "h") return () => byId("outlines").click();
  return MOVES[event.key] ?? COMMANDS[event.key];
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down would label cells that nobody has looked at.
  if (!event.repeat || event.key in MOVES) act(action);
});

const onClick = (element, action) => element.addEventListener("click", () => act(action));
for (const button of stageButtons) onClick(button, () => answer(button.dataset.stage));
onClick(byId("accept"), acceptSuggestion);
onClick(byId("skip"), () => answer(null));
onClick(byId("undo"), undo);
onClick(byId("outlines"), () => (grid.outlines = byId("outlines").checked));

grid.list.addEventListener("click", (event) => {
  const index = grid.indexOf(event.target);
  if (index >= 0) act(() => (sitting.cursor = index));
});

byId("main").addEventListener("click", (event) => {
  if (event.target.closest("#spot-check")) ask({ any_cell: true });
});

addEventListener("beforeunload", (event) => {
  if (!byId("offline").hidden) event.preventDefault();
});

restock({ release: true });

// What the queue and a second look at labels share: the two views, the keys, and saving.

import { Closeup } from "./closeup.js";
import { fitTiles } from "./fitting.js";
import { Grid } from "./grid.js";
import { belongsToControl, meaningOf } from "./keys.js";
import { cycleChannel, onLookChange, showInField, toggleOutline } from "./look.js";
import { editNote } from "./notes.js";
import { Outbox } from "./outbox.js";
import { selectByPointer } from "./selecting.js";
import { Sitting, isOpen } from "./sitting.js";

export const byId = (id) => document.getElementById(id);
export const { api, owner } = byId("labeller").dataset;
const mayLabel = !byId("labeller").hidden;
const stageButtons = [...document.querySelectorAll("button[data-stage]")];
const colours = new Map(stageButtons.map(({ dataset }) => [dataset.stage, dataset.colour]));
export const sitting = new Sitting();
export const grid = new Grid(byId("cells"), byId("tile"), colours);
export const outbox = new Outbox({ api, owner }, { changed: showSaving, refused });
const closeup = new Closeup(byId("closeup"), api);
const OPENED_BY = { keys: "help", "look-field": "field" };
let page;
let single = localStorage.getItem("desk-view") === "single";

/**
 * The page gives `describe` (see Grid), `draw`, `accept`, `save(cells, more)`, which sends the
 * cells' present answers, and whether one `maySkip`.
 */
export function openDesk(given) {
  page = given;
  grid.describe = page.describe;
  outbox.flush();
}

export const isSingle = () => single;
export const isShown = (cell) => (single ? closeup : grid).shows(cell);

/** Gives these cells `stageOf(cell)`. One undo takes it all back. */
export function answer(cells, stageOf) {
  if (mayLabel && cells.length) save(sitting.answer(cells, stageOf));
}

const save = ({ cells, finished }) => page.save(cells, !finished);

const COMMANDS = {
  accept: () => page.accept(),
  skip: () => page.maySkip && answer(sitting.chosen, () => null),
  undo: () => sitting.canUndo && page.save(sitting.undo().cells, true),
  redo: () => sitting.canRedo && save(sitting.redo()),
  all: () => sitting.extend(sitting.cursor, () => true),
  deselect: () => sitting.point(sitting.cursor),
  view: () => setView(!single),
  "grid-view": () => setView(false),
  "single-view": () => setView(true),
  note: () => mayLabel && sitting.cell && openNote(sitting.cell),
  field: () => sitting.cell && showInField(sitting.cell.id),
  outline: toggleOutline,
  channel: cycleChannel,
  origin: () => (byId("origin").ariaPressed = byId("desk").classList.toggle("with-origin")),
  help: () => byId("keys").showModal(),
};

function setView(toSingle) {
  single = toSingle;
  localStorage.setItem("desk-view", single ? "single" : "grid");
}

function openNote(cell) {
  editNote(api, cell, (text) => {
    cell.note = text;
    outbox.add("/notes", { cell: cell.id, text });
    draw();
  });
}

export function draw() {
  const { batch, cell, cursor } = sitting;
  if (single) sitting.point(cursor); // what is not shown large must not be labelled along
  const appears = cell && byId("desk").hidden;
  byId("desk").hidden = !cell;
  byId("desk").classList.toggle("single", single);
  grid.draw(sitting);
  if (single && cell) closeup.draw(sitting, grid.list.children[cursor]);
  if (appears && !document.querySelector("dialog[open]")) grid.list.focus({ preventScroll: true });
  drawTools();
  const answered = batch.length - batch.filter(isOpen).length;
  Object.assign(byId("progress"), { max: batch.length || 1, value: answered, hidden: !cell });
  page.draw(`${answered} of ${batch.length}`);
  showSaving();
}

function drawTools() {
  byId("undo").disabled = !sitting.canUndo;
  byId("redo").disabled = !sitting.canRedo;
  byId("note").disabled = byId("field").disabled = !sitting.cell;
  byId("grid-view").ariaPressed = !single;
  byId("single-view").ariaPressed = single;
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
  sitting.reopen((body.labels ?? []).map((label) => label.cell));
  byId("refusal").textContent = error.message;
  byId("refused").hidden = false;
  draw();
}

function act(action) {
  grid.list.focus({ preventScroll: true }); // first, so that a dialog gives the focus back to it
  const { cell } = sitting;
  action();
  draw();
  const tile = grid.list.children[sitting.cursor];
  if (sitting.cell !== cell) tile?.scrollIntoView({ block: "nearest" });
}

const give = (button) => () => answer(sitting.chosen, () => button.dataset.stage);

function move([across, down], extending) {
  const index = sitting.cursor + across + down * (single ? 1 : grid.columns);
  return () => (extending ? sitting.extend(index) : sitting.point(index));
}

document.addEventListener("keydown", (event) => {
  const { command, arrow, keys = [] } = meaningOf(event);
  const dialog = document.querySelector("dialog[open]");
  if (belongsToControl(event) || (dialog && !closes(command, dialog))) return;
  const button = stageButtons.find(({ dataset }) => keys.includes(dataset.key));
  const action = arrow ? move(arrow, event.shiftKey) : button ? give(button) : COMMANDS[command];
  if (!action) return;
  if (command !== "deselect") event.preventDefault(); // Escape also closes a popover
  // A key that is held down would label cells that nobody has looked at.
  if (event.repeat && !arrow) return;
  if (dialog) dialog.close();
  else act(action);
});

/** The key that opened a dialog closes it. No other reaches the cells behind it. */
const closes = (command, dialog) => command && command === OPENED_BY[dialog.id];

for (const button of stageButtons) button.addEventListener("click", () => act(give(button)));
for (const [name, command] of Object.entries(COMMANDS)) {
  document.querySelector(`button#${name}`)?.addEventListener("click", () => act(command));
}
fitTiles(byId("desk"), grid.list);
selectByPointer(grid, sitting, act);

// Or the next Enter would open it again.
byId("look").addEventListener("toggle", ({ newState }) => {
  if (newState === "closed" && document.activeElement === byId("look-button")) grid.list.focus();
});

onLookChange(() => {
  grid.refresh(sitting.batches.flat());
  closeup.refresh();
});

addEventListener("beforeunload", (event) => {
  if (!byId("offline").hidden) event.preventDefault();
});

// What the queue and a second look at labels share: the grid, its keys, and saving each answer.

import { Grid } from "./grid.js";
import { Outbox } from "./outbox.js";
import { Sitting, isOpen } from "./sitting.js";

export const byId = (id) => document.getElementById(id);
export const { api, owner } = byId("labeller").dataset;
const stageButtons = [...document.querySelectorAll("button[data-stage]")];
const colours = new Map(stageButtons.map(({ dataset }) => [dataset.stage, dataset.colour]));
export const sitting = new Sitting();
export const grid = new Grid(byId("cells"), byId("tile"), api, colours);
export const outbox = new Outbox(`unsaved:${owner}`, { changed: showSaving, refused });
let page;

/** The page gives `describe` (see Grid), `draw`, `answer(stage)`, `accept`, `undo` and maybe `skip`. */
export function openDesk(given) {
  page = given;
  grid.describe = page.describe;
  for (const button of stageButtons) onClick(button, () => page.answer(button.dataset.stage));
  for (const name of ["accept", "skip", "undo"]) if (page[name]) onClick(byId(name), page[name]);
}

export function drawProgress(batch) {
  const answered = batch.length - batch.filter(isOpen).length;
  Object.assign(byId("progress"), { max: batch.length || 1, value: answered });
  byId("progress").hidden = !batch.length;
  byId("undo").disabled = !sitting.canUndo;
  return `${answered} of ${batch.length}`;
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
  page.draw();
}

function act(action) {
  action();
  page.draw();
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
const COMMANDS = { Enter: "accept", " ": "skip", Backspace: "undo" };

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? page.undo : null;
  if (event.altKey) return null;
  const onControl = event.target.closest("a, button, summary, input");
  if (onControl && ["enter", " "].includes(key)) return null;
  // By position too: on a French keyboard the digits need Shift.
  const keys = [key, event.code.replace(/^Digit/, "")];
  const button = stageButtons.find(({ dataset }) => keys.includes(dataset.key));
  if (button) return () => page.answer(button.dataset.stage);
  if (key === "h") return () => byId("outlines").click();
  return MOVES[event.key] ?? page[COMMANDS[event.key]];
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down would label cells that nobody has looked at.
  if (!event.repeat || event.key in MOVES) act(action);
});

const onClick = (element, action) => element.addEventListener("click", () => act(action));
onClick(byId("outlines"), () => (grid.outlines = byId("outlines").checked));

grid.list.addEventListener("click", (event) => {
  const index = grid.indexOf(event.target);
  if (index >= 0) act(() => (sitting.cursor = index));
});

addEventListener("beforeunload", (event) => {
  if (!byId("offline").hidden) event.preventDefault();
});

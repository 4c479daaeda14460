// The gallery: its filters, selecting cells, and relabelling them.

import { cropOf } from "./crops.js";
import { Selection } from "./gallery-selection.js";
import { belongsToControl, meaningOf } from "./keys.js";
import { cycleChannel, onLookChange, showInField, toggleOutline } from "./look.js";
import { selectByPointer } from "./selecting.js";
import { Steps } from "./steps.js";
import { counted } from "./wording.js";

const byId = (id) => document.getElementById(id);
const list = byId("gallery");
const tiles = [...document.querySelectorAll(".found")];
const ids = tiles.map((tile) => Number(tile.dataset.cell));
const buttons = [...document.querySelectorAll("button[data-stage]")];
const served = tiles.map(captionOf);
const selection = new Selection(tiles.length);
const steps = list && new Steps(list.dataset, "gallery", { changed: draw, refused });
const grid = {
  list,
  indexOf: (element) => (element.closest("a") ? -1 : tiles.indexOf(element.closest(".found"))),
  get columns() {
    return getComputedStyle(list.firstElementChild).gridTemplateColumns.split(" ").length;
  },
};

const follow = (link) => tiles[selection.cursor].querySelector(link).click();
const reselect = (step) => step && selection.set(step.cells.map((id) => ids.indexOf(id)));
const COMMANDS = {
  accept: () => follow(".history"),
  skip: () => selection.toggle(selection.cursor),
  all: () => selection.set(selection.indices),
  deselect: () => selection.set([]),
  undo: () => reselect(steps.undo()),
  redo: () => reselect(steps.redo()),
  field: () => showInField(ids[selection.cursor]),
  outline: toggleOutline,
  channel: cycleChannel,
};
const SHIFTED = {
  m: () => follow(".like"),
  n: () => byId("next-page")?.click(),
  p: () => byId("previous-page")?.click(),
};

function captionOf(tile) {
  const [name, source] = [".name", ".source"].map((part) => tile.querySelector(part).textContent);
  return { name, source, colour: tile.querySelector("rect").getAttribute("fill") };
}

function drawTile(tile, index) {
  const stage = steps.stageOf(ids[index]);
  const chosen = buttons.find((button) => button.dataset.stage === stage);
  const relabelled = chosen && { name: stage, source: "labelled ✓", colour: chosen.dataset.colour };
  const { name, source, colour } = relabelled ?? served[index];
  tile.querySelector(".name").textContent = name;
  tile.querySelector(".source").textContent = source;
  tile.querySelector("rect").setAttribute("fill", colour);
  tile.ariaSelected = selection.chosen.has(index);
  tile.classList.toggle("current", index === selection.cursor);
}

function draw() {
  const { size } = selection.chosen;
  tiles.forEach(drawTile);
  list.setAttribute("aria-activedescendant", tiles[selection.cursor].id);
  for (const button of buttons) button.disabled = !size;
  byId("selected").textContent = size ? `${counted(size, "cell")} selected` : "Select cells to label";
  byId("undo").disabled = !steps.done.length;
  byId("redo").disabled = !steps.undone.length;
  byId("saved").textContent = steps.unsaved ? "Saving…" : "All saved";
  byId("saved").hidden = !byId("refused").hidden || !(steps.done.length + steps.undone.length);
  byId("offline").hidden = !steps.offline;
  byId("unsaved-count").textContent = steps.unsaved;
}

function refused(error) {
  const textContent = `A change was not saved. ${error.message} Reload the page to go on.`;
  Object.assign(byId("refused"), { hidden: false, textContent });
}

function act(action) {
  action();
  draw();
  if (!document.querySelector("dialog[open]")) list.focus({ preventScroll: true });
}

function label({ dataset }) {
  const cells = [...selection.chosen].map((index) => ids[index]);
  if (cells.length) steps.label(cells, dataset.stage);
}

function move([across, down], how) {
  selection.move(across + down * grid.columns, how);
  tiles[selection.cursor].scrollIntoView({ block: "nearest" });
}

function actionOf(event) {
  const control = event.ctrlKey || event.metaKey;
  const { key, code, shiftKey, altKey } = event;
  const { arrow } = meaningOf({ key, code, altKey });
  if (arrow) return () => move(arrow, control ? "pass" : shiftKey ? "extend" : "point");
  const { command, keys = [] } = meaningOf(event);
  const button = buttons.find(({ dataset }) => keys.includes(dataset.key));
  const shifted = shiftKey && !control && !altKey && SHIFTED[key.toLowerCase()];
  return shifted || (button ? () => label(button) : COMMANDS[command]);
}

function onKey(event) {
  const action = belongsToControl(event) ? null : actionOf(event);
  if (!action || (document.querySelector("dialog[open]") && action !== COMMANDS.field)) return;
  if (event.key !== "Escape") event.preventDefault(); // it also closes the View control
  act(action);
}

function listen() {
  steps.answers = new Map(JSON.parse(list.dataset.answers));
  selectByPointer(grid, selection, act);
  addEventListener("keydown", onKey);
  for (const button of buttons) button.addEventListener("click", () => act(() => label(button)));
  for (const [id, command] of [["select-all", "all"], ["undo", "undo"], ["redo", "redo"]]) {
    byId(id).addEventListener("click", () => act(COMMANDS[command]));
  }
  draw();
}

/** The address holds only what is set, and confidence as a fraction. */
function tidy({ formData }) {
  for (const [name, value] of [...formData]) {
    if (value === "") formData.delete(name);
    else if (name.endsWith("confidence")) formData.set(name, Number((value / 100).toFixed(8)));
  }
}

const pictures = [...document.querySelectorAll("[data-cell]")].map((holder) => {
  const picture = cropOf(holder.dataset.cell, { alt: `Cell ${holder.dataset.cell}` });
  return (holder.querySelector(".crop") ?? holder).appendChild(picture);
});
onLookChange(() => pictures.forEach((picture) => picture.refresh()));
byId("filters").addEventListener("formdata", tidy);
if (list) listen();

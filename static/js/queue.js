// The labelling page: it keeps cells in stock, grouped by suggestion, and saves each answer.

import { pause, post } from "./api.js";
import { Claim } from "./claim.js";
import * as desk from "./desk.js";
import { batchSize } from "./fitting.js";
import { isOpen } from "./sitting.js";
import { confidence } from "./wording.js";

const { api, byId, grid, outbox, sitting } = desk;
// Late enough that the next batch comes from the newest model, early enough that nobody waits.
const FETCH_AHEAD = { left: 10, afterMs: 3000 };
const ASK_AGAIN_MS = 2000;
const RENEW_MS = 60_000;
const LEASE_MS = 15 * 60_000;
const BOUNCE_MS = 400; // nobody looks at a batch in less: it was a double click
const LOADING = "Fetching cells…";
const HINTS = { rare: "rare stage?", new: "unusual" };

// The cells that this person holds may be on the screen in another tab.
const holding = new Claim(`holding/${desk.owner}`, LEASE_MS);
let supply = null; // the running request for cells
let planned = {};
let exhausted = false;
let nudge = null; // why Enter confirmed nothing, and on which cell
let renewedAt = Date.now();
let confirmed = { batch: null, at: 0 };

/** A second opinion must look like an audit, or it would not be blind. */
const isAudit = (cell) => ["audit", "second"].includes(cell.reason);

/** Those with no suggestion come first, as each needs a key. In a stage, the doubtful ones do. */
function grouped(cells) {
  const stages = [...grid.colours.keys()];
  const group = (cell) => (isAudit(cell) ? -2 : stages.indexOf(cell.suggestion));
  const place = (cell) => (isAudit(cell) ? cell.id : (cell.confidence ?? 0));
  return cells.toSorted((a, b) => group(a) - group(b) || place(a) - place(b));
}

function describe(cell) {
  const stage = cell.suggestion;
  const hint = HINTS[cell.reason];
  if (stage) return { stage, hint, name: `${stage}?`, aside: confidence(cell.confidence) };
  return isAudit(cell) ? { name: "your call", aside: "audit" } : { hint, name: "", aside: "" };
}

/** What Enter is about: the large cell, a selection of several, or else the whole batch. */
function suggested() {
  const some = desk.isSingle() || sitting.selected.length > 1;
  return (some ? sitting.chosen : sitting.batch).filter((cell) => isOpen(cell) && cell.suggestion);
}

function accept() {
  const { batch, cell } = sitting;
  const bounced = batch !== confirmed.batch && Date.now() - confirmed.at < BOUNCE_MS;
  if (!cell || (bounced && !desk.isSingle())) return;
  const cells = suggested().filter(desk.isShown);
  if (cells.length) confirmed = { batch, at: Date.now() };
  else nudge = { cell, why: suggested().length ? "unseen" : isAudit(cell) ? "audit" : "none" };
  desk.answer(cells, (cell) => cell.suggestion);
}

function save(cells, more) {
  const cleared = cells.filter(isOpen).map((cell) => cell.id);
  const answered = cells.filter((cell) => !isOpen(cell));
  const labels = answered.map((cell) => ({ cell: cell.id, stage: cell.answer }));
  if (cleared.length) outbox.add("/labels/clear", { cells: cleared });
  if (labels.length) outbox.add("/labels", { labels, more });
  nudge = null;
  if (sitting.stock <= FETCH_AHEAD.left) restock();
}

function restock(options = {}) {
  if (supply || sitting.batches.length > 1) return;
  supply = keepAsking(options).finally(() => (supply = null));
}

/**
 * One key can end a batch of suggestions, so the next is fetched after a moment even if nothing was
 * pressed. After a batch with none, that would be before the model has learned from any of it.
 */
function planRestock() {
  if (!sitting.cell || sitting.batch === planned.batch) return;
  clearTimeout(planned.timer);
  planned = {};
  if (!sitting.batch.some((cell) => cell.suggestion)) return;
  planned = { batch: sitting.batch, timer: setTimeout(restock, FETCH_AHEAD.afterMs) };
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
  const request = post(`${api}/queue`, { size: batchSize(), ...options });
  const reply = await request.catch((error) => ({ error }));
  const cells = sitting.receive(grouped(reply.cells ?? []));
  exhausted = !reply.error && cells.length === 0;
  byId("loading").textContent = reply.error ? `${reply.error.message} Trying again…` : LOADING;
  grid.prepare(cells);
  desk.draw();
  return cells.length > 0;
}

function draw(progress) {
  const { cell } = sitting;
  byId("loading").hidden = Boolean(cell) || exhausted;
  byId("main").classList.toggle("exhausted", !cell && exhausted);
  const count = suggested().length;
  byId("accept").disabled = !count;
  byId("confirms").textContent = desk.isSingle() || !count ? "" : count;
  if (nudge?.cell !== cell) nudge = null;
  byId("nudge").hidden = !nudge;
  for (const why of byId("nudge").children) why.hidden = why.id !== `why-${nudge?.why}`;
  const place = cell ? `${progress} · ` : "";
  byId("tally").textContent = `${place}${sitting.labelled} labelled on this visit`;
  planRestock();
}

function renewLeases() {
  if (Date.now() - renewedAt < RENEW_MS || !sitting.cell) return;
  renewedAt = Date.now();
  holding.take();
  post(`${api}/queue/renew`).catch(() => {}); // the next one is soon enough
}

for (const work of ["keydown", "pointerdown", "pointermove"]) addEventListener(work, renewLeases);

byId("main").addEventListener("click", (event) => {
  if (event.target.closest("#spot-check")) ask({ any_cell: true });
});

desk.openDesk({ describe, draw, accept, save, maySkip: true });
restock({ release: holding.take() });

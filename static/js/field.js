// The page of one image: loads its cells into the viewer, and keeps them up to date.

import { get, post } from "./api.js";
import { offerTools } from "./corrections.js";
import { FieldLabels } from "./field-labels.js";
import { FieldPicture, keepScale } from "./field-picture.js";
import { cycleChannel, onLookChange, pictureUrl, toggleOutline } from "./look.js";
import { look } from "./look-state.js";
import { Viewer } from "./viewer.js";

const SETTLE_MS = 400; // a run of labels reloads the cells once
const byId = (id) => document.getElementById(id);
const { api, image, width, height, stages, pixelUm } = byId("field").dataset;
const viewer = new Viewer(byId("field-view"), +width, +height, JSON.parse(stages));
const picture = new FieldPicture(
  viewer.map,
  +width,
  +height,
  (parameters) => pictureUrl(`/images/${image}/picture.png`, parameters),
  () => complain("The picture could not be loaded. Reload the page."),
);
let latest;
let timer;
let isShown = false;
const usualHint = byId("hint").textContent;
const labels = new FieldLabels(viewer, { say, complain, settled, rest: () => rest() });
const rest = offerTools(viewer, { send, say, complain, labels });

function say(text = usualHint) {
  byId("hint").textContent = text;
  byId("refusal").hidden = true;
}

/** A `lasting` complaint is not swept away by the next thing that goes well. */
function complain(text, { lasting = false } = {}) {
  const notice = byId(lasting ? "unsaved" : "refusal");
  notice.hidden = false;
  (notice.querySelector("span") ?? notice).textContent = text;
}

async function load() {
  const request = (latest = get(`${api}/images/${image}/polygons`));
  const { cells, answers } = await request;
  if (request !== latest || (labels.busy && isShown)) return;
  viewer.show(cells);
  labels.know(answers);
  isShown = true;
}

const reload = () => load().catch((error) => complain(`No outlines: ${error.message}`));
const refreshTally = () => document.body.dispatchEvent(new Event("refresh"));

function settled() {
  if (isShown) latest = null; // what is on its way is older than these labels
  clearTimeout(timer);
  timer = setTimeout(() => reload().then(refreshTally), SETTLE_MS);
}

/** A refusal may mean that someone else changed the outlines, so they are loaded either way. */
async function send(correction) {
  await post(`${api}/images/${image}/corrections`, correction, 0).finally(load);
  refreshTally();
}

/** An address that ends in `#x,y` asks for a close-up of that point. */
function followPlace() {
  const place = location.hash.match(/^#(\d+),(\d+)$/);
  if (place) viewer.closeUp(place.slice(1).map(Number));
}

function followCell() {
  const id = new URLSearchParams(location.search).get("cell");
  const cell = viewer.cell(Number(id));
  if (cell) {
    viewer.closeUp([cell.x, cell.y]);
    labels.select(cell);
  } else if (id) say("That cell has no outline in this image any more.");
}

function step(by) {
  const cell = viewer.neighbour(by);
  rest();
  labels.select(cell);
  if (cell) viewer.bringIntoSight(cell);
  byId("field-view").focus({ preventScroll: true });
}

function followLook() {
  byId("show-outlines").checked = look.outline;
  for (const crop of document.querySelectorAll("img[data-crop]")) {
    const url = pictureUrl(crop.dataset.crop, { block: crop.dataset.block });
    if (crop.getAttribute("src") !== url) crop.src = url;
  }
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || byId("confirm")?.open || event.target.closest("input[type=text], textarea, form")) return;
  const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if (command && (key !== "z" || event.shiftKey)) return;
  const controls = [...byId("field").querySelectorAll("[data-key]")];
  controls.find(({ dataset }) => dataset.key === (command ? "backspace" : key))?.click();
});

byId("fit").addEventListener("click", () => viewer.fit());
byId("previous-cell").addEventListener("click", () => step(-1));
byId("next-cell").addEventListener("click", () => step(1));
byId("next-channel")?.addEventListener("click", cycleChannel);
byId("show-outlines").addEventListener("change", toggleOutline);
byId("unsaved").querySelector("button").onclick = () => (byId("unsaved").hidden = true);
addEventListener("hashchange", followPlace);
onLookChange(followLook);
onLookChange(() => picture.redraw());
keepScale(viewer.map, byId("scale"), Number(pixelUm));
new MutationObserver(reload).observe(byId("revision"), { attributeFilter: ["data-revision"] });
new MutationObserver(followLook).observe(byId("tally"), { subtree: true, childList: true, attributeFilter: ["src"] });
followLook();
reload().then(followCell).then(followPlace);

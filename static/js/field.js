// The page of one image: loads its cells into the viewer, and keeps them up to date.

import { get, post } from "./api.js";
import { offerTools } from "./corrections.js";
import { Viewer } from "./viewer.js";

const byId = (id) => document.getElementById(id);
const { api, width, height, stages } = byId("field").dataset;
const view = byId("field-view");
const viewer = new Viewer(view, `${api}/picture.png`, +width, +height, JSON.parse(stages));
let latest;

function say(text) {
  byId("hint").textContent = text;
  byId("refusal").hidden = true;
}

function complain(text) {
  Object.assign(byId("refusal"), { hidden: false, textContent: text });
}

async function load() {
  const request = (latest = get(`${api}/polygons`));
  const { cells } = await request;
  if (request === latest) viewer.show(cells);
}

const reload = () => load().catch((error) => complain(`No outlines: ${error.message}`));

/** A refusal may mean that someone else changed the outlines, so they are loaded either way. */
async function send(correction) {
  await post(`${api}/corrections`, correction, 0).finally(load);
  document.body.dispatchEvent(new Event("refresh"));
}

/** An address that ends in `#x,y` asks for a close-up of that point. */
function followAddress() {
  const place = location.hash.match(/^#(\d+),(\d+)$/);
  if (place) viewer.closeUp(place.slice(1).map(Number));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("confirm")?.open) return;
  if (event.target.closest("#exclusion")) return;
  const controls = [...byId("field").querySelectorAll("[data-key]")];
  controls.find(({ dataset }) => dataset.key === event.key.toLowerCase())?.click();
});

byId("fit").addEventListener("click", () => viewer.fit());
addEventListener("hashchange", followAddress);
viewer.picture.on("error", () => complain("The picture could not be loaded. Reload the page."));
new MutationObserver(reload).observe(byId("revision"), { attributeFilter: ["data-revision"] });
if (document.querySelector("[data-tool]")) offerTools(viewer, { send, say, complain });
reload().then(followAddress);

// The Plate page: shows the layout, previews a plate map, and paints or excludes the selection.

import { get, post, put, sendFile } from "./api.js";
import { FolderPicker } from "./folders.js";
import { facts, Legend } from "./treatments.js";
import { element, WellPicker } from "./wells.js";
import { counted } from "./wording.js";

const BLANK = { name: null, rows: 8, columns: 12, wells: [] };
const PARTS = ["treatment", "dose", "unit", "role", "replicate"];

const byId = (id) => document.getElementById(id);
const { api, palette } = byId("bench").dataset;
const manages = Boolean(byId("brush"));
const wells = new WellPicker(byId("wells"), () => chose(folders), paintByKey);
const folders = new FolderPicker(byId("folders"), () => chose(wells));
let layout, plate;
let previewed = null; // the map that is shown and not saved: its body and query

const plateName = ({ name }) => (name === null ? "Every plate" : name || "The plate");
const option = (text, value) => element("option", { textContent: text, value });
const chosenWells = () => plate.wells.filter(({ well }) => wells.selected.has(well));

function show(next) {
  layout = next;
  const plates = layout.plates.length ? layout.plates : [BLANK];
  const index = Math.max(
    0,
    plates.findIndex(({ name }) => name === plate?.name),
  );
  byId("plate-choice").replaceChildren(...plates.map((each, i) => option(plateName(each), i)));
  byId("plate-choice").value = index;
  byId("plate-choice").hidden = plates.length < 2;
  byId("plate-card").hidden = !layout.plates.length && layout.folders.length > 0;
  byId("loose-card").hidden = !layout.folders.length;
  folders.draw(layout.folders);
  for (const kind of ["without_entry", "without_images"]) showUnmatched(byId(kind), layout[kind]);
  showPlate(plates[index]);
}

function showUnmatched(fold, names) {
  fold.hidden = !names.length;
  fold.querySelector("span").textContent = names.length.toLocaleString("en");
  fold.querySelector("p").textContent = names.join(", ");
}

/** A plate is drawn as large as it was, or as a 96-well one if it is new: few wells may be used. */
function showPlate(next, shape = `${wells.rows ?? 8} ${wells.columns ?? 12}`) {
  plate = next;
  for (const each of byId("shape").options) each.disabled = parseInt(each.value) < plate.rows;
  byId("shape").value = parseInt(shape) < plate.rows ? `${plate.rows} ${plate.columns}` : shape;
  byId("plate-name").textContent = layout.plates.length > 1 ? "Plate" : plateName(plate);
  const legend = new Legend(layout, palette.split(" "));
  const known = new Map(plate.wells.map((well) => [well.well, well]));
  const [rows, columns] = byId("shape").value.split(" ").map(Number);
  wells.draw(rows, columns, (name) => legend.picture(name, known.get(name)));
  byId("compounds").replaceChildren(...legend.items(plate));
  byId("known")?.replaceChildren(...[...legend.compounds.keys()].map((name) => option("", name)));
  showSelection();
}

function chose(other) {
  other.clear();
  if (manages) byId("saved").textContent = "";
  showSelection();
}

function showSelection() {
  const [names, images] = [[...wells.selected], [...folders.selected]];
  const several = names.length ? counted(names.length, "well") : counted(images.length, "image");
  const title = names.length === 1 ? `Well ${names[0]}` : several;
  byId("chosen").textContent = names.length || images.length ? title : "Nothing is selected";
  const terms = facts([...chosenWells(), ...images]);
  byId("facts").replaceChildren(
    ...terms.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]),
  );
  if (!manages) return;
  const imaged = chosenWells().some((well) => well.images);
  byId("brush").hidden = Boolean(previewed);
  for (const button of byId("brush").querySelectorAll("button"))
    button.disabled = !(names.length || images.length);
  byId("exclusion").hidden = Boolean(previewed) || !imaged;
  byId("include").hidden = !chosenWells().some((well) => well.excluded);
  byId("everywhere-label").hidden = layout.plates.length < 2 || !names.length;
}

async function load() {
  previewed = null;
  show(await get(`${api}/layout`));
  if (!manages) return;
  byId("preview").hidden = true;
  const named = layout.plates.filter(({ name }) => name !== null);
  const choices = named.map((each) => option(plateName(each), JSON.stringify(each.name)));
  byId("map-plate").replaceChildren(option("the plates it names, or all", "null"), ...choices);
  byId("map-scope").hidden = !named.length;
}

async function paint(change) {
  const plates = byId("everywhere").checked ? undefined : [plate.name];
  const images = [...folders.selected].map(({ id }) => id);
  const target = images.length ? { images } : { plates, wells: [...wells.selected] };
  show(await post(`${api}/layout/paint`, { ...target, change }));
  byId("saved").textContent = "Saved";
}

function paintTyped() {
  const typed = PARTS.map((part) => [part, byId(part).value.trim()]).filter(([, text]) => text);
  if (!typed.length) throw new Error("Type a treatment, a dose or a replicate first.");
  return paint(Object.fromEntries(typed));
}

function paintByKey() {
  if (manages && !previewed && wells.selected.size) byId("brush").requestSubmit();
}

async function exclude(reason) {
  const names = chosenWells().flatMap(({ well, images }) => (images ? [well] : []));
  await put(`${api}/wells/exclusion`, { plate: plate.name, wells: names, reason });
  await load();
}

async function preview(body, columns = []) {
  if (!body) throw new Error("Paste a plate map or choose a file first.");
  const query = new URLSearchParams(columns.map((heading) => ["treatment", heading]));
  const only = JSON.parse(byId("map-plate").value);
  if (only !== null) query.set("plate", only);
  const answer = await sendFile("POST", `${api}/layout/preview?${query}`, body);
  previewed = { body, query };
  show(answer.layout);
  byId("remarks").replaceChildren(...answer.remarks.map((text) => element("li", {}, text)));
  const boxes = answer.columns.map((value) => {
    const checked = answer.treatment_columns.includes(value);
    return element("label", {}, element("input", { type: "checkbox", value, checked }), value);
  });
  byId("columns").replaceChildren("The treatment is named by:", ...boxes);
  byId("map-fold").open = byId("preview").hidden = false;
  byId("preview").focus();
}

function previewWithColumns() {
  const ticked = byId("columns").querySelectorAll(":checked");
  return preview(
    previewed.body,
    Array.from(ticked, ({ value }) => value),
  );
}

async function saveMap() {
  await sendFile("PUT", `${api}/layout?${previewed.query}`, previewed.body);
  byId("map").reset();
  await load();
  byId("wells").focus();
}

async function attempt(action) {
  byId("problem").hidden = true;
  try {
    await action();
  } catch (error) {
    Object.assign(byId("problem"), { textContent: error.message, hidden: false });
    byId("problem").scrollIntoView({ block: "nearest" });
  }
}

function on(id, type, action) {
  byId(id)?.addEventListener(type, (event) => {
    event.preventDefault();
    attempt(action);
  });
}

on("plate-choice", "change", () => showPlate(layout.plates[byId("plate-choice").value]));
on("shape", "change", () => showPlate(plate, byId("shape").value));
on("brush", "submit", paintTyped);
on("erase", "click", () => paint(Object.fromEntries(PARTS.map((part) => [part, null]))));
on("exclusion", "submit", () => exclude(byId("reason").value));
on("include", "click", () => exclude(null));
on("map", "submit", () => preview(byId("map-file").files[0] ?? byId("pasted").value));
on("map-file", "change", () => preview(byId("map-file").files[0]));
on("pasted", "input", () => (byId("map-file").value = ""));
on("columns", "change", previewWithColumns);
on("save-map", "click", saveMap);
on("discard", "click", load);

addEventListener("beforeunload", (event) => {
  if (previewed) event.preventDefault();
});

await attempt(load);
if (manages && layout) {
  const things = [
    ...layout.plates.flatMap((p) => p.wells),
    ...layout.folders.flatMap((f) => f.images),
  ];
  byId("map-fold").open = things.every(({ condition }) => !condition.name);
}

// The import form: collects files, uploads them and starts the import.

import { post } from "./api.js";
import { isTable, pickColumns } from "./columns.js";
import { fromDrop, fromPicker } from "./dropped.js";
import { preview } from "./import-preview.js";
import { sendFiles } from "./sending.js";
import { counted } from "./wording.js";

const ROLES = ["labels", "plate_map", "masks", "nucleus_masks", "model"]; // each has a file input of that id

const byId = (id) => document.getElementById(id);
const form = byId("import");
const fold = form.closest("details");
const imports = `${form.dataset.api}/imports`;
const chosen = new Map(); // by name

function choose(files) {
  const clashes = files.filter(({ name, file }) => differ(chosen.get(name)?.file, file));
  for (const { name } of clashes) {
    complain(`${name}: another chosen file has this name. Choose the folder that holds both.`);
  }
  for (const item of files) if (!chosen.has(item.name)) chosen.set(item.name, item);
  showChosen();
  byId("start").focus();
}

const differ = (a, b) => a && (a.size !== b.size || a.lastModified !== b.lastModified);
const bytes = (items) => items.reduce((sum, { file }) => sum + file.size, 0);
const isCellposeMask = ({ name }) => /_cp_masks\.(tiff?|png)$/i.test(name);
const mayHoldLabels = ({ name }) =>
  byId("labels").accept.split(",").some((ending) => name.toLowerCase().endsWith(ending));

function showChosen() {
  const megabytes = Math.max(0.1, bytes([...chosen.values()]) / 1e6).toFixed(1);
  const files = counted(chosen.size, "file");
  byId("chosen-text").textContent = `${files} ready (${megabytes} MB)`;
  byId("chosen").hidden = chosen.size === 0;
  const masks = [...chosen.values()].filter(isCellposeMask);
  byId("cellpose-count").textContent = counted(masks.length, "Cellpose mask");
  byId("cellpose").hidden = masks.length === 0;
  showPreview();
}

const serverFolder = () => byId("folder")?.value.trim();
const naming = () => ({
  pattern: byId("pattern").value.trim() || null,
  swap_wells: byId("swap-wells").checked,
});

function showPreview() {
  const folder = serverFolder();
  const names = [...chosen.values()].every(isTable) ? null : [...chosen.keys()];
  const sources = [folder && { folder }, names && { names }].filter(Boolean);
  return preview(`${imports}/preview`, sources, naming());
}

function filesWithRoles() {
  const isMask = (item) => byId("use-cellpose").checked && isCellposeMask(item);
  const onlyTables = [...chosen.values()].every(isTable);
  const withRole = (item) => {
    if (onlyTables) return { ...item, role: "table" };
    return isMask(item) ? { ...item, role: "masks" } : item;
  };
  return [
    ...[...chosen.values()].map(withRole),
    ...ROLES.flatMap((role) => fromPicker(byId(role)).map((item) => ({ ...item, role }))),
    ...fromPicker(byId("labels-folder"))
      .filter(mayHoldLabels)
      .map((item) => ({ ...item, role: "labels" })),
  ];
}

function complain(text) {
  const item = Object.assign(document.createElement("li"), { textContent: text });
  byId("upload-problems").append(item);
  byId("upload-failed").hidden = false;
}

async function start() {
  const files = filesWithRoles();
  const folder = serverFolder();
  if (!files.length && !folder) throw new Error("Choose images, a table, masks, labels or a plate map first.");
  const options = {
    ...naming(),
    nucleus_channel: byId("nucleus-channel").value.trim() || null,
    plate: byId("plate").value.trim() || null,
    one_cell_per_image: byId("one-cell").checked,
    folder_labels: byId("folder-labels").checked,
    detection_labels: byId("detection-labels").checked,
    z: byId("z").value === "plane" ? Number(byId("z-plane").value) : byId("z").value,
  };
  if (folder) await post(imports, { ...options, folder, in_place: byId("in-place").checked });
  if (files.length) await importFiles(files, options);
}

async function importFiles(files, options) {
  const { id } = await post(imports, options);
  Object.assign(byId("upload-progress"), { max: bytes(files) || 1, value: 0 });
  await sendFiles(`${imports}/${id}`, files, { sent: showProgress, refused: complain });
  const table = files.find(({ role }) => role === "table");
  const columns = table ? await pickColumns(`${imports}/${id}`, table.name) : {};
  if (columns) await post(`${imports}/${id}/start`, { columns });
}

function showProgress(bytes, name) {
  byId("upload-progress").value += bytes;
  byId("upload-text").textContent = `Uploading ${name}`;
}

function setBusy(busy) {
  byId("import-fields").disabled = byId("start").disabled = busy;
  byId("uploading").hidden = !busy;
}

function forget() {
  chosen.clear();
  byId("unfinished")?.remove();
  for (const input of [...ROLES, "labels-folder", "folder"].map(byId)) if (input) input.value = "";
  showChosen();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await showPreview(); // it may ask for the wells to be confirmed
  if (byId("import-fields").disabled || !form.reportValidity()) return;
  byId("upload-problems").replaceChildren();
  byId("upload-failed").hidden = true;
  setBusy(true);
  await start().then(forget, (error) => complain(error.message));
  setBusy(false);
  fold.open = !byId("upload-failed").hidden; // closed, it makes room for the report
  fold.querySelector("summary").focus();
  document.body.dispatchEvent(new Event("refresh"));
});

byId("z").addEventListener("change", () => (byId("z-number").hidden = byId("z").value !== "plane"));
byId("forget").addEventListener("click", forget);
byId("show-preview")?.addEventListener("click", showPreview);
for (const id of ["folder", "pattern", "swap-wells"]) byId(id)?.addEventListener("change", showPreview);

for (const button of form.querySelectorAll("[data-picker]")) {
  const input = byId(button.dataset.picker);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    choose(fromPicker(input));
    input.value = "";
  });
}

// The whole page takes a drop: a near miss would otherwise open the file in place of the page.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  fold.open = true;
  byId("dropzone").classList.add("over");
});

document.addEventListener("dragleave", () => byId("dropzone").classList.remove("over"));

document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("dropzone").classList.remove("over");
  if (byId("import-fields").disabled)
    return complain("Wait for this upload to end, then drop more.");
  fromDrop(event.dataTransfer).then(choose, (error) => complain(error.message));
});

addEventListener("beforeunload", (event) => {
  if (byId("import-fields").disabled) event.preventDefault();
});

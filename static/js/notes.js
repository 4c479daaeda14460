// The dialog for a person's note on a cell.

import { get } from "./api.js";

const dialog = document.getElementById("noting");
const field = dialog.querySelector("input");
let shown = null;

/** `save(text)` is called unless the person cancels. */
export async function editNote(api, cell, save) {
  shown = cell;
  field.value = cell.note ?? "";
  field.form.onsubmit = () => save(field.value.trim());
  dialog.showModal();
  if (cell.note !== undefined) return;
  // One from an earlier visit must not be written over unseen.
  const history = await get(`${api}/cells/${cell.id}/history`).catch(() => null);
  const earlier = new Map(Object.entries(history?.notes ?? {})).get(dialog.dataset.person);
  if (earlier && shown === cell) field.value = `${earlier} ${field.value}`.trimEnd();
}

dialog.querySelector("[type=button]").addEventListener("click", () => dialog.close());

// A cell in its field. It is pictures only, so that it gives away nothing to a blind labeller.

import { channelCount, look, onLookChange, pictureUrl } from "./look-state.js";

const NEIGHBOURHOOD = 4; // crops wide
const dialog = document.getElementById("look-field");
const [near, whole] = dialog.querySelectorAll("img");
const problem = dialog.querySelector(".notice");
let cell;

export function showInField(cellId) {
  if (dialog.open || !channelCount) return dialog.close();
  cell = cellId;
  for (const picture of [near, whole]) picture.classList.add("waiting"); // it is another cell's
  dialog.showModal();
  return load();
}

function load() {
  const span = Math.max(NEIGHBOURHOOD, 2 * look.span);
  problem.hidden = true;
  near.src = pictureUrl(`/cells/${cell}/crop.png`, { size: 560, span, bar: true });
  whole.src = pictureUrl(`/cells/${cell}/field.png`);
}

for (const picture of [near, whole]) {
  picture.addEventListener("load", () => picture.classList.remove("waiting"));
  picture.addEventListener("error", () => (problem.hidden = false));
}
dialog.addEventListener("click", () => dialog.close());
dialog.addEventListener("keydown", (event) => {
  if (["Escape", "Enter", " "].includes(event.key)) event.stopPropagation();
});
onLookChange(() => dialog.open && load());

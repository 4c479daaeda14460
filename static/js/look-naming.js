// A manager names and colours the channels for the whole project.

import { put } from "./api.js";
import { api, recolour } from "./look-state.js";

const byId = (id) => document.getElementById(`look-${id}`);
const dialog = byId("naming");
const problem = dialog.querySelector(".notice");

function rowOf({ stored_name: stored, name, colour }, index) {
  const row = byId("naming-row").content.firstElementChild.cloneNode(true);
  const [text, picker] = row.querySelectorAll("input");
  const number = `Channel ${index + 1}`;
  row.querySelector("span").textContent = stored == index + 1 ? number : `${number} (${stored})`;
  Object.assign(text, { value: name });
  Object.assign(picker, { value: colour, ariaLabel: `Colour of channel ${index + 1}` });
  return row;
}

function typed(row) {
  const [name, colour] = [...row.querySelectorAll("input")].map(({ value }) => value);
  return { name, colour };
}

/** `onSaved` gets the channels as they are afterwards. */
export function offerNaming(channels, onSaved) {
  async function save() {
    const body = { channels: [...byId("names").children].map(typed) };
    ({ channels } = await put(`${api}/channels`, body));
    dialog.close();
    onSaved(channels);
    recolour();
  }
  const complain = ({ message }) => Object.assign(problem, { hidden: false, textContent: message });

  byId("edit").hidden = false;
  byId("edit").addEventListener("click", () => {
    byId("names").replaceChildren(...channels.map(rowOf));
    problem.hidden = true;
    dialog.showModal();
  });
  dialog.querySelector("[name=cancel]").addEventListener("click", () => dialog.close());
  dialog.querySelector("[name=save]").addEventListener("click", () => save().catch(complain));
  dialog.addEventListener("close", () => byId("button").focus());
  dialog.addEventListener("change", (event) => event.stopPropagation());
  dialog.addEventListener("keydown", (event) => {
    event.stopPropagation(); // typing a name labels no cell
    if (event.key !== "Enter" || event.target.type !== "text") return;
    event.preventDefault();
    save().catch(complain);
  });
}

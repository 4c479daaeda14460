// The View control of templates/project/look_parts.html, and what pages need to follow it.

import { get } from "./api.js";
import { offerNaming } from "./look-naming.js";
import { api, change, channelCount, look, onLookChange, panel, usual } from "./look-state.js";

export { showInField } from "./look-field.js";
export { cropUrl, onLookChange, pictureUrl } from "./look-state.js";

export const toggleOutline = () => change({ outline: !look.outline });

/** All channels, then each alone. */
export function cycleChannel() {
  if (channelCount > 1) change({ alone: (look.alone + 1) % (channelCount + 1) });
}

const byId = (id) => document.getElementById(`look-${id}`);
const rows = look.channels.map((_, index) => addRow(index));
const WORDING = {
  gain: (gain) => `×${Number((2 ** gain).toPrecision(2))}`,
  black: (black) => `${Math.round(100 * black)}%`,
  span: (span) => `×${span}`,
  tile: (tile) => `${Math.round((100 * tile) / usual().tile)}%`,
};

function addRow(index) {
  const row = byId("channel").content.firstElementChild.cloneNode(true);
  row.dataset.channel = index;
  row.ariaLabel = row.querySelector("strong").textContent = `Channel ${index + 1}`;
  const [shown, alone] = row.querySelectorAll("[name=shown], [name=alone]");
  shown.disabled = alone.hidden = channelCount === 1;
  alone.addEventListener("click", () => change({ alone: look.alone === index + 1 ? 0 : index + 1 }));
  return byId("channels").appendChild(row);
}

/** The part of the look that an input sets. */
const ownerOf = (input) => look.channels[input.closest("[data-channel]")?.dataset.channel] ?? look;

function word(slider) {
  slider.ariaValueText = WORDING[slider.name](slider.valueAsNumber);
  slider.nextElementSibling.textContent = slider.ariaValueText;
}

function draw() {
  document.documentElement.style.setProperty("--tile", `${look.tile}px`);
  for (const input of panel.querySelectorAll("input")) {
    input[input.type === "range" ? "value" : "checked"] = ownerOf(input)[input.name];
    if (input.type === "range") word(input);
  }
  rows.forEach((row, index) => (row.querySelector("button").ariaPressed = look.alone === index + 1));
  Object.assign(byId("state"), { textContent: state(), hidden: !state() });
}

/** A hidden or dimmed channel must not pass for a missing stain, so the button tells of it. */
function state() {
  if (look.alone) return `${rows[look.alone - 1].ariaLabel} alone`;
  const off = rows.filter((_, index) => !look.channels[index].shown);
  if (off.length) return `${off.length > 1 ? `${off.length} channels` : off[0].ariaLabel} off`;
  return look.channels.some(({ gain, black }) => gain || black) ? "adjusted" : "";
}

function name(channels) {
  channels.forEach(({ name, colour }, index) => {
    rows[index].ariaLabel = rows[index].querySelector("strong").textContent = name;
    rows[index].style.setProperty("--channel", colour);
  });
  draw();
}

async function loadNames() {
  const { channels, editable } = await get(`${api}/channels`);
  name(channels);
  if (editable) offerNaming(channels, name);
}

function complain({ message }) {
  const textContent = `The channels’ names could not be loaded. ${message}`;
  Object.assign(byId("problem"), { hidden: false, textContent });
}

panel.addEventListener("input", ({ target }) => target.type === "range" && word(target));
panel.addEventListener("change", (event) => {
  const input = event.target;
  event.stopPropagation();
  ownerOf(input)[input.name] = input.type === "range" ? input.valueAsNumber : input.checked;
  change(input.name === "shown" ? { alone: 0 } : {});
});
panel.addEventListener("keydown", (event) => event.stopPropagation()); // arrows move a slider
byId("reset").addEventListener("click", () => change(usual()));
onLookChange(draw);
draw();
if (channelCount) loadNames().catch(complain);

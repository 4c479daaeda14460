// The Outlines page: the settings, their preview, and applying them.

import { put } from "./api.js";
import { Previews } from "./previews.js";

const DEFAULTS = { method: "auto", nucleus_channel: null, size: 1, sensitivity: 0, splitting: 0 };
const READ = {
  method: String,
  nucleus_channel: (value) => Number(value) || null,
  size: (value) => Number((2 ** value).toFixed(2)), // halving is as far as doubling
  sensitivity: Number,
  splitting: Number,
};

const byId = (id) => document.getElementById(id);
const form = byId("settings");
const rounds = [...document.querySelectorAll(".previews")];
const previews = new Previews(form.dataset.api);
let saved = JSON.parse(form.dataset.saved);
let settings;
let round = 0;

function adopt(wanted) {
  for (const [name, value] of Object.entries(wanted)) {
    byId(name).value = name === "size" ? Math.log2(value) : (value ?? "");
  }
  change(wanted);
}

function change(wanted) {
  settings = wanted;
  describe();
  previews.show(rounds[round].children, settings);
}

const isSaved = (name) => settings[name] === saved[name];

function describe() {
  const signed = (value) => (value ? `${value > 0 ? "+" : "−"}${Math.abs(value)}` : "usual");
  const { size, sensitivity, splitting } = settings;
  const texts = {
    size: [size === 1 ? "as estimated" : `× ${size}`, ...across()].join(", "),
    sensitivity: signed(sensitivity),
    splitting: signed(splitting),
  };
  for (const [name, text] of Object.entries(texts)) {
    byId(name).ariaValueText = text;
    if (byId(`${name}-text`).value !== text) byId(`${name}-text`).value = text;
  }
  byId("unapplied").hidden = Object.keys(settings).every(isSaved);
  byId("found")?.toggleAttribute("hidden", settings.method !== "auto");
}

/** The size in pixels, if known: another method or channel has its own estimate. */
function across() {
  if (!["method", "nucleus_channel"].every(isSaved)) return [];
  const diameters = JSON.parse(byId("estimates").dataset.diameters);
  const ends = [Math.min(...diameters), Math.max(...diameters)];
  return [`${[...new Set(ends.map((end) => Math.round(end * settings.size)))].join("–")} px`];
}

async function apply() {
  const sent = settings;
  const replace_edited = byId("replace-edited")?.checked ?? false;
  await put(`${form.dataset.api}/outlines`, { ...sent, replace_edited });
  saved = sent;
  if (replace_edited) byId("replace-edited").checked = false;
  describe();
  document.body.dispatchEvent(new Event("refresh"));
}

form.addEventListener("input", ({ target: { name, value } }) => {
  if (name in READ) change({ ...settings, [name]: READ[name](value) });
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("refusal").hidden = true;
  await apply().catch((error) => {
    Object.assign(byId("refusal"), { hidden: false, textContent: error.message });
  });
});

// Enter on a slider must not outline the whole project again.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});

byId("defaults").addEventListener("click", () => adopt(DEFAULTS));

byId("other")?.addEventListener("click", () => {
  round = (round + 1) % rounds.length;
  rounds.forEach((list, index) => (list.hidden = index !== round));
  change(settings);
});

// A job may estimate the size anew.
new MutationObserver(describe).observe(byId("estimates"), { attributes: true });

adopt(saved);

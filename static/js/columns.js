// The step between uploading a feature table and importing it: what each column is taken for.

import { get } from "./api.js";
import { counted } from "./wording.js";

const WORDS = {
  feature: "Feature",
  ignore: "Leave out",
  label: "Label (stage)",
  parent: "Parent of the label",
  grandparent: "Parent of that parent",
  file: "Image’s file name",
  line: "Cell line",
  x: "Position x",
  y: "Position y",
  id: "Cell’s ID",
  source: "Source of the label",
};

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const selects = () => [...byId("column-rows").querySelectorAll("select")];
const wordsFor = (role) => WORDS[role] ?? role[0].toUpperCase() + role.slice(1);

export const isTable = ({ name }) => /^[^/]*\.((csv|tsv|txt)(\.gz)?|xlsx?|parquet)$/i.test(name);

/** Resolves to the roles that the person changed, by heading, or to null if they cancel. */
export async function pickColumns(importUrl, file) {
  const { columns, roles } = await get(`${importUrl}/columns?${new URLSearchParams({ file })}`);
  const rank = ({ role }) => ["ignore", "feature"].indexOf(role); // hundreds of features come last
  const sorted = columns.toSorted((a, b) => rank(a) - rank(b));
  byId("column-rows").replaceChildren(...sorted.map((column) => row(column, roles)));
  byId("columns-file").textContent = file;
  summarise();
  const dialog = byId("columns");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue !== "import") return null;
  const changed = selects().filter((select) => select.value !== select.dataset.found);
  return Object.fromEntries(changed.map((select) => [select.name, select.value]));
}

function row({ name, role, reason, examples }, roles) {
  const select = element("select", { name, ariaLabel: `Role of ${name}` });
  select.append(...roles.map((each) => new Option(wordsFor(each), each, false, each === role)));
  select.dataset.found = role;
  const choice = element("td");
  choice.append(select, element("span", { className: "quiet small", textContent: ` ${reason}` }));
  const line = element("tr");
  line.append(
    element("th", { scope: "row", textContent: name }),
    element("td", { className: "quiet", textContent: examples.join(" · ") }),
    choice,
  );
  return line;
}

function summarise() {
  const roles = selects().map((select) => select.value);
  const features = counted(roles.filter((role) => role === "feature").length, "feature");
  byId("columns-summary").textContent = features + (roles.includes("label") ? "" : ", no labels");
}

// Most roles are one column's, so the column that had it gives it up.
byId("column-rows").addEventListener("change", ({ target }) => {
  if (!["feature", "ignore"].includes(target.value)) {
    const rivals = selects().filter((select) => select !== target && select.value === target.value);
    for (const rival of rivals) rival.value = "ignore";
  }
  summarise();
});

for (const button of byId("columns").querySelectorAll("button")) {
  button.addEventListener("click", () => byId("columns").close(button.value));
}

// How treatments look on the Plate page: a colour and a number for each, deeper with the dose.

import { element } from "./wells.js";
import { counted } from "./wording.js";

const SIGNS = { negative: "−", positive: "+" };
const ROLES = { negative: "negative control", positive: "positive control" };
const distinct = (values) => [...new Set(values)].filter((value) => value != null);

export class Legend {
  constructor(layout, palette) {
    const all = layout.plates.flatMap((plate) => plate.wells.map((well) => well.condition));
    this.compounds = new Map();
    for (const [name, conditions] of Map.groupBy(all, (condition) => condition.treatment)) {
      if (name === null) continue;
      const isControl = conditions.every(({ role }) => role === "negative");
      const number = this.compounds.size + 1;
      const colour = isControl ? "var(--edge)" : palette[(number - 1) % palette.length];
      const doses = distinct(conditions.map(({ dose }) => dose)).sort((a, b) => a - b);
      this.compounds.set(name, { number, colour, doses });
    }
  }

  picture(name, well) {
    const { treatment, dose, role } = well?.condition ?? {};
    const shown = this.#disc(treatment, dose);
    shown.textContent = well?.excluded ? "✕" : shown.textContent + (SIGNS[role] ?? "");
    if (dose) shown.append(element("small", { textContent: Number(dose.toPrecision(3)) }));
    shown.classList.toggle("imaged", well?.images > 0);
    shown.classList.toggle("excluded", Boolean(well?.excluded));
    const words = facts(well ? [well] : []).map(([term, text]) => `${term}: ${text}`);
    shown.title = shown.ariaLabel = [name, ...words].join("\n");
    shown.role = "img";
    return shown;
  }

  items(plate) {
    return distinct(plate.wells.map(({ condition }) => condition.treatment)).map((name) => {
      const disc = this.#disc(name);
      disc.classList.add("imaged");
      return element("li", {}, disc, name);
    });
  }

  #disc(treatment, dose) {
    const compound = this.compounds.get(treatment);
    if (!compound) return element("div", { className: "well blank" });
    const disc = element("div", { className: "well", textContent: compound.number });
    const rank = dose ? (compound.doses.indexOf(dose) + 1) / compound.doses.length : 0.5;
    disc.style.setProperty("--colour", compound.colour);
    disc.style.setProperty("--depth", `${12 + 50 * rank}%`);
    return disc;
  }
}

/** Terms and their text, for some wells or images. */
export function facts(things) {
  const conditions = things.map(({ condition }) => condition);
  const extras = distinct(conditions.flatMap(({ extra }) => Object.keys(extra)));
  const images = things.reduce((sum, thing) => sum + (thing.images ?? 1), 0);
  return [
    ["Treatment", conditions.map(({ name }) => name)],
    ["Role", conditions.map(({ role }) => ROLES[role])],
    ["Replicate", conditions.map(({ replicate }) => replicate)],
    ...extras.map((heading) => [heading, conditions.map(({ extra }) => extra[heading])]),
    ["Excluded", things.map(({ excluded }) => excluded)],
    ["Images", things.length ? [images] : []],
  ]
    .map(([term, values]) => [term, distinct(values)])
    .filter(([, values]) => values.length)
    .map(([term, values]) => [
      term,
      values.length > 3 ? counted(values.length, "value") : values.join(", "),
    ]);
}

export function summary(images) {
  const { Treatment = "no treatment", Role, Replicate } = Object.fromEntries(facts(images));
  const bare = images.filter(({ condition }) => !condition.name).length;
  const rest = bare && bare < images.length && `${bare} with no treatment`;
  return [Treatment, Role, Replicate && `replicate ${Replicate}`, rest].filter(Boolean).join(" · ");
}

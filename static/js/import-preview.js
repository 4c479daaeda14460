// Shows what an import would find, before anything is sent or read.

import { post } from "./api.js";
import { element, rowName, wellName } from "./wells.js";
import { counted } from "./wording.js";

const PLATES_DRAWN = 6;

const byId = (id) => document.getElementById(id);
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
let latest = { asked: null, shown: Promise.resolve() };

/** Each source is `{folder}` or `{names}`. Resolves once their preview is on the page. */
export function preview(url, sources, naming) {
  const asked = JSON.stringify([sources, naming]);
  if (asked === latest.asked) return latest.shown;
  byId("preview").hidden = sources.length === 0;
  byId("found").replaceChildren(element("p", { className: "quiet" }, "Looking at the names…"));
  const answers = Promise.all(sources.map((source) => post(url, { ...source, ...naming }, 0)));
  const unlessOutdated = (show) => (outcome) => asked === latest.asked && show(outcome);
  latest = { asked, shown: answers.then(unlessOutdated(draw), unlessOutdated(explain)) };
  return latest.shown;
}

function explain(error) {
  const text = error.status === 413 ? "There are too many files for a preview." : error.message;
  byId("found").replaceChildren(element("p", { className: "notice warn" }, text));
  askToConfirm(false);
  latest.asked = null; // the folder may be there the next time
}

function draw(answers) {
  byId("found").replaceChildren(...answers.flatMap(parts));
  askToConfirm(answers.some((found) => found.wells_unsure));
}

function askToConfirm(unsure) {
  byId("unsure").hidden = !unsure;
  Object.assign(byId("wells-right"), { required: unsure, checked: false });
}

function parts(found) {
  const [drawn, more] = [found.plates.slice(0, PLATES_DRAWN), found.plates.slice(PLATES_DRAWN)];
  const others = more.length ? [fold(`${counted(more.length, "plate")} more`, more.map(title))] : [];
  return [
    element("h3", {}, `${counted(found.fields, "field")} in ${counted(found.files, "file")}`),
    facts(found),
    element("div", { className: "plates-found" }, ...drawn.map(plate)),
    ...others,
    ...found.notes.map((note) => element("p", { className: "notice warn small" }, note)),
    ...found.problems.map((each) => leftOut("Not imported", each, "notice bad small")),
    ...found.skipped.map((each) => leftOut("Skipped", each, "quiet small")),
  ];
}

function facts(found) {
  const layout = ({ names, fields }) =>
    names.join(", ") + (found.channels.length > 1 ? ` (${counted(fields, "field")})` : "");
  const listed = Object.entries({
    Names: found.schemes.join(", "),
    Channels: found.channels.map(layout).join("; "),
    Sites: found.sites,
    "Time points": found.time_points,
    "Z planes": found.z_planes > 1 && found.z_planes,
    "Pixel size": found.pixel_sizes_um.map((size) => `${+size.toPrecision(4)} µm`).join(", "),
    Treatments: found.treatments.slice(0, 20).join(", "),
  }).filter(([, value]) => value);
  const terms = listed.flatMap(([name, value]) => [
    element("dt", { className: name === "Treatments" ? "not-for-crops" : "" }, name),
    element("dd", {}, value),
  ]);
  return element("dl", { className: "facts-found small" }, ...terms);
}

const title = ({ name, wells }) => `${name || "Plate"}: ${counted(Object.keys(wells).length, "well")}`;

function plate(found) {
  const names = Object.keys(found.wells);
  const well = (name) => {
    const fields = found.wells[name] ?? 0;
    const hint = `${name}: ${counted(fields, "field")}`;
    return element("td", { className: fields ? "imaged" : "", title: hint });
  };
  const heading = (text) => element("th", {}, text);
  const line = (row) => [heading(rowName(row)), ...upTo(found.columns).map((c) => well(wellName(row, c)))];
  const lines = [["", ...upTo(found.columns)].map(heading), ...upTo(found.rows).map(line)];
  const table = element("table", {}, ...lines.map((cells) => element("tr", {}, ...cells)));
  const ariaLabel = `Wells: ${names.slice(0, 96).join(", ")}${names.length > 96 ? " and more" : ""}`;
  const picture = element("div", { role: "img", ariaLabel }, table);
  return element("figure", {}, element("figcaption", { className: "small" }, title(found)), picture);
}

function leftOut(kind, { reason, count, examples }, className) {
  const more = count > examples.length ? [`and ${counted(count - examples.length, "other")}`] : [];
  return fold(`${kind}, ${counted(count, "file")}: ${reason}`, [...examples, ...more], className);
}

function fold(summary, lines, className = "quiet small") {
  const items = lines.map((line) => element("li", {}, line));
  const list = element("ul", { className: "problems", tabIndex: 0 }, ...items);
  return element("details", { className }, element("summary", {}, summary), list);
}

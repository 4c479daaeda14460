// Says when images that are read in place have lost their files, and relinks them.

import { get, pause, post } from "./api.js";
import { counted } from "./wording.js";

const byId = (id) => document.getElementById(id);
const form = byId("relink");
const api = form.dataset.api;

async function check() {
  const { missing, changed, examples } = await get(`${api}/links`);
  const faults = [
    missing && `The files of ${counted(missing, "image")} are missing.`,
    changed && `The files of ${counted(changed, "image")} have changed.`,
  ];
  byId("unlinked").textContent = faults.filter(Boolean).join(" ");
  byId("unlinked-example").textContent = examples[0] ?? "";
  form.hidden = !missing && !changed;
}

async function relink() {
  let report = await post(`${api}/links`, { folder: byId("new-folder").value });
  document.body.dispatchEvent(new Event("refresh"));
  while (["waiting", "running"].includes(report.job.state)) {
    await pause(500);
    report = await get(`${api}/imports/${report.id}`);
  }
  location.reload(); // for the pictures
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  relink().catch((error) => (byId("relink-failed").textContent = error.message));
});

check();

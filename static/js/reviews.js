// The review page: a label can be given only once a cell is ticked.

import "./shortcuts.js";

const form = document.getElementById("review");
const give = document.getElementById("give");

form.addEventListener("change", () => (give.disabled = !form.querySelector(":checked")));

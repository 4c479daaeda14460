// Makes it plain that edits to the stages are not saved yet.

const form = document.getElementById("stages");
let unsaved = false;

form.addEventListener("input", () => {
  unsaved = true;
  document.getElementById("save").classList.add("primary");
  document.getElementById("save-state").textContent = "Your changes are not saved yet.";
});

form.addEventListener("submit", () => (unsaved = false));

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

// The review page's keys. Each one presses the control that carries it.

const form = document.getElementById("review");
const give = document.getElementById("give");
const controls = [...form.querySelectorAll("[data-key]")];
let sent = false;

form.addEventListener("change", () => (give.disabled = !form.querySelector(":checked")));

form.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});

addEventListener("pageshow", () => (sent = false));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const confirms = event.key === "Enter" && !event.target.closest("a, button, summary");
  const control = confirms ? give : controls.find(({ dataset }) => dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  control.click();
});

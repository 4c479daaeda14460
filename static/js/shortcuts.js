// For a page that is one decision: a key presses the control that carries it as `data-key`.

let sent = false;

document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});

addEventListener("pageshow", () => (sent = false));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.key === "Enter" && event.target.closest("a, button, summary")) return;
  const controls = [...document.querySelectorAll("[data-key]")];
  const control = controls.find(({ dataset }) => dataset.key === event.key);
  if (!control) return;
  event.preventDefault();
  control.click();
});

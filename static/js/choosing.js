// Ticking thumbnails. The list stops updating meanwhile, or a refresh would clear the ticks.

const list = document.getElementById("images");

list.addEventListener("htmx:config:request", keepTicks);
list.addEventListener("htmx:before:swap", keepTicks);

function keepTicks(event) {
  if (list.querySelector(".thumbnails :checked")) event.preventDefault();
}

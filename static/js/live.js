// The parts of a page that update by themselves: see `live` in templates/parts.html.

const stale = document.getElementById("stale");

document.addEventListener("htmx:config:request", (event) => {
  const reading = !getSelection().isCollapsed && getSelection().containsNode(event.target, true);
  if (document.hidden || reading) event.preventDefault();
});

document.addEventListener("htmx:before:response", (event) => {
  stale.hidden = event.detail.ctx.response.raw.ok;
  if (!stale.hidden) event.preventDefault();
});

document.addEventListener("htmx:error", () => (stale.hidden = false));

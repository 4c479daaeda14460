// The parts of a page that update by themselves: see `live` in templates/parts.html.

const RELOAD_MS = 10_000; // a person may decline to leave, and is then asked again

const failing = new Set();
let reloadedAt = -Infinity;

function isBeingRead(part) {
  return !getSelection().isCollapsed && getSelection().containsNode(part, true);
}

/** One part's success must not hide that another is out of date. */
function report(part, ok) {
  if (ok) failing.delete(part);
  else failing.add(part);
  document.getElementById("stale").hidden = ![...failing].some((each) => each.isConnected);
}

/** Once signed out, every part is told to reload the page, and each would cut off the one before. */
function mayReload() {
  if (performance.now() - reloadedAt < RELOAD_MS) return false;
  reloadedAt = performance.now();
  return true;
}

document.addEventListener("htmx:config:request", (event) => {
  if (document.hidden || isBeingRead(event.target)) event.preventDefault();
});

document.addEventListener("htmx:before:response", (event) => {
  const { ok, headers } = event.detail.ctx.response.raw;
  report(event.target, ok);
  const wanted = headers.has("HX-Refresh") ? mayReload() : ok && !isBeingRead(event.target);
  if (!wanted) event.preventDefault();
});

document.addEventListener("htmx:error", (event) => report(event.target, false));

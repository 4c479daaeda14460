// What a key press means. A plain digit or letter is always a stage's, so no command has one.

const COMMANDS = {
  Enter: "accept",
  " ": "skip",
  Backspace: "undo",
  Escape: "deselect",
  "?": "help",
  "Shift+Backspace": "redo",
  "Ctrl+z": "undo",
  "Ctrl+Shift+z": "redo",
  "Ctrl+y": "redo",
  "Ctrl+a": "all",
  "Shift+v": "view",
  "Shift+n": "note",
  "Shift+f": "field",
  "Shift+o": "outline",
  "Shift+c": "channel",
  "Shift+w": "origin",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** One of `{command}`, `{arrow: [across, down]}` and `{keys}`, which a stage may have. */
export function meaningOf(event) {
  const control = event.ctrlKey || event.metaKey;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const shifted = event.shiftKey && key !== "?";
  if (event.altKey) return {};
  const command = COMMANDS[`${control ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${key}`];
  if (command || control) return { command };
  if (key in ARROWS) return { arrow: ARROWS[key] };
  // By position too: on a French keyboard the digits need Shift.
  const digit = event.code.match(/^Digit(\d)$/)?.[1];
  return { keys: [digit, shifted ? null : key].filter(Boolean) };
}

/** Whether the focused control has its own use for this key. */
export function belongsToControl({ target, key }) {
  if (target.closest("textarea, select, input:not([type=checkbox], [type=range])")) return true;
  if (target.closest("input, [popover]") && (key in ARROWS || key === "Escape")) return true;
  return Boolean(target.closest("a, button, summary, input")) && ["Enter", " "].includes(key);
}

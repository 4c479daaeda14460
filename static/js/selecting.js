// Choosing cells with the mouse: a click, with Shift for a range or Ctrl for one more, or a drag.

/** `act(action)` runs a change of the selection and draws it. */
export function selectByPointer(grid, sitting, act) {
  let dragging = false;

  function withinRectangle(corner) {
    const { columns } = grid;
    const axes = [(index) => index % columns, (index) => Math.floor(index / columns)];
    const between = (at, index) => (at(index) - at(sitting.anchor)) * (at(index) - at(corner)) <= 0;
    return (index) => axes.every((at) => between(at, index));
  }

  grid.list.addEventListener("mousedown", (event) => {
    const index = grid.indexOf(event.target);
    if (index < 0 || event.button !== 0) return;
    const how = event.shiftKey ? "extend" : event.ctrlKey || event.metaKey ? "toggle" : "point";
    dragging = how === "point";
    act(() => sitting[how](index));
  });

  grid.list.addEventListener("mouseover", (event) => {
    const index = grid.indexOf(event.target);
    dragging &&= event.buttons === 1;
    if (!dragging || index < 0 || index === sitting.cursor) return;
    act(() => sitting.extend(index, withinRectangle(index)));
  });

  addEventListener("mouseup", () => (dragging = false));
}

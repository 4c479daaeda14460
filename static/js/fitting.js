// Sizes the tiles so that a whole batch fills the desk. Zoomed out, a batch has more cells.

import { look, onLookChange, usual } from "./look-state.js";

const USUAL_BATCH = 24;

const zoom = () => look.tile / usual().tile;

export const batchSize = () =>
  zoom() < 1 ? 5 * Math.round(USUAL_BATCH / zoom() ** 2 / 5) : USUAL_BATCH;

/**
 * The list's stylesheet gives `--chrome`, by how much a row is higher than a tile is wide, and the
 * `--least` width, below which the batch scrolls instead.
 */
export function fitTiles(desk, list) {
  function fit() {
    const pixels = (name) => parseFloat(getComputedStyle(list).getPropertyValue(name));
    const [chrome, least] = ["--chrome", "--least"].map(pixels);
    const [width, height, count] = [desk.clientWidth, desk.clientHeight, batchSize()];
    const sideIn = (columns) =>
      Math.min(width / columns, height / Math.ceil(count / columns) - chrome);
    const sides = Array.from({ length: count }, (_, index) => sideIn(index + 1));
    const side = Math.max(...sides, least) * Math.max(zoom(), 1);
    const columns = sides.indexOf(side) + 1 || Math.max(1, Math.floor(width / side));
    list.style.setProperty("--side", `${Math.floor(side)}px`);
    list.style.setProperty("--columns", columns);
  }
  new ResizeObserver(fit).observe(desk);
  new MutationObserver(fit).observe(desk, { attributeFilter: ["class"] });
  onLookChange(fit);
}

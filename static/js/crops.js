// A cell's picture on the desk.

import { cropUrl } from "./look.js";

const RELOAD_MS = 2000;

/** It follows the look on `refresh`, and tries again if it failed. */
export function cropOf(id, { large = false, alt = "Cell" } = {}) {
  const picture = Object.assign(new Image(), { alt, draggable: false });
  const load = () => (picture.src = cropUrl(id, { large }));
  const failed = () => picture.complete && !picture.naturalWidth;
  picture.refresh = () => {
    if (failed() || picture.getAttribute("src") !== cropUrl(id, { large })) load();
  };
  const retry = () => picture.isConnected && picture.refresh();
  picture.addEventListener("error", () => setTimeout(retry, RELOAD_MS));
  load();
  return picture;
}

/** Whether it has loaded, and nearly all of it is within `frame` and the window. */
export function isInView(picture, frame) {
  const [own, outer] = [picture.getBoundingClientRect(), frame.getBoundingClientRect()];
  const seen = Math.min(own.bottom, outer.bottom, innerHeight) - Math.max(own.top, outer.top, 0);
  // Crops are square. What stands in for one whose file is missing is not.
  const isCrop = picture.naturalWidth > 0 && picture.naturalWidth === picture.naturalHeight;
  return isCrop && own.height > 0 && seen >= 0.8 * own.height;
}

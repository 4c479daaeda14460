// The pixels under the viewer: the whole field, small, and over it the part in sight, sharp.

const OVERVIEW = 1024;
const SMALLEST = 16;
const LARGEST = 4096;
const GRID = 128; // parts are cut along it, so that a small move needs no new one
const SETTLE_MS = 120;

const boundsOf = ({ left, top, right, bottom }) =>
  L.latLngBounds([top - 0.5, left - 0.5], [bottom - 0.5, right - 0.5]);
const longerSide = ({ left, top, right, bottom }) => Math.max(right - left, bottom - top);
const within = (value, low, high) => Math.min(Math.max(value, low), high);

export class FieldPicture {
  #overview;
  #detail;
  #wanted;
  #timer;

  /** `urlOf` turns parameters of `picture.png` into an address. */
  constructor(map, width, height, urlOf, onError) {
    Object.assign(this, { map, width, height, urlOf, onError });
    const whole = boundsOf({ left: 0, top: 0, right: width, bottom: height });
    this.#overview = L.imageOverlay(this.#overviewUrl, whole, { className: "overview" });
    this.#overview.on("error", onError).addTo(map);
    map.on("moveend", () => this.#sharpenSoon());
    this.#sharpenSoon();
  }

  get #overviewUrl() {
    const size = within(Math.max(this.width, this.height), SMALLEST, OVERVIEW);
    return this.urlOf({ outlines: false, size });
  }

  /** After a change of the look. */
  redraw() {
    this.#overview.setUrl(this.#overviewUrl);
    this.#sharpen();
  }

  #sharpenSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sharpen(), SETTLE_MS);
  }

  async #sharpen() {
    const part = this.#partInSight();
    const scale = Math.min(2 ** this.map.getZoom() * devicePixelRatio, 1);
    const needed = Math.max(this.width, this.height) * scale > OVERVIEW;
    const size = within(Math.ceil(longerSide(part) * scale), SMALLEST, LARGEST);
    const url = needed ? this.urlOf({ outlines: false, size, ...part }) : null;
    if (url === this.#wanted) return;
    this.#wanted = url;
    const picture = url && (await this.#load(url));
    if (url !== this.#wanted) return;
    this.#detail?.remove();
    this.#detail = picture && L.imageOverlay(picture, boundsOf(part), { className: "detail" });
    this.#detail?.addTo(this.map);
  }

  #load(src) {
    const picture = Object.assign(new Image(), { src });
    return new Promise((resolve) => {
      picture.addEventListener("load", () => resolve(picture));
      picture.addEventListener("error", () => resolve(void this.onError()));
    });
  }

  #partInSight() {
    const sight = this.map.getBounds();
    const before = (at, end) => within(Math.floor(at / GRID), 0, Math.ceil(end / GRID) - 1) * GRID;
    const after = (at, end) => Math.min(before(at + 1, end) + GRID, end);
    return {
      left: before(sight.getWest(), this.width),
      top: before(sight.getSouth(), this.height),
      right: after(sight.getEast(), this.width),
      bottom: after(sight.getNorth(), this.height),
    };
  }
}

/** Keeps a scale bar true while the map zooms. `pixelUm` is 0 where it is not known. */
export function keepScale(map, bar, pixelUm) {
  function draw() {
    const perScreenPixel = (pixelUm || 1) / 2 ** map.getZoom();
    const most = 140 * perScreenPixel;
    const power = 10 ** Math.floor(Math.log10(most));
    const length = [5, 2, 1].find((n) => n * power <= most) * power;
    bar.style.width = `${length / perScreenPixel}px`;
    bar.textContent = `${Number(length.toPrecision(1))} ${pixelUm ? "µm" : "px"}`;
  }
  map.on("zoom", draw);
  draw();
}

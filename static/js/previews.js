// Keeps the Outlines page's tiles showing what the latest settings find.

import { ApiError } from "./api.js";
import { counted } from "./wording.js";

// The server finishes a preview even if the browser hangs up. So no request is aborted: only a
// few are under way at once, and the answer to one that has gone stale is dropped.
const AT_ONCE = 2;

export class Previews {
  #api;
  #due = [];
  #query;
  #lanes = 0;

  constructor(api) {
    this.#api = api;
  }

  show(tiles, settings) {
    this.#query = new URLSearchParams(Object.entries(settings).filter(([, v]) => v !== null));
    this.#due = [...tiles];
    for (const tile of tiles) tile.ariaBusy = "true";
    while (this.#lanes < AT_ONCE && this.#due.length) this.#work();
  }

  async #work() {
    this.#lanes += 1;
    for (let tile; (tile = this.#due.shift()); ) {
      const query = this.#query;
      const url = `${this.#api}/images/${tile.dataset.image}/preview.png?${query}`;
      const result = await download(url).catch((error) => ({ error }));
      if (query === this.#query) fill(tile, result);
    }
    this.#lanes -= 1;
  }
}

async function download(url) {
  const response = await fetch(url).catch(() => Promise.reject(new ApiError(0)));
  if (response.ok) {
    return { picture: await response.blob(), cells: Number(response.headers.get("X-Cells")) };
  }
  throw new ApiError(response.status, (await response.json().catch(() => null))?.detail);
}

function fill(tile, { picture, cells, error }) {
  const [image, problem] = tile.querySelector(".picture").children;
  if (picture) {
    const old = image.src;
    image.src = URL.createObjectURL(picture);
    URL.revokeObjectURL(old);
  }
  image.hidden = !picture;
  Object.assign(problem, { hidden: !error, textContent: error?.message ?? "" });
  tile.querySelector(".found").textContent = error ? "" : counted(cells, "cell");
  tile.ariaBusy = "false";
}

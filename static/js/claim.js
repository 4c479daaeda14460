// Something that only one of a browser's tabs may do at a time.
// Web Locks would do, but a server on a lab's network, over plain HTTP, does not get them.

export const TAB = crypto.getRandomValues(new Uint32Array(2)).join("");

export class Claim {
  #key;
  #lasts;

  /** A tab that crashes loses its claim after `lasts` milliseconds. */
  constructor(key, lasts) {
    this.#key = key;
    this.#lasts = lasts;
    addEventListener("pagehide", () => this.release());
  }

  get held() {
    return this.#stored?.tab === TAB;
  }

  /** Takes or renews the claim, unless another tab has it. */
  take() {
    const free = this.held || !(Math.abs(Date.now() - this.#stored?.at) < this.#lasts);
    if (free) localStorage.setItem(this.#key, JSON.stringify({ tab: TAB, at: Date.now() }));
    return free;
  }

  release() {
    if (this.held) localStorage.removeItem(this.#key);
  }

  get #stored() {
    return JSON.parse(localStorage.getItem(this.#key));
  }
}

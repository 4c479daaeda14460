// Sends changes one at a time, in order, and keeps each until the server has it.
//
// Each change has a key of its own in the browser's storage, so it outlives its tab and no tab
// overwrites another's. Whichever tab holds the claim sends them all.

import { pause, post } from "./api.js";
import { Claim, TAB } from "./claim.js";

const RETRY_MS = 1500;
const CLAIM_MS = 25_000; // longer than a request may take
const SETTLE_MS = 50; // for two tabs that claim at once to see which of them was last

export class Outbox {
  #prefix;
  #claim;
  #listener;
  #sending = null;

  /**
   * `listener.changed(error)` is called after each attempt, with null if it went through;
   * `listener.refused(body, error)` when the server will never take a change.
   */
  constructor(owner, listener) {
    this.#prefix = `unsaved/${owner}/`;
    this.#claim = new Claim(`sending/${owner}`, CLAIM_MS);
    this.#listener = listener;
    addEventListener("storage", ({ key }) => key?.startsWith(this.#prefix) && this.flush());
  }

  /** The keys of what is unsent, oldest first. */
  get waiting() {
    const ours = (key) => key.startsWith(this.#prefix);
    return Object.keys(localStorage).filter(ours).sort();
  }

  add(url, body) {
    const last = parseInt(this.waiting.at(-1)?.slice(this.#prefix.length) ?? "0", 10);
    const key = `${this.#prefix}${String(last + 1).padStart(9, "0")}/${TAB}`;
    localStorage.setItem(key, JSON.stringify({ url, body }));
    this.flush();
  }

  /** Resolves once nothing is left to send. */
  flush() {
    if (this.waiting.length) this.#sending ??= this.#drain();
    return this.#sending;
  }

  async #drain() {
    while (this.waiting.length) {
      this.#claim.take();
      await pause(SETTLE_MS);
      const error = await this.#sendWhileClaimed();
      this.#claim.release();
      if (!error) continue;
      this.#listener.changed(error);
      await pause(RETRY_MS);
    }
    this.#sending = null;
    this.#listener.changed(null);
  }

  /** Returns the error that stopped it, if one did. */
  async #sendWhileClaimed() {
    while (this.#claim.held && this.waiting.length) {
      this.#claim.take();
      const [key] = this.waiting;
      const { url, body } = JSON.parse(localStorage.getItem(key));
      try {
        await post(url, body);
      } catch (error) {
        if (!error.final) return error;
        this.#listener.refused(body, error);
      }
      localStorage.removeItem(key);
      this.#listener.changed(null);
    }
  }
}

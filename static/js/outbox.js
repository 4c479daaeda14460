// Sends changes one at a time, in order, and keeps each until the server has it.

import { pause, post } from "./api.js";

const RETRY_MS = 1500;

export class Outbox {
  #key;
  #listener;
  #sending = null;

  /**
   * `listener.changed(error)` is called after each attempt, with no error if it went through;
   * `listener.refused(body, error)` when the server will never take a change.
   * What is unsent survives a reload, and a trip to the sign-in page, under `key`.
   */
  constructor(key, listener) {
    this.#key = key;
    this.#listener = listener;
    this.waiting = JSON.parse(sessionStorage.getItem(key)) ?? [];
  }

  add(url, body) {
    this.waiting.push({ url, body });
    this.#store();
    this.flush();
  }

  /** Resolves once nothing is left to send. */
  flush() {
    if (this.waiting.length) this.#sending ??= this.#drain();
    return this.#sending;
  }

  async #drain() {
    while (this.waiting.length) await this.#attempt(this.waiting[0]);
    this.#sending = null;
  }

  async #attempt({ url, body }) {
    try {
      await post(url, body);
    } catch (error) {
      if (!error.final) {
        this.#listener.changed(error);
        return pause(RETRY_MS);
      }
      this.#listener.refused(body, error);
    }
    this.waiting.shift();
    this.#store();
    this.#listener.changed(null);
  }

  #store() {
    sessionStorage.setItem(this.#key, JSON.stringify(this.waiting));
  }
}

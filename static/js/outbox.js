// Sends changes one at a time, in order, and keeps each until the server has it.
//
// Each change has a key of its own in the browser's storage, so it outlives its tab and no tab
// overwrites another's. Whichever tab holds the claim sends them all. Should two tabs both think
// that they do, a change is sent twice. So each copy says how much of the server's log its sender
// had seen, and is not saved if its cells have changed since. It is then sent again only if it is
// still waiting, which shows that nothing after it has been sent.

import { get, pause, post } from "./api.js";
import { Claim, TAB } from "./claim.js";

const RETRY_MS = 1500;
const CLAIM_MS = 25_000; // longer than a request may take
const SETTLE_MS = 50; // for two tabs that claim at once to see which of them was last

export class Outbox {
  #api;
  #prefix;
  #user;
  #claim;
  #listener;
  #sending = null;
  #seen = 0;
  #answered = new Map(); // by key
  #added = 0; // no key comes twice, or a slow tab could remove a change that it has not sent

  /**
   * `listener.changed(error)` is called after each attempt, with null if it went through;
   * `listener.refused(body, error)` when the server will never take a change.
   */
  constructor({ api, owner }, listener) {
    this.#api = api;
    this.#prefix = `unsaved/${owner}/`;
    this.#user = parseInt(owner, 10);
    this.#claim = new Claim(`sending/${owner}`, CLAIM_MS);
    this.#listener = listener;
    addEventListener("storage", ({ key, newValue }) => {
      const isNew = newValue && key.startsWith(this.#prefix);
      if (isNew) setTimeout(() => this.flush(), RETRY_MS); // its own tab has the first go
    });
  }

  /** The keys of what is unsent, oldest first. */
  get waiting() {
    const ours = (key) => key.startsWith(this.#prefix);
    return Object.keys(localStorage).filter(ours).sort();
  }

  /**
   * `path` is within the project, which may have another name by the time that it is sent.
   * If this tab sends it, `answered` gets the server's reply, or null for a refusal.
   */
  add(path, body, answered) {
    const last = parseInt(this.waiting.at(-1)?.slice(this.#prefix.length) ?? "0", 10);
    const key = `${this.#prefix}${String(last + 1).padStart(9, "0")}/${TAB}/${this.#added++}`;
    localStorage.setItem(key, JSON.stringify({ path, body }));
    if (answered) this.#answered.set(key, answered);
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
      const change = JSON.parse(localStorage.getItem(key));
      if (!change) continue; // another tab has just sent it
      let reply = null;
      try {
        const copy = { ...change.body, seen: this.#seen, user_id: this.#user };
        reply = await post(this.#api + change.path, copy);
        this.#seen = reply.latest;
        if (reply.stale) continue;
      } catch (error) {
        if (!error.final || (await this.#hasMoved(error))) return error;
        this.#listener.refused(change.body, error);
      }
      localStorage.removeItem(key);
      this.#answered.get(key)?.(reply);
      this.#answered.delete(key);
      this.#listener.changed(null);
    }
  }

  /** A project that was renamed, or deleted for now, may still take its labels from another page. */
  async #hasMoved({ status }) {
    return status === 404 && !(await get(this.#api).catch(() => null));
  }
}

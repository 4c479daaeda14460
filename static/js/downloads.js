// Downloads that a job prepares: links and buttons with `data-prepare`, which names the export.
// Their address gives the same file directly, and its query holds the export's other choices.

import { get, pause, post } from "./api.js";

const FIRST_POLL_MS = 30;
const LAST_POLL_MS = 700;
const PATIENCE_MS = 3000; // until the direct way is offered for a job that nobody takes up
const RECENT = 10;
const template = document.getElementById("download");
const calls = `${template.dataset.api}/downloads`;
const isOpen = (job) => ["waiting", "running"].includes(job.state);
const CLOCK = { weekday: "short", hour: "numeric", minute: "numeric" };
const when = (seconds = 0) => new Date(1000 * seconds).toLocaleString("en", CLOCK);
const shown = new Map(); // by direct address

const WORDS = {
  waiting: "is waiting its turn…",
  running: "is being prepared…",
  done: "is ready.",
  failed: "could not be prepared.",
  cancelled: "was cancelled.",
  direct: "is being sent directly.",
  expired: "has expired. Ask for it again.",
};

class Download {
  element = template.content.firstElementChild.cloneNode(true);
  #job = { state: "waiting", file_name: "Your file" };
  #askedAt = performance.now();
  #control;
  #direct;

  /** One that was asked for on an earlier visit has no `control` and no `direct` address. */
  constructor(control, direct) {
    [this.#control, this.#direct] = [control, direct];
    if (direct) this.#part("direct").href = direct;
    this.#part("cancel").onclick = () => this.#cancel("cancelled");
    this.#part("direct").onclick = () => void this.#cancel("direct");
    this.#part("again").onclick = (event) => (event.preventDefault(), this.#again());
    this.#show();
  }

  get isOpen() {
    return isOpen(this.#job);
  }

  ask(order) {
    return post(calls, order).then(
      (job) => this.follow(job),
      (error) => this.#show({ state: "failed", error: error.message }),
    );
  }

  async follow(job, isNew = true) {
    this.#show(job);
    for (let ms = FIRST_POLL_MS; this.isOpen; ms = Math.min(1.2 * ms, LAST_POLL_MS)) {
      await pause(ms);
      const news = await this.#news();
      if (this.isOpen) this.#show(news); // an answer from before a cancel is out of date
    }
    if (isNew) this.#save();
  }

  #news() {
    const unless = (error) => (error.final ? { state: "expired" } : { error: error.message });
    return get(`${calls}/${this.#job.id}`).catch(unless);
  }

  async #cancel(state) {
    try {
      if (this.isOpen) await post(`${calls}/${this.#job.id}/cancel`);
      this.#show({ state, error: null });
    } catch (error) {
      if (!error.final) this.#show({ error: error.message }); // or else it has just ended
    }
  }

  async #again() {
    this.#show(await this.#news());
    this.#save();
  }

  #save() {
    if (this.#job.state !== "done" || this.#job.error) return;
    const link = { href: this.#part("again").href, download: "" };
    Object.assign(document.createElement("a"), link).click();
  }

  #part(name) {
    return this.element.querySelector(`[data-part=${name}]`);
  }

  #show(news) {
    const { id, state, file_name, done, total, error } = Object.assign(this.#job, news);
    const text = `${file_name} ${WORDS[state]} ${error ?? ""}`;
    const isStuck = state === "waiting" && performance.now() - this.#askedAt > PATIENCE_MS;
    const focused = this.element.contains(document.activeElement) && document.activeElement;
    if (this.#part("text").textContent !== text) this.#part("text").textContent = text;
    this.element.classList.toggle("bad", state === "failed");
    this.#part("again").href = `${calls}/${id}/file`;
    this.#part("again").hidden = state !== "done";
    this.#part("cancel").hidden = !(id && this.isOpen);
    this.#part("direct").hidden = !(this.#direct && (isStuck || state === "failed"));
    this.#showShare(total ? done / total : 1);
    if (focused?.hidden) (state === "done" ? this.#part("again") : this.#control)?.focus();
  }

  /** Nothing tells how long the first and the last part take. */
  #showShare(share) {
    const bar = this.#part("bar");
    bar.hidden = !this.isOpen;
    const isKnown = this.isOpen && share > 0 && share < 1;
    if (isKnown) bar.value = share;
    else bar.removeAttribute("value");
    const earlier = this.#direct ? "" : `Asked for ${when(this.#job.created_at)}`;
    this.#part("aside").textContent = isKnown ? `${(100 * share).toFixed(1)}%` : earlier;
  }
}

function addressOf(control) {
  if (!control.form) return new URL(control.href);
  const query = new URLSearchParams(new FormData(control.form));
  return new URL(`${control.formAction}?${query}`);
}

/** Just after its control, which is also where the Tab key goes next. */
function place(element, control) {
  const row = control.closest("tr");
  if (!row) return control.closest("main > *").after(element);
  const under = row.parentElement.insertRow(row.sectionRowIndex + 1);
  Object.assign(under.insertCell(), { colSpan: 2 }).append(element);
}

function prepare(control) {
  const address = addressOf(control);
  const earlier = shown.get(address.href);
  if (earlier?.isOpen) return;
  const download = new Download(control, address.href);
  if (earlier) earlier.element.replaceWith(download.element);
  else place(download.element, control);
  shown.set(address.href, download);
  const { prepare: what, format } = control.dataset;
  download.ask({ ...Object.fromEntries(address.searchParams), what, format });
}

async function showRecent(fold) {
  const { downloads } = await get(calls);
  const worth = (job, index) => isOpen(job) || (index < RECENT && job.state !== "cancelled");
  for (const job of downloads.filter(worth)) {
    const download = new Download(fold.querySelector("summary"));
    fold.lastElementChild.append(download.element);
    download.follow(job, isOpen(job));
    fold.hidden = false;
    fold.open ||= isOpen(job);
  }
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-prepare]");
  if (!control) return;
  event.preventDefault();
  prepare(control);
});

const recent = document.getElementById("recent-downloads");
if (recent) showRecent(recent).catch(() => {}); // the page works without them

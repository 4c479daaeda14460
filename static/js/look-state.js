// How this browser shows a project's cells, and the addresses of pictures with that look.

export const panel = document.getElementById("look");
export const { api } = panel.dataset;
export const channelCount = Number(panel.dataset.channels);

const KEY = `celltally:look:${panel.dataset.project}:${channelCount}`;
const CROP = 192; // the server's own size
const ZOOMED_CROP = 320;
const LARGE_CROP = 512;
const listeners = [];
let colouring = 0;

/** `gain` counts doublings, and `alone` is a channel's number, or 0. */
export const usual = () => ({
  channels: Array.from({ length: channelCount }, () => ({ shown: true, gain: 0, black: 0 })),
  alone: 0,
  span: 1,
  tile: 152,
  outline: true,
  bar: true,
});

export const look = { ...usual(), ...JSON.parse(localStorage.getItem(KEY)) };

export const onLookChange = (callback) => void listeners.push(callback);

export function change(changes = {}) {
  localStorage.setItem(KEY, JSON.stringify(Object.assign(look, changes)));
  for (const listener of listeners) listener();
}

/** Pictures that are on the page already are fetched again only under a new address. */
export function recolour() {
  colouring = Date.now();
  change();
}

/** A picture's address. It says only what differs from the usual look. */
export function pictureUrl(path, more = {}) {
  const query = new URLSearchParams(Object.entries(more).filter(([, value]) => value !== null));
  const isShown = ({ shown }, index) => shown || look.alone === index + 1;
  const gains = look.channels.map((one, index) => (isShown(one, index) ? 2 ** one.gain : 0));
  const blacks = look.channels.map(({ black }) => black);
  if (gains.some((gain) => gain !== 1)) for (const gain of gains) query.append("gain", gain);
  if (blacks.some(Boolean)) for (const black of blacks) query.append("black", black);
  if (look.alone) query.set("alone", look.alone);
  if (colouring) query.set("v", colouring);
  return `${api}${path}${query.size ? "?" : ""}${query}`;
}

export function cropUrl(cellId, { large = false } = {}) {
  return pictureUrl(`/cells/${cellId}/crop.png`, {
    size: large ? LARGE_CROP : look.tile > CROP ? ZOOMED_CROP : null,
    span: look.span === 1 ? null : look.span,
    outline: look.outline ? null : false,
    bar: look.bar || null,
  });
}

// Numbers as the pages write them.

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Rounded down, so that a cell below a threshold never reads as on it. */
export const confidence = (fraction) => `${Math.floor(fraction * 100)}%`;

// Sends an import's files: only what the server lacks of them, and large ones in pieces.

import { post, putFile } from "./api.js";

const AT_ONCE = 3;
const PIECE_BYTES = 16 * 2 ** 20;
const ASKED_AT_ONCE = 2000;

const identity = ({ name, role = "image", file }) => ({
  name,
  role,
  size: file.size,
  modified: String(file.lastModified),
});

/**
 * `report.sent(bytes, name)` follows the progress, and `report.refused(text)` names a file that
 * can never be sent. Any other failure ends the upload, which can then be taken up again.
 */
export async function sendFiles(importUrl, files, report) {
  const held = await received(importUrl, files);
  const rest = files.values(); // one iterator, shared by all the lanes
  let failure;
  const lane = async () => {
    for (const item of rest) {
      if (failure) return;
      await send(importUrl, item, held.get(item.name), report).catch((error) => {
        const text = `${item.name}: ${error.message}`;
        if (error.final) report.refused(text);
        else failure ??= text;
      });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  if (failure) throw new Error(`${failure} Press Import again to send only what is missing.`);
}

async function received(importUrl, files) {
  const answers = [];
  for (let start = 0; start < files.length; start += ASKED_AT_ONCE) {
    const some = files.slice(start, start + ASKED_AT_ONCE).map(identity);
    answers.push(await post(`${importUrl}/resume`, { files: some }));
  }
  return new Map(answers.flatMap((answer) => Object.entries(answer.received)));
}

async function send(importUrl, item, held, report) {
  let offset = held ?? 0;
  let told = 0;
  const reached = (position) => {
    report.sent(position - told, item.name);
    told = position;
  };
  reached(offset);
  if (held === item.file.size) return;
  do {
    const query = new URLSearchParams({ ...identity(item), offset });
    const piece = item.file.slice(offset, offset + PIECE_BYTES);
    await putFile(`${importUrl}/files?${query}`, piece, (loaded) => reached(offset + loaded));
    offset += piece.size;
  } while (offset < item.file.size);
}

// Turns what was dropped or picked into a list of {name, file}.
//
// As on the command line, a name is the file's path inside the folder that was chosen.

export function fromPicker(input) {
  return [...input.files].map((file) => ({
    name: file.webkitRelativePath.split("/").slice(1).join("/") || file.name,
    file,
  }));
}

export async function fromDrop(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return fromPicker(transfer);
  // Several folders keep their own names, since their files may be named alike.
  const lone = entries.length === 1 && entries[0].isDirectory;
  return walk(lone ? await children(entries[0]) : entries, "");
}

async function walk(entries, prefix) {
  const found = entries.map(async (entry) => {
    const name = prefix + entry.name;
    if (entry.isDirectory) return walk(await children(entry), `${name}/`);
    return { name, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) };
  });
  return (await Promise.all(found)).flat();
}

async function children(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (;;) {
    // A browser hands over a large folder a hundred entries at a time.
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return entries;
    entries.push(...some);
  }
}

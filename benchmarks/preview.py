"""Time the preview of a folder of 50,000 files, as a person waits for it.

python -m benchmarks.preview
"""

import resource
import subprocess
import sys
import time
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from celltally.services import import_previews
from celltally.services.imports import ImportOptions

FILES, CHANNELS = 50_000, 4
PLACES = list(
    islice(product(range(1, 17), range(1, 25), range(1, 34), range(1, CHANNELS + 1)), FILES)
)
NAMES = {
    "Harmony": lambda n, r, c, s, w: f"r{r:02}c{c:02}f{s:02}p01-ch{w}sk1fk1fl1.tiff",
    "MetaXpress": lambda n, r, c, s, w: f"Screen_{chr(64 + r)}{c:02}_s{s}_w{w}{UUID(int=n)}.tif",
    "No scheme": lambda n, r, c, s, w: f"stage {w}/an ordinary photograph number {n}.png",
}


def write_index(path: Path, names: list[str]) -> None:
    """Of the usual size: about 1,500 bytes for each image."""
    with path.open("w", encoding="utf-8") as file:
        file.write("<Index><Plates><Plate><PlateID>Screen</PlateID></Plate></Plates><Wells>")
        file.writelines(f'<Image id="{name}"/>' for name in names)
        file.write("</Wells><Images>")
        for name, (*_, channel) in zip(names, PLACES, strict=True):
            file.write(f"<Image><URL>{name}</URL><ChannelID>{channel}</ChannelID>")
            file.write(f"<ChannelName>Dye {channel}</ChannelName>")
            file.write('<Position Unit="m">0.000645814</Position>' * 33 + "</Image>")
        file.write("</Images></Index>")


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(work, *arguments) -> str:
    wall, cpu = time.perf_counter(), cpu_seconds()
    work(*arguments)
    return f"{cpu_seconds() - cpu:.1f} s ({time.perf_counter() - wall:.1f} s by the clock)"


def measure(scheme: str, folder: Path) -> None:
    names = [NAMES[scheme](n, *place) for n, place in enumerate(PLACES)]
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    if scheme == "Harmony":
        write_index(folder / "Index.idx.xml", names)
    options = ImportOptions(paths=[folder], within=folder)
    assert import_previews.of_paths(options).files == FILES
    command = [sys.executable, "-m", "celltally", "import", "p", str(folder), "--preview"]
    print(scheme)
    print("  a folder on the server:", timed(import_previews.of_paths, options))
    print("  the names of an upload:", timed(import_previews.of_names, names, options))
    print("  the whole command:", timed(subprocess.check_output, command))


if __name__ == "__main__":
    for scheme in NAMES:
        with TemporaryDirectory() as scratch:
            measure(scheme, Path(scratch).resolve())

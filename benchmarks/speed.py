"""How fast images become stored cells: `python -m benchmarks.speed SHARED PEER_PYTHON`.

SHARED holds `data/` and `formats/`. PEER_PYTHON has `cp-measure[numba]` and scikit-image. Every
time is of a whole `celltally import` command, start-up included. Linux only: it pins cores.
"""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import tifffile

TILE = "formats/files/tiff/AS_09125_050116030001_D03f00d0.tif"
FEW, MANY = 10, 100


@dataclass(frozen=True)
class Timing:
    seconds: float
    output: str
    peak_bytes: int  # all its processes together

    @property
    def cells(self) -> int:
        return int(re.findall(r"Cells found: ([\d,]+)", self.output)[0].replace(",", ""))


def timed(command: list[object], cores: int) -> Timing:
    pinned = sorted(os.sched_getaffinity(0))[:cores]
    environment = os.environ | {"CELLTALLY_WORKERS": str(cores), "CELLTALLY_PRETRAINED": "off"}
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        list(map(str, command)),
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, pinned),
    ) as process:
        while True:
            try:
                output = process.communicate(timeout=0.2)[0]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(process))
    if process.returncode:
        raise SystemExit(f"{command[:4]} failed")
    return Timing(time.perf_counter() - start, output, peak)


def imported(*arguments: object, cores: int) -> Timing:
    with TemporaryDirectory() as data:
        command = [sys.executable, "-m", "celltally", "--data", data, "import", "p", *arguments]
        return timed(command, cores)


def write_fields(folder: Path, tile: np.ndarray, side: int, count: int) -> list[Path]:
    """Each field is shifted, so that no two are the same."""
    repeats = -(-side // len(tile))
    field = np.tile(tile, (repeats, repeats))[:side, :side]
    paths = [folder / f"field{side}_{number}.tif" for number in range(count)]
    for number, path in enumerate(paths):
        tifffile.imwrite(path, np.roll(field, 3 * number, axis=1))
    return paths


def compare(fields: list[Path], peer_python: str) -> None:
    script = Path(__file__).with_name("peer_stack.py")
    timed([peer_python, script, fields[0]], 1)  # it compiles once
    peer = json.loads(timed([peer_python, script, *fields[:FEW]], 1).output)
    theirs = float(np.median([seconds for _, _, seconds in peer[1:]]))
    print(f"Peer, warm: {theirs:.2f} s a field; {peer[0][0]:,} cells, {peer[0][1]} features")
    few, one, two = (
        imported(*fields[:count], cores=cores) for count, cores in ((FEW, 1), (MANY, 1), (MANY, 2))
    )
    for count, timing in ((FEW, few), (MANY, one)):
        ours = timing.seconds / count
        print(f"{count} fields, one core: {ours:.2f} s a field, {theirs / ours:.1f}× the peer")
    print(f"{one.cells // MANY:,} cells a field; two cores: {one.seconds / two.seconds:.2f}× one")


def main(shared: Path, peer_python: str) -> None:
    tile = tifffile.imread(shared / TILE)
    with TemporaryDirectory() as scratch:
        fields = write_fields(Path(scratch), tile, 2048, MANY)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(scratch, "compiled"))
        cold, warm = (imported(fields[0], cores=1) for _ in range(2))
        print(f"One field: {warm.seconds:.1f} s; compiling: {cold.seconds - warm.seconds:.1f} s")
        compare(fields, peer_python)
        for side in (5_000, 10_000):
            huge = imported(*write_fields(Path(scratch), tile, side, 1), cores=2)
            size = f"{huge.cells:,} cells, {huge.peak_bytes / 2**30:.1f} GB"
            print(f"{side:,} × {side:,}: {huge.seconds:.1f} s, {size}")
        crops = imported(shared / "data/cell-cycle/images", "--one-cell-per-image", cores=2)
        print(f"cell-cycle, two cores: {crops.seconds:.1f} s, {crops.cells:,} cells")


def _memory(process: psutil.Process) -> int:
    try:
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    except psutil.Error:  # one ended meanwhile
        return 0


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

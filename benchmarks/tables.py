"""Time the import of a generated feature table, up to where training would begin.

python -m benchmarks.tables [ROWS]
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from celltally.services import imports, projects
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.worker import ledger
from celltally.worker.loop import attempt
from celltally.worker.run import Run

FEATURES, PER_IMAGE, LABELLED = 300, 200, 100  # one row in LABELLED has a label


def write_table(path: Path, rows: int) -> None:
    """Only the first feature is new in each row, which spares formatting the others."""
    rng = np.random.default_rng(0)
    others = [",".join(f"{v:.9g}" for v in row) for row in rng.normal(size=(1_000, FEATURES - 1))]
    names = ",".join(f"Texture_{n}" for n in range(FEATURES))
    with path.open("w", encoding="utf-8") as file:
        file.write(f"ImageNumber,ObjectNumber,label,{names}\n")
        for n in range(rows):
            label = "" if n % LABELLED else "abc"[n % 3]
            place = f"{1 + n // PER_IMAGE},{1 + n % PER_IMAGE}"
            file.write(f"{place},{label},{rng.normal():.9g},{others[n % len(others)]}\n")


def main(rows: int) -> None:
    with TemporaryDirectory() as scratch:
        write_table(table := Path(scratch, "cells.csv"), rows)
        with open_installation(Settings(data=Path(scratch, "data"))) as site:
            with site.database.write() as session:
                project = projects.create_project(session, "table")
                asked = imports.begin(session, project, None, imports.ImportOptions(paths=[table]))
                imports.start(session, project, asked.id)
                job = ledger.claim(session, "images", None)
            assert job
            start = time.process_time()
            with ThreadPoolExecutor(1) as executor:  # in this process, whose time is counted
                attempt(Run(site, job, executor))
            seconds = time.process_time() - start
            with site.database.read() as session:
                cells = projects.summarise(session, project).cells
        print(f"{cells:,} cells, {table.stat().st_size / 1e6:,.0f} MB: {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)

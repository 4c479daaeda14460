"""The four labelled sets, imported by the product, with each true label tied to its cell."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from celltally.db.tables import Image
from celltally.formats.labels.points import Point
from celltally.services import points
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.lab import Lab
from tests.trials.labelled_cells import read_rows

SETS = ("granulocytes", "cell-cycle", "red-cells", "pap-smear")


@dataclass(frozen=True)
class Truth:
    pool: dict[int, str]  # by cell id: the labels that may be asked for
    test: list[tuple[int | None, str]]  # a cell that was not found has no id

    @property
    def stages(self) -> list[str]:
        return sorted({*self.pool.values()})


def imported(data: Path, name: str, scratch: Path) -> Path:
    """The data folder, made once. `pap-smear` has its own masks."""
    folder, source = scratch / name, data / name
    if not folder.exists():
        options = [] if name == "red-cells" else ["--one-cell-per-image"]
        for kind in ("masks", "nucleus-masks"):
            options += [f"--{kind}", str(source / kind)] if (source / kind).exists() else []
        command = ["-m", "celltally", "--data", folder, "import", "p", source / "images", *options]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
    return folder


@contextmanager
def copy_of(folder: Path) -> Iterator[Lab]:
    """Stored files never change, so only the database is really copied."""

    def link_or_copy(source: str, target: str) -> None:
        (shutil.copy if Path(source).parent == folder else os.link)(source, target)

    with TemporaryDirectory(dir=folder.parent) as scratch:
        copy = shutil.copytree(folder, Path(scratch, "data"), copy_function=link_or_copy)
        with open_installation(Settings(data=copy)) as site:
            yield Lab(site)


def truth_of(lab: Lab, source: Path) -> Truth:
    rows, pool, test = read_rows(source / "labels.csv"), {}, []
    with lab.site.database.read() as session:
        for image in session.scalars(select(Image)).all():
            own = [row for row in rows if row["image"] == image.name]
            marks = [Point(0, image.name, float(r["x"]), float(r["y"]), r["label"]) for r in own]
            cells = points.cells_at(session, lab.site.folder, image, marks)
            for row, cell in zip(own, cells, strict=True):
                if row["split"] == "test":
                    test.append((cell, row["label"]))
                elif cell:
                    pool[cell] = row["label"]
    return Truth(pool, test)

"""Write the data folder and model file that later versions must open.

    python -m tests.frozen.make

Once a version is released its files stay as they are, and the next version's go beside them.
"""

import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import tifffile

from celltally.imaging.simulation import STAGES
from celltally.services import snapshots
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.lab import Lab, fields, true_stage

HERE = Path(__file__).parent
SIDE = 256
TABLES = ("cells.csv", "labels.csv")


def upload_fields(lab):
    """A corner of two simulated fields. Uploaded, so that no row holds a path of this computer."""
    path = f"/imports/{lab.post('/imports')['id']}"
    with TemporaryDirectory() as folder:
        for field in fields()[::2]:
            file = Path(folder, f"{field.well}_s{field.site}.tif")
            tifffile.imwrite(file, field.pixels[0, :SIDE, :SIDE])
            lab.call("PUT", f"{path}/files?name={file.name}", content=file.read_bytes())
    lab.call("POST", f"{path}/start")
    lab.work()


def furnish(lab):
    upload_fields(lab)
    lab.set_stages(*STAGES)
    cells = lab.cells()
    lab.label(cells[:1], None)
    lab.label([cell for index, cell in enumerate(cells) if index % 3], true_stage)
    lab.work()
    lab.post("/snapshots", name="first")
    with without_figures():
        lab.work()


def without_figures():
    """In snapshots. They take seconds and a megabyte, and are only handed out as they are."""
    files = snapshots.files

    def tables(results):
        return [each for each in files(results) if not each[0].endswith((".png", ".svg", ".html"))]

    return patch.object(snapshots, "files", tables)


def main():
    (kept := HERE / version("celltally")).mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        settings = Settings(data=Path(folder), database_url=None, pretrained="off")
        with open_installation(settings) as site:
            furnish(lab := Lab(site))
            for name in (*TABLES, "model.celltally"):
                (kept / name).write_bytes(lab.call("GET", f"/{name}").content)
        shutil.make_archive(str(kept / "data"), "zip", folder)


if __name__ == "__main__":
    main()

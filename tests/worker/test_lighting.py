import numpy as np
import tifffile

from celltally.services import images, lighting
from celltally.worker import outlining
from tests.lab import open_lab, squares

# The brightness and the number of each image's cells.
FILES = {
    "bright/a.tif": (100, 12), "bright/b.tif": (300, 12), "bright/c.tif": (900, 0),
    "crops/d.tif": (100, 1), "crops/e.tif": (200, 1), "crops/f.tif": (400, 1),
    "dim/g.tif": (50, 1), "dim/h.tif": (70, 1),
}  # fmt: skip


def companies(lab):
    with lab.site.database.read() as session:
        cells = images.catalogue(session, lab.project)
        cells = lighting.lit(session, lab.site.folder, lab.project, cells)
    found = [
        part.features(lab.site.folder, np.arange(part.cell_count), ["lighting.company.c1"])
        for part in cells.pieces(5)
    ]
    names = [cell["image"][-5] for cell in lab.cells()]
    return set(zip(names, np.concatenate(found).ravel().round().tolist(), strict=True))


def test_lighting_depends_on_neither_the_batches_nor_the_imports(tmp_path, monkeypatch):
    for name, (signal, count) in FILES.items():
        mask = squares(range(1, count + 1), margin=5)[:20, :240]
        mask[5, 5::20] = 0  # the ground is read within a cell's box
        for folder, pixels in (("images", 20 + signal * (mask > 0)), ("masks", mask)):
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(tmp_path / folder / name, pixels.astype(np.uint16))
    monkeypatch.setattr(
        "celltally.worker.importing.sets.assign_sets",
        lambda surveys, _, known: ([0] * len(surveys), [] if known else [{}]),
    )
    expected = {("a", 100), ("b", 300), ("d", 200), ("e", 200), ("f", 200), ("g", 60), ("h", 60)}
    paths = [tmp_path / "images" / name for name in FILES]
    with open_lab(tmp_path / "whole") as lab:
        lab.import_(tmp_path / "images", masks=tmp_path / "masks")
        assert companies(lab) == expected
    monkeypatch.setattr(outlining, "BATCH_FIELDS", 1)
    with open_lab(tmp_path / "parts") as lab:
        for some in (paths[1::2], paths[::2]):
            lab.import_(*some, masks=tmp_path / "masks")
        assert companies(lab) == expected

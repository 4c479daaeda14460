"""Four projects of unusual shapes. The large ones repeat a really imported image's rows."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from sqlalchemy import insert, select, update

from celltally.db.tables import Cell, Image
from celltally.formats.tables.csv_text import csv_lines
from celltally.services import images, outlines, samples
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.storage.blocks import ImageCells, save_block
from celltally.storage.outlined import Field, Outlined, OutlinedBatch
from tests.frozen.make import without_figures
from tests.lab import API, Lab, fields

Truth = NDArray[np.intp]  # each cell's stage, by id from 1
STAGES = [f"stage {number}" for number in range(1, 31)]
PEOPLE = ("first", "second", "third", "fourth")
WELLS = [f"{row}{column:02}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
SITES, TIME_POINTS, CROPS = 2, 5, 20_000
CELLS_PER_BLOCK, IMAGES_PER_BLOCK = 2_000, 200


def picture(height: int, width: int, channels: int = 5) -> NDArray[np.uint16]:
    rows, columns = -(-height // 512), -(-width // 512)
    tiles = [[fields()[(r + c) % 4].pixels[0] for c in range(columns)] for r in range(rows)]
    plane = np.block(tiles)[:height, :width].astype(np.float32)
    powers = 1 - 0.08 * np.arange(channels)
    return np.stack([plane ** np.float32(power) for power in powers]).astype(np.uint16)


def _import(lab: Lab, folder: Path, pictures: dict[str, NDArray[Any]], **options: Any) -> None:
    folder.mkdir(exist_ok=True)
    for name, pixels in pictures.items():
        tifffile.imwrite(folder / name, pixels, imagej=True)
    assert lab.import_(folder, **options)["images"] == len(pictures)


def _repeat(lab: Lab, places: list[dict[str, Any]]) -> Truth:
    """Copies of the first image, whose features are moved towards a stage drawn for each cell."""
    folder, rng = lab.site.folder, np.random.default_rng(0)
    with lab.site.database.read() as session:
        (first,) = images.list_images(session, lab.project, 0, 1)
        row = dict(session.execute(select(Image.__table__)).mappings().one())
        (stored,) = images.catalogue(session, lab.project).stored.values()
    cells, own, count = stored.cells(folder), stored.features(folder), first.cell_count
    patches, centres = stored.patches(folder, 0, count), np.column_stack([cells["x"], cells["y"]])
    spread = np.nan_to_num(0.1 * np.abs(own).mean(axis=0))
    shifts = 0.2 * rng.standard_normal((len(STAGES), own.shape[1]), np.float32)
    truth = rng.integers(len(STAGES), size=(len(places) + 1, count))
    step = min(IMAGES_PER_BLOCK, CELLS_PER_BLOCK // count)
    del row["id"]
    for start in range(0, len(places), step):
        stages = truth[1 + start : 1 + start + step]
        noise = rng.random((*stages.shape, own.shape[1]), np.float32) * 3.5 - 1.75
        values = own.mean(axis=0) + spread * (shifts[stages] + noise)
        parts = [ImageCells(patches, centres, cells["on_border"], each) for each in values]
        block = save_block(folder, stored.columns(folder), parts)
        rows = [row | place | {"block_id": None} for place in places[start : start + step]]
        with lab.site.database.write() as session:
            ids = sorted(session.scalars(insert(Image).returning(Image.id), rows))
            pixels = images.stored_pixels(first)
            made = [Outlined(Field(id_, pixels), "found", count, {}, {}, {}) for id_ in ids]
            outlines.save(session, lab.project, OutlinedBatch(made, block, block.cells(folder)), 0)
    return truth.ravel()


def _named(name: str, **more: object) -> dict[str, Any]:
    return {"name": name, "origin": name, "digest": name, "files": [name], **more}


def _by_place(lab: Lab, stages: int) -> Truth:
    """Cells that were really measured get their stage from their order, which tells nothing."""
    return np.arange(lab.get()["cells"]) % stages


def plate_map(wells: list[str]) -> bytes:
    """Four compounds at 22 doses, in four replicates, with both controls in every row."""
    lines: list[tuple[object, ...]] = [("well", "treatment", "dose", "unit", "role", "replicate")]
    for well in wells:
        row, column = ord(well[0]) - ord("A"), int(well[1:])
        dosed = f"Compound {row // 4 + 1}", round(0.01 * 1.5**column, 3), "µM", "dose"
        controls = {1: ("DMSO", "", "", "negative"), 24: ("Reference", "", "", "positive")}
        lines.append((well, *controls.get(column, dosed), row % 4 + 1))
    return csv_lines(lines)


def small(lab: Lab, sources: Path) -> Truth:
    wells = ("A01", "A05", "B01", "B05")
    some = {f"{w}_s1.tif": f.pixels[:, :499, :487] for w, f in zip(wells, fields(), strict=True)}
    _import(lab, sources, some)
    lab.call("PUT", "/layout", content=plate_map(list(wells)))
    return _by_place(lab, 3)


def plate(lab: Lab, sources: Path) -> Truth:
    _import(lab, sources, {"A01_s1.tif": picture(1039, 1391)})
    with lab.site.database.write() as session:
        ids = {well: samples.ensure_well(session, lab.project, "", well).id for well in WELLS}
        session.execute(update(Image).values(seconds=0, site=1, sample_id=ids["A01"]))
    places = [
        _named(f"{well}_s{site}_t{t}.tif", sample_id=ids[well], site=site, time_point=t)
        | {"seconds": 3600.0 * t}
        for well, site, t in product(WELLS, range(1, SITES + 1), range(TIME_POINTS))
    ]
    truth = _repeat(lab, places[1:])
    lab.call("PUT", "/layout", content=plate_map(WELLS))
    return truth


def crops(lab: Lab, sources: Path) -> Truth:
    x, y = next(c for c in fields()[0].centres.astype(int) if min(c) > 40 and max(c) < 470)
    crop = picture(512, 512)[:, y - 26 : y + 27, x - 23 : x + 24]
    _import(lab, sources, {"crop.tif": crop}, one_cell_per_image=True)
    return _repeat(lab, [_named(f"slide {n // 500}/crop {n}.tif") for n in range(1, CROPS)])


def field(lab: Lab, sources: Path) -> Truth:
    _import(lab, sources, {"field.tif": picture(6007, 6491)})
    return _by_place(lab, len(STAGES))


def _label(lab: Lab, truth: Truth, total: int) -> None:
    """A tenth of each person's cells go to the next person too, who disagrees on some."""
    used = STAGES[: truth.max() + 1]
    groups = [f"group {number}" for number in range(len(used) // 8)]
    stages = [{"name": name} for name in groups] + [
        {"name": name, "parent": groups[n // 4] if n < 4 * len(groups) else None}
        for n, name in enumerate(used)
    ]
    lab.call("PUT", "/stages", json={"stages": stages})
    with lab.site.database.read() as session:
        assert session.scalar(select(Cell.id).order_by(Cell.id.desc())) == len(truth)
    shares = np.random.default_rng(1).permutation(len(truth))[:total].reshape(len(PEOPLE), -1)
    for number, person in enumerate(PEOPLE):
        again = shares[number - 1][: total // 40].tolist()
        said = {c: truth[c] for c in shares[number].tolist()}
        said |= {c: (truth[c] + (n % 4 == 0)) % len(used) for n, c in enumerate(again)}
        labels = [{"cell": cell + 1, "stage": used[stage]} for cell, stage in said.items()]
        client = lab.client_as(person, "labeller")
        client.post(f"{API}/labels", json={"labels": labels}).raise_for_status()


SHAPES: dict[str, tuple[Callable[[Lab, Path], Truth], int]] = {
    "small": (small, 120),
    "plate": (plate, 4_000),
    "crops": (crops, 4_000),
    "field": (field, 600),
}


def make(folder: Path, shape: str) -> None:
    """Unless it is there already. `sources` holds its files, and `data` its installation."""
    if (folder / "finished").exists():
        return
    assert not folder.exists(), f"{folder} was left unfinished. Delete it."
    folder.mkdir(parents=True)
    with open_installation(Settings(data=folder / "data", pretrained="off")) as site:
        lab, (fill, labels) = Lab(site), SHAPES[shape]
        _label(lab, fill(lab, folder / "sources"), labels)
        with without_figures():
            lab.work()
    (folder / "finished").touch()

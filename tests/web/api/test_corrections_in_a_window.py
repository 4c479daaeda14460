"""A correction measures only the cells near it, and must give what measuring them all gives."""

import numpy as np
import pytest

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import cut_patches
from celltally.services import images
from tests.lab import squares, write_image


def stored(lab):
    folder = lab.site.folder
    with lab.site.database.read() as session:
        image = images.get_image(session, lab.project, 1)
        (block,) = images.catalogue(session, lab.project).stored.values()
        pixels, patches = images.stored_pixels(image), images.patches(session, folder, image)
    return pixels.load(folder), patches, block.cells(folder), block.features(folder)


def test_each_correction_leaves_what_measuring_the_whole_field_gives(empty_lab, tmp_path):
    empty_lab.import_(write_image(tmp_path))
    cells = empty_lab.get("/images/1/cells")["cells"]
    first, (x, y) = cells[0], (cells[25]["x"], cells[25]["y"])
    for change in (
        {"action": "remove", "cells": [first["id"], cells[-1]["id"]]},
        {"action": "split", "cells": [cells[25]["id"]], "points": [[x - 40, y], [x + 40, y]]},
        {"action": "add", "points": [[first["x"], first["y"]]]},
        {"action": "add", "points": [[-9, 200], [60, 200], [60, 290], [-9, 290]]},
        {"action": "merge", "cells": [cells[12]["id"], cells[14]["id"]]},
    ):
        empty_lab.call("POST", "/images/1/corrections", json=change)
        pixels, patches, records, features = stored(empty_lab)
        whole = measure(pixels, patches.paint(512, 512))
        assert records["number"].tolist() == whole.numbers.tolist()
        assert records["box"].tolist() == whole.boxes.tolist()
        assert records["on_border"].tolist() == whole.on_border.tolist()
        assert records["x"] == pytest.approx(whole.centres[:, 0], abs=0.006)
        np.testing.assert_allclose(features, whole.values, rtol=1e-5, atol=1e-6)
    now = {cell["id"]: cell for cell in empty_lab.get("/images/1/cells")["cells"]}
    untouched = [cell for n, cell in enumerate(cells[:-1]) if n not in (0, 12, 14, 25)]
    assert [now[cell["id"]] for cell in untouched] == untouched
    assert [cell["number"] for cell in now.values()] == whole.numbers.tolist()


def test_some_rows_and_columns_are_painted_as_in_the_whole():
    outlines = Outlines(squares(range(1, 60)), squares(range(1, 60), margin=6))
    found = measure(np.ones((1, 512, 512), np.uint8), outlines)
    rows, columns = np.sort(np.random.default_rng(0).integers(10, 70, (2, 40)))
    painted = cut_patches(outlines, found.numbers, found.boxes).paint_at(rows, columns)
    assert np.array_equal(painted.cells, outlines.cells[np.ix_(rows, columns)])
    assert np.array_equal(painted.nuclei, outlines.nuclei[np.ix_(rows, columns)])

from io import BytesIO

import numpy as np
import tifffile
from PIL import Image

from celltally.imaging.display import CELL_EDGE
from tests.lab import fields


def picture(lab, path):
    response = lab.call("GET", path)
    assert response.headers["content-type"] == "image/png"
    return np.asarray(Image.open(BytesIO(response.content)))


def test_a_crop_outlines_the_cell_in_its_middle(lab):
    for cell in lab.cells()[::20]:
        path = f"/cells/{cell['cell']}/crop.png"
        line = np.argwhere((picture(lab, path) == CELL_EDGE).all(axis=2))
        assert np.abs((line.min(axis=0) + line.max(axis=0)) / 2 - 96).max() < 5
        assert not (picture(lab, f"{path}?outline=false") == CELL_EDGE).all(axis=2).any()


def test_a_field_is_drawn_at_the_size_asked_for(lab):
    path = f"/images/{lab.get('/images')['images'][0]['id']}/picture.png?size=300"
    assert picture(lab, path).shape == (300, 300, 3)
    assert (picture(lab, path) != picture(lab, f"{path}&outlines=false")).any()


def test_hot_pixels_do_not_darken_crops(empty_lab, tmp_path):
    pixels = fields()[0].pixels[0].copy()
    pixels[[5, 100, 200, 300, 400], [7, 300, 20, 500, 111]] = 65_535
    tifffile.imwrite(tmp_path / "hot.tif", pixels)
    empty_lab.import_(tmp_path / "hot.tif")
    crop = picture(empty_lab, f"/cells/{empty_lab.cells()[0]['cell']}/crop.png?outline=false")
    assert crop.max() > 128

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image
from sqlalchemy import select, update

from celltally.db import tables
from celltally.imaging.display import CELL_EDGE
from tests.lab import API, squares, write_mask

NAMES = ["DAPI", "GFP", "RFP", "Cy5"]
COLOURS = ["#ff0000", "#00ff00", "#00ff00", "#0000ff"]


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


@pytest.mark.parametrize("side", [48, 512])
def test_hot_pixels_do_not_darken_crops(empty_lab, tmp_path, side):
    pixels = stained(side)
    pixels[0, 1:10:2] = 65_535
    import_squares(empty_lab, tmp_path, pixels, squares([1, 2])[:side, :side])
    assert picture(empty_lab, "/cells/1/crop.png")[90:102, 90:102].mean() > 180


def stained(side=64, brightness=5_000):
    light = brightness * (0.1 + (squares(range(1, 100))[:side, :side] > 0))
    return np.random.default_rng(0).poisson(light).astype(np.uint16)


def import_squares(lab, folder, pixels, mask, name="a.tif", labels=NAMES, **options):
    """At half a micrometre to the pixel."""
    (folder / "images").mkdir(parents=True)
    metadata = {"axes": "CYX"[-pixels.ndim :], "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    metadata |= {"Channel": {"Name": labels}} if pixels.ndim == 3 else {}
    tifffile.imwrite(
        folder / "images" / name, pixels, ome=True, photometric="minisblack", metadata=metadata
    )
    return lab.import_(folder / "images", masks=write_mask(folder, mask, name), **options)


def four_channels(brightness=5_000):
    """The last is 50 times dimmer, and stains only the first cell. Two stain neither cell."""
    bright, dim = stained(brightness=brightness), stained(brightness=brightness / 50)
    dim[:, 20:] = dim[0, 0]
    return np.stack([bright, *[bright * (np.arange(64) > 20)[:, None]] * 2, dim])


@pytest.fixture
def four(empty_lab, tmp_path):
    import_squares(empty_lab, tmp_path / "first", four_channels(), squares([1, 2])[:64, :64])
    return empty_lab


def middle(lab, cell, query=""):
    return picture(lab, f"/cells/{cell}/crop.png?{query}")[80:112, 80:112].mean(axis=(0, 1))


def name_channels(client, names=("DNA", "GFP", "<script>", "=1+1"), colours=COLOURS):
    channels = [{"name": n, "colour": c} for n, c in zip(names, colours, strict=False)]
    return client.put(f"{API}/channels", json={"channels": channels})


def test_a_channel_fifty_times_dimmer_is_seen_and_shown_alone(four):
    assert np.abs(middle(four, 1) - middle(four, 1, "gain=1&gain=1&gain=1&gain=0")).max() > 20
    assert middle(four, 1, "alone=4").min() > 150
    assert np.ptp(middle(four, 1, "alone=4")) == 0
    assert middle(four, 2, "alone=4").max() < 30


def test_each_channel_is_coloured_hidden_and_adjusted_by_itself(four):
    name_channels(four.client)
    red, _, blue = middle(four, 1)
    assert middle(four, 1, "gain=0.5&gain=0&gain=0&gain=1") == pytest.approx(
        [red / 2, 0, blue], abs=1
    )
    raised = middle(four, 1, "black=0.5&black=0&black=0&black=0")
    assert raised[[0, 2]] == pytest.approx([2 * red - 255, blue], abs=1)


@pytest.mark.parametrize(
    "query", ["gain=1", "black=0", "alone=5", "alone=0", "gain=nan", "span=nan", "size=9999"]
)
def test_a_look_that_does_not_fit_is_refused(four, query):
    assert four.client.get(f"{API}/cells/1/crop.png?{query}").status_code == 422


def test_named_channels_still_match_later_imports(four, tmp_path):
    shown = NAMES[::-1]
    assert name_channels(four.client, shown).is_success
    mask = squares([1, 2])[:64, :64]
    import_squares(four, tmp_path / "b", four_channels(4_000), mask, "b.tif")
    import_squares(four, tmp_path / "c", four_channels(3_000), mask, "c.tif", shown)
    assert [image["name"] for image in four.get("/images")["images"]] == ["a.tif", "b.tif"]
    listed = four.get("/channels")["channels"]
    assert [(c["stored_name"], c["name"]) for c in listed] == list(zip(NAMES, shown, strict=True))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"names": ["a"]}, "There are 4"),
        ({"names": ["a", "A", "b", "c"]}, "same name"),
        ({"names": ["a", " ", "b", "c"]}, "needs a name"),
        ({"colours": ["#000000"] * 4}, "too dark"),
        ({"colours": ["red"] * 4}, "colour"),
    ],
)
def test_bad_names_and_colours_change_nothing(four, given, cause):
    before = four.get("/channels")
    assert cause in name_channels(four.client, **given).json()["detail"]
    assert four.get("/channels") == before


def test_a_plate_has_one_contrast_even_in_two_sets(empty_lab, tmp_path):
    for name, brightness in (("B02_s1.tif", 5_000), ("B03_s1.tif", 2_500)):
        pixels = stained(512, brightness)
        import_squares(empty_lab, tmp_path / name, pixels, squares([1]), name, plate="one")
        with empty_lab.site.database.write() as session:  # as if its cells had another size
            for image_set in session.scalars(select(tables.ImageSet)):
                image_set.profile = image_set.profile | {"size": 1e6, "ground": "other"}
    with empty_lab.site.database.read() as session:
        assert len(set(session.scalars(select(tables.Image.set_id)))) == 2
    assert middle(empty_lab, 2)[0] / middle(empty_lab, 1)[0] == pytest.approx(0.45, abs=0.03)


@pytest.mark.parametrize("pixel_um", [0.325, None])
def test_the_scale_bar_is_true_for_every_crop(empty_lab, tmp_path, pixel_um):
    mask, widths = squares([1, 2, 3]), {1: 16, 4: 300}
    mask[100:400, 100:400] = 4
    import_squares(empty_lab, tmp_path, stained(512), mask)
    with empty_lab.site.database.write() as session:
        session.execute(update(tables.Image).values(pixel_size_um=pixel_um))
    lengths = []
    for cell, width in widths.items():
        for query in ("size=512", "size=512&span=3"):
            crop = picture(empty_lab, f"/cells/{cell}/crop.png?bar=true&gain=0&{query}")
            drawn = np.ptp(np.flatnonzero((crop[256] == CELL_EDGE).all(axis=1))) - 1
            bar = np.count_nonzero((crop[-8] == 255).all(axis=1))
            lengths.append(bar / drawn * width * (pixel_um or 1))
    assert lengths == pytest.approx([2, 10, 20, 20] if pixel_um else [10, 20, 50, 50], rel=0.06)


def test_a_kept_picture_is_reused_only_while_it_is_right_and_allowed(four):
    def ask(client):
        return client.get(f"{API}/cells/1/crop.png", headers={"If-None-Match": tag})

    first = four.call("GET", "/cells/1/crop.png")
    tag = first.headers["etag"]
    assert first.headers["cache-control"] == "private, no-cache"
    assert (ask(four.client).status_code, ask(four.client_as("outsider")).status_code) == (304, 404)
    name_channels(four.client)
    assert ask(four.client).status_code == 200
    tag = ask(four.client).headers["etag"]
    cut = {"action": "split", "cells": [1], "points": [[15, 0], [15, 20]]}
    four.call("POST", "/images/1/corrections", json=cut)
    assert ask(four.client).status_code == 200


def test_a_part_of_a_field_has_the_pixels_of_the_whole(lab):
    path = "/images/1/picture.png"
    part = picture(lab, f"{path}?size=200&left=100&right=300&top=412&bottom=9999&outlines=false")
    assert (part == picture(lab, f"{path}?size=512&outlines=false")[412:, 100:300]).all()
    assert lab.client.get(f"{API}{path}?left=512").status_code == 422


def test_a_cell_is_framed_in_its_field(four):
    marked = (picture(four, "/cells/2/field.png") == CELL_EDGE).all(axis=2)
    assert (marked[-1].argmax(), marked[:, -1].argmax()) == (300, 100)


def test_an_images_cells_come_in_pages(trained_lab):
    whole = trained_lab.get("/images/2/cells")
    starts = range(0, whole["total"] + 30, 30)
    pages = [trained_lab.get("/images/2/cells", offset=n, limit=30)["cells"] for n in starts]
    assert (len(pages[0]), pages[-1]) == (30, [])
    assert [cell for page in pages for cell in page] == whole["cells"]
    assert len(whole["cells"]) == whole["total"]

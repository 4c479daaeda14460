import os
import sys

import numpy as np
import pytest

from celltally.errors import InputError
from celltally.imaging.pretrained import weights
from celltally.imaging.pretrained.description import describe
from celltally.imaging.pretrained.network import SIDE, Network
from celltally.imaging.pretrained.portraits import portrait
from celltally.worker import describing, outlining
from tests.lab import write_fields

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="It needs onnxruntime.")


@pytest.fixture(scope="module")
def network():
    try:
        return Network(weights.load_weights(None))
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def views(lab):
    return [view["name"] for view in lab.get("/model")["views"]]


def test_the_view_comes_after_the_first_model_and_refits_it(lab, network):
    lab.site.settings.pretrained = "on"
    lab.label(lab.take(30))
    lab.work("train", "score")
    assert (lab.get("/model")["pretrained"]["state"], len(views(lab))) == ("working", 3)
    assert lab.take(5)
    lab.work()
    report = lab.get("/model")
    assert report["pretrained"] == {"state": "used", "cells": lab.get()["cells"], "cause": None}
    assert (report["version"], lab.get()["jobs"]) == (2, 0)
    assert report["views"][-1]["accuracy"] > 0.6
    assert "pretrained" not in lab.call("GET", "/features.csv").text


def test_labelled_cells_go_first_and_the_others_are_scored_meanwhile(
    empty_lab, network, tmp_path, monkeypatch
):
    lab = empty_lab
    monkeypatch.setattr(outlining, "BATCH_FIELDS", 1)
    lab.import_(write_fields(tmp_path / "images"))
    lab.set_stages("beginning", "immature", "mature")
    last = [cell for cell in lab.cells() if cell["image"] == lab.cells()[-1]["image"]]
    lab.label(last)
    lab.site.settings.pretrained = "on"
    real = describing.describe_block

    def one_block_only(folder, *rest):
        if list((folder.root / "descriptions").iterdir()):
            raise InputError("Stopped.")
        return real(folder, *rest)

    monkeypatch.setattr(describing, "describe_block", one_block_only)
    lab.work()
    lab.post("/train")
    lab.work()
    assert lab.get("/model")["pretrained"]["cells"] == len(last)
    assert len(views(lab)) == 5
    assert "none" not in {cell["source"] for cell in lab.cells()}


@pytest.mark.parametrize(("content", "cause"), [(None, "has no"), (b"other weights", "damaged")])
def test_without_the_weights_the_other_views_go_on(lab, tmp_path, content, cause):
    lab.site.settings.pretrained = str(tmp_path)
    if content:
        (tmp_path / weights.FILE).write_bytes(content)
    for _ in range(2):
        lab.label(lab.take(20))
        lab.work()
    state = lab.get("/model")["pretrained"]
    assert (state["state"], cause in state["cause"], len(views(lab))) == ("unavailable", True, 3)
    assert [job["state"] for job in lab.get("/jobs")["jobs"] if job["kind"] == "describe"] == [
        "failed"
    ]


@pytest.mark.once
@pytest.mark.parametrize("channels", [1, 2, 3, 7])
def test_every_channel_is_seen(network, channels):
    portraits = np.zeros((channels + 1, channels, SIDE, SIDE), np.float32)
    for channel in range(channels):
        portraits[channel, channel, 20:40, 20:40] = 1
    assert len(np.unique(describe(network, portraits), axis=0)) == channels + 1


@pytest.mark.once
def test_a_portrait_depends_on_neither_place_nor_turn_nor_neighbours():
    rows, columns = np.mgrid[:30, :20]
    patch = (columns * 1.5 <= rows).astype(np.uint8)
    drawn = []
    for turns, top, neighbour in ((0, 0, 0), (1, 40, 200), (2, 25, 0)):
        shape, pixels = np.rot90(patch, turns), np.zeros((1, 100, 100), np.uint8)
        box = [top, top, top + shape.shape[0], top + shape.shape[1]]
        pixels[0, box[0] : box[2], box[1] : box[3]] = 150 * shape
        pixels[0, top + 26 : top + 40, top:] |= np.uint8(neighbour)
        drawn.append(portrait(pixels, box, shape, [[0, 255]], False, 1.2, SIDE))
    assert drawn[0].max() > 0.5
    assert max(np.abs(drawn[0] - other).mean() for other in drawn[1:]) < 0.005

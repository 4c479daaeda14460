import re

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.measure import points_in_poly

from celltally.imaging.patches import NUCLEUS, Patches
from celltally.imaging.tracing import trace


def remove_a_labelled_cell(lab):
    cell = lab.get("/images/1/cells")["cells"][0]
    lab.label([cell], "mature")
    lab.call("POST", "/images/1/corrections", json={"action": "remove", "cells": [cell["id"]]})
    return cell["id"]


def test_a_viewer_is_offered_nothing_that_changes_outlines(lab):
    remove_a_labelled_cell(lab)
    offers = {"images/1": 'data-tool="remove"', "counts": "/reviews", "outlines": 'id="apply"'}
    for role, expected in (("viewer", 0), ("labeller", 2), ("manager", 3)):
        client = lab.client_as(role, role)
        shown = [mark in client.get(f"/projects/p/{tab}").text for tab, mark in offers.items()]
        assert shown == [True] * expected + [False] * (3 - expected)


def test_a_review_needs_a_labeller_and_a_choice(lab):
    url, none = f"/projects/p/reviews/{remove_a_labelled_cell(lab)}", {"to_none": "true"}
    assert lab.client_as("viewer", "viewer").post(url, data=none).status_code == 403
    assert "Tick the cells" in lab.client.post(url).text
    assert "1 label to review" in lab.client.get("/projects/p/queue").text
    assert "No label is waiting" in lab.client.post(url, data=none).text
    assert "not waiting for review" in lab.client.post(url, data=none).text


def test_the_counts_say_when_images_are_still_outlined_with_earlier_settings(lab):
    lab.call("PUT", "/outlines", json={"sensitivity": 0.2})
    for tab in ("counts", "outlines"):
        assert re.search(
            r"earlier settings: \D*4 images", lab.client.get(f"/projects/p/{tab}").text
        )
    lab.work()
    assert "earlier settings" not in lab.client.get("/projects/p/counts").text


def test_a_project_with_no_images_is_told_to_import_some(empty_lab):
    assert "No images yet" in empty_lab.client.get("/projects/p/outlines").text


@settings(derandomize=True, deadline=None)
@given(arrays(np.uint8, (2, 6 * 7), elements=st.integers(0, NUCLEUS), fill=st.nothing()))
@example(np.full((2, 6 * 7), NUCLEUS, np.uint8))
def test_traced_rings_hold_just_the_pixels_of_each_cell_and_nucleus(codes):
    rows, columns = np.indices((6, 7)).reshape(2, -1)
    centres, boxes = np.column_stack([columns + 20, rows + 10]), np.array([[10, 20, 16, 27]] * 2)
    traced = trace(Patches(np.array([1, 2]), boxes, np.array([0, 42]), codes.ravel()))
    for patch, both in zip(codes, traced, strict=True):
        for mask, rings in zip((patch > 0, (patch == NUCLEUS) & (1 in patch)), both, strict=True):
            inside = sum((points_in_poly(centres, ring) for ring in rings), np.zeros(42, int))
            assert (inside % 2).tolist() == mask.tolist()

"""Each slider does what it says, in each method, on a field with one doubtful case of each kind."""

import cv2
import numpy as np
import pytest

from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.recipes import calibrate, segment

PLAIN = [(x, y) for x in range(40, 400, 64) for y in range(40, 300, 64)]
SMALL, FAINT, PAIR = (40, 360), (140, 360), [(260, 360), (279, 360)]
KINDS = ["fluorescent", "paper", "smear", "cytology"]


def amounts(faint):
    plane = np.zeros((400, 400), np.float32)
    for centre in PLAIN + PAIR:
        cv2.circle(plane, centre, 12, 1, -1)
    cv2.circle(plane, SMALL, 3, 1, -1)
    cv2.circle(plane, FAINT, 12, faint, -1)
    return plane


def field(kind):
    plane = amounts(0.22 if kind in ("fluorescent", "smear") else 0.45)
    if kind == "cytology":
        plane += 0.3 * cv2.dilate((plane > 0).view(np.uint8), np.ones((3, 3)), iterations=10)
    plane = cv2.GaussianBlur(plane, (0, 0), 1)
    light = 300 + 1000 * plane if kind in ("fluorescent", "paper") else 3000 * np.exp(-plane)
    return np.random.default_rng(0).normal(light, 5)[None].astype(np.uint16)


def found_at(kind, points, **choices):
    """How many outlines lie under these points."""
    pixels, method = field(kind), kind if kind in ("fluorescent", "paper") else "stained"
    recipe = calibrate([pixels], False, False, Choices(method), [])
    assert recipe.get("nucleated", False) == (kind == "cytology")
    cells = segment(pixels, recipe, Choices(method, **choices)).cells
    return len({cells[y, x] for x, y in points} - {0})


@pytest.mark.parametrize("kind", KINDS)
def test_size_decides_what_is_too_small_for_a_cell(kind):
    assert [found_at(kind, [SMALL], size=size) for size in (0.4, 2)] == [1, 0]


@pytest.mark.parametrize("kind", ["fluorescent", "smear", "cytology"])
def test_size_decides_whether_a_pair_is_one_cell(kind):
    assert [found_at(kind, PAIR, size=size) for size in (1, 3)] == [2, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_sensitivity_decides_about_a_faint_cell(kind):
    assert [found_at(kind, [FAINT], sensitivity=value) for value in (-1, 1)] == [0, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_splitting_decides_about_a_pair_but_the_papers_method_never_splits(kind):
    counts = [found_at(kind, PAIR, splitting=value) for value in (-1, 1)]
    assert counts == [1, 1 if kind == "paper" else 2]

import numpy as np
import pytest

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import cut_patches
from celltally.imaging.succession import overlaps, successors


def strip(drawn):
    return np.array([[0 if mark == "." else int(mark) for mark in drawn]], np.int32)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1111.2222.", "7777.3333.", [1, 0]),
        ("...11.....", "1111111111", [0]),
        ("11111.....", ".11111....", [0]),
        ("1111122222", "1111112222", [0, 1]),
        ("1111111111", "1111111122", ["split"]),
        ("1111111122", "1111111111", ["merged", "merged"]),
        ("11111.....", "...11111..", ["moved"]),
        ("11111.....", "....111111", ["lost"]),
        ("11111.....", "..........", ["lost"]),
    ],
)
def test_a_successor_must_be_clear(old, new, expected):
    before, after = Outlines(strip(old), strip(old)), strip(new)
    found = measure(np.ones((1, 1, 10), np.uint8), before)
    patches = cut_patches(before, found.numbers, found.boxes)
    heirs, causes = successors(overlaps(patches, after, np.unique(after[after > 0])), len(expected))
    assert [
        heir if heir >= 0 else cause for heir, cause in zip(heirs, causes, strict=True)
    ] == expected

import pytest

from celltally.worker.importing.times import time_points


@pytest.mark.parametrize(
    ("wells", "times", "expected"),
    [
        ("ABC", [0, 60, 120], [0, 0, 0]),  # stills, each with its own stamp
        ("ABAB", [0, 60, 3600, 3660], [0, 0, 1, 1]),
        ("AAABB", [0, 1, 2, 0, 2], [0, 1, 2, 0, 2]),  # B missed the middle one
    ],
)
def test_wells_stamped_in_turn_share_their_time_points(wells, times, expected):
    assert list(time_points(dict(enumerate(times)), dict(enumerate(wells))).values()) == expected

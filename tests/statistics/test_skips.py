import numpy as np
import pytest

from celltally.statistics.skips import one_sided_skips


def estimate(chances, accuracy, audits=6_000):
    """Three stages, each skipped with its own chance. Returns it as a share of all the skips."""
    rng, marks = np.random.default_rng(0), np.eye(3, dtype=bool)
    stages = rng.integers(3, size=audits)
    predicted = np.where(rng.random(audits) < accuracy, stages, rng.integers(3, size=audits))
    skipped = rng.random(audits) < np.take(chances, stages)
    found = one_sided_skips(marks[predicted], marks[stages] & ~skipped[:, None], skipped)
    return found / max(skipped.sum(), 1)


@pytest.mark.parametrize("accuracy", [0.9, 0.4])
def test_skips_of_one_stage_are_told_from_skips_at_random(accuracy):
    assert estimate([0, 0.5, 0], accuracy) == pytest.approx([0, 1, 0], abs=0.1)
    assert estimate([0.3, 0.3, 0.3], accuracy) == pytest.approx([0, 0, 0], abs=0.1)


def test_with_no_answer_the_skips_could_be_of_any_stage():
    assert estimate([1, 1, 1], 0.9).tolist() == [1, 1, 1]
    assert estimate([0, 0, 0], 0.9).tolist() == [0, 0, 0]

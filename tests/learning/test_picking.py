import numpy as np
import pytest

from celltally.learning.learners import TrainingSet, fit_learner
from celltally.learning.picking import Candidates, doubtful_cells

NAMES = tuple(f"shape.f{number}" for number in range(6))


def blobs(kinds, seed):
    """Kinds 0 and 1 overlap; each further kind lies apart, along an axis of its own."""
    kinds = np.array(kinds)
    features = np.random.default_rng(seed).normal(size=(len(kinds), 6))
    features[:, 0] += 2 * (kinds == 1)
    features[:, 1:] += 7 * (kinds[:, None] == np.arange(2, 7))
    return features.astype(np.float32)


def queue(labelled, unlabelled, below=0.8, images=None, missing=False, size=1000):
    stages, features = np.array(labelled), blobs(unlabelled, 1)
    training = TrainingSet(
        NAMES, blobs(stages, 0), stages, np.arange(len(stages)), features, 0.9, 0
    )
    model = fit_learner("default", training)
    images = np.arange(len(features)) if images is None else images
    judged = model.judge(features)
    cells = Candidates(features, judged.probabilities, judged.scores, images)
    return *doubtful_cells(model, training, cells, below, size, missing), cells.probabilities


@pytest.mark.parametrize("below", [0.01, 0.7, 1.0])
def test_all_and_only_the_doubtful_cells_are_listed_once(below):
    picked, reasons, probabilities = queue([0, 1] * 20 + [2], [0, 1, 2] * 100, below)
    assert sorted(picked) == np.flatnonzero(probabilities.max(axis=1) < below).tolist()
    assert len(reasons) == len(picked)


def test_close_calls_come_first():
    picked, _, _ = queue([0, 1] * 30, [0, 1] * 300)
    from_boundary = np.abs(blobs([0, 1] * 300, 1)[:, 0] - 1)
    assert from_boundary[picked[:25]].mean() < from_boundary[picked[25:]].mean() / 1.5


def test_a_batch_is_spread_over_images():
    images = np.repeat(np.arange(21), [400] + [10] * 20)
    picked, _, _ = queue([0, 1] * 30, [0, 1] * 300, images=images)
    assert np.count_nonzero(images[picked[:25]] == 0) <= 6


def test_a_stage_with_one_label_is_sought_out():
    kinds = np.array([0, 1] * 495 + [2] * 10)
    picked, reasons, _ = queue([0, 1] * 30 + [2], kinds)
    assert np.count_nonzero(kinds[picked[:25]] == 2) >= 4  # random picks would find 0.25
    assert "rare" in reasons[:25]


def test_a_kind_with_no_label_is_found():
    kinds = np.array([0, 1] * 495 + [3] * 10)
    picked, _, _ = queue([0, 1] * 30, kinds, missing=True)
    assert 3 in kinds[picked[:25]]

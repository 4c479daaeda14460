from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.learning.confidence import audit_discount, with_confidence
from celltally.learning.learners import TrainingSet, fit_learner

NAMES = tuple(f"{view}.f{number}" for view in ("shape", "intensity") for number in range(8))


def cells(stages, apart, seed):
    features = np.random.default_rng(seed).normal(size=(len(stages), len(NAMES)))
    features[:, :2] += apart * stages[:, None]
    return features.astype(np.float32)


def training(labels, apart, seed=0):
    stages = np.arange(labels) % 2
    unlabelled = cells(np.arange(400) % 2, apart, seed + 100)
    return TrainingSet(
        NAMES, cells(stages, apart, seed), stages, np.arange(labels), unlabelled, 0.9, seed
    )


def accepted(given, features):
    probabilities = fit_learner("default", given).predict_proba(features)
    return probabilities.max(axis=1) > 0.9, probabilities.argmax(axis=1)


@pytest.mark.parametrize("labels", [4, 12, 24])
def test_a_few_clean_labels_accept_nothing(labels):
    assert not accepted(training(labels, apart=8), cells(np.arange(200) % 2, 8, 1))[0].any()


@pytest.mark.parametrize("seed", range(3))
def test_early_caution_does_not_make_every_cell_a_toss_up(seed):
    truth = np.arange(1000) % 2
    probabilities = fit_learner("default", training(36, 1.3, seed)).predict_proba(
        cells(truth, 1.3, 9)
    )
    assert 0.6 < probabilities.max(axis=1).mean() < np.mean(probabilities.argmax(axis=1) == truth)


def test_enough_clean_labels_accept_nearly_all():
    assert accepted(training(80, apart=8), cells(np.arange(200) % 2, 8, 1))[0].mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_labels_that_mean_nothing_accept_nothing(seed):
    assert not accepted(training(120, 0, seed), cells(np.arange(500) % 2, 0, 9))[0].any()


def test_accepted_cells_are_right_where_stages_overlap():
    truth = np.arange(2000) % 2
    sure, predicted = accepted(training(200, apart=1.3), cells(truth, 1.3, 1))
    assert sure.mean() > 0.1
    assert (predicted == truth)[sure].mean() > 0.9


def test_knowing_the_images_earns_no_confidence():
    """Each image has its own stain and one stage; the stage itself cannot be seen."""
    images = np.arange(160) % 8
    stains = 6 * np.random.default_rng(0).normal(size=(8, len(NAMES))).astype(np.float32)
    given = replace(training(160, apart=0), images=images)
    given = replace(given, features=given.features + stains[images])
    assert not accepted(given, given.features)[0].any()


def test_cells_unlike_any_labelled_are_doubtful():
    dimmer = cells(np.arange(200) % 2, 8, 1)
    dimmer[:, 8:] -= 5
    assert fit_learner("default", training(150, apart=8)).predict_proba(dimmer).max() < 0.8


def test_a_project_that_the_queue_has_mostly_taken_accepts_less():
    given = replace(training(200, apart=1.3), picked=np.arange(200) >= 40)
    fresh = cells(np.arange(2000) % 2, 1.3, 1)
    large, small = (accepted(replace(given, population=n), fresh)[0] for n in (100_000, 300))
    assert 0 < small.mean() < large.mean()


@pytest.mark.parametrize(
    ("right", "wrong", "factor"),
    [(0, 0, 1), (19, 1, 1), (9, 1, 1), (0, 1, 1), (0, 3, 0.5), (14, 6, 0.7)],
)
def test_only_audits_that_are_clearly_bad_lower_confidence(right, wrong, factor):
    outcomes = np.array([True] * right + [False] * wrong + [False] * 30)
    promised = np.array([0.95] * (right + wrong) + [0.5] * 30)
    assert audit_discount(promised, outcomes, 0.9) == factor


@given(st.lists(st.integers(1, 100), min_size=2, max_size=9, unique=True), st.floats(0, 0.999))
def test_setting_the_confidence_keeps_the_order(weights, confidence):
    before = np.array([weights]) / sum(weights)
    after = with_confidence(before, np.array([confidence]))
    assert (after.sum(), after.argsort().tolist()) == (pytest.approx(1), before.argsort().tolist())
    assert after.max() == pytest.approx(max(confidence, 1 / len(weights)), abs=0.01)


def test_stages_that_were_labelled_in_one_image_each_are_still_predicted():
    stages = np.repeat([0, 1, 2], [13, 4, 7])
    images = np.repeat([0, 1, 2], [8, 4, 12])
    given = TrainingSet(NAMES, cells(stages, 4, 0), stages, images, cells(stages, 4, 1), 0.9, 0)
    truth = np.arange(300) % 3
    assert (accepted(given, cells(truth, 4, 2))[1] == truth).mean() > 0.9

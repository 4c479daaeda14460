import pickle
from dataclasses import replace

import numpy as np
import pytest

from celltally.errors import InputError
from celltally.learning.learners import LEARNERS, TrainingSet, fit_learner
from tests.trials.translocation import positive_shares

NAMES = ("shape.cell.roundness", "intensity.cell.c1.mean", "intensity.nucleus.c2.sd")


def cells(stages, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(stages), len(NAMES)))
    return np.float32(np.array(stages)[:, None] + noise)


def training(stages=(3, 7) * 10, unlabelled=()):
    ids = np.array(stages)
    return TrainingSet(NAMES, cells(stages), ids, 0 * ids, cells(unlabelled, 1), 0.9, 0)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_predicts_stage_ids_and_can_be_sent_to_a_worker(name):
    truth = [3, 7] * 50
    model, again = (fit_learner(name, training(unlabelled=truth)) for _ in range(2))
    probabilities = pickle.loads(pickle.dumps(model)).predict_proba(cells(truth, 2))
    assert np.array_equal(probabilities, again.predict_proba(cells(truth, 2)))
    assert np.mean(model.classes_[probabilities.argmax(axis=1)] == truth) > 0.95


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("stages", [(3, 7), (3, 3, 3, 7, 11), tuple(range(25))])
def test_one_label_is_enough_for_a_stage(stages, name):
    model = fit_learner(name, training(stages, unlabelled=stages))
    assert model.classes_.tolist() == sorted(set(stages))
    assert model.predict_proba(cells([3])).sum() == pytest.approx(1)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_missing_channel_reaches_no_probability(name):
    given = training(unlabelled=[3, 7])
    given.features[:, 2] = given.features[0, 1] = given.unlabelled[0, 1:] = np.nan
    probabilities = fit_learner(name, given).predict_proba(given.unlabelled)
    assert np.isfinite(probabilities).all()
    assert probabilities.argmax(axis=1).tolist() == [0, 1]


def test_only_cells_above_the_threshold_join_the_training_set():
    sure, doubtful = np.full((20, 3), 8, np.float32), np.full((9, 3), 5, np.float32)
    given = replace(training(), unlabelled=np.vstack([sure, doubtful]))
    assert fit_learner("paper", given).combiner.class_prior_ == pytest.approx([10 / 40, 30 / 40])
    assert fit_learner("paper", replace(given, accept=1)).combiner.class_prior_ == pytest.approx(
        0.5
    )


def test_new_features_do_not_change_the_papers_learner():
    plain = training()
    wide = np.column_stack([plain.stages, plain.features]).astype(np.float32)
    names = ("intensity.cell.c1.mean_edge", *NAMES)
    model = fit_learner("paper", replace(plain, names=names, features=wide, unlabelled=wide[:0]))
    expected = fit_learner("paper", plain).predict_proba(plain.features)
    assert np.array_equal(model.predict_proba(wide), expected)


def test_an_unknown_learner_and_foreign_features_are_refused():
    with pytest.raises(InputError, match="no learner 'forest'"):
        fit_learner("forest", training())
    with pytest.raises(InputError, match="shape and intensity"):
        fit_learner("paper", replace(training(), names=("a", "b", "c")))


def test_a_real_plates_controls_are_told_apart(real_data):
    *_, (_, untreated, treated) = positive_shares(real_data / "data" / "translocation-plate")
    assert float(untreated) < 15
    assert float(treated) > 80

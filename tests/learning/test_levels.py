import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.learning.learners import LEARNERS, TrainingSet
from celltally.learning.levels import LevelledClassifier
from celltally.learning.stage_tree import StageTree

NORMAL, MILD, SEVERE, CANCER, HIGH, ABNORMAL = range(1, 7)
TREE = StageTree(((MILD, ABNORMAL), (SEVERE, HIGH), (CANCER, HIGH), (HIGH, ABNORMAL)))
NAMES = ("shape.cell.roundness", *(f"intensity.cell.c{n}.mean" for n in range(1, 30)))


def cells(count, seed, apart=5.0):
    """Abnormal lies apart in many features, high in one; severe and cancer look alike."""
    stages = np.resize([NORMAL, MILD, NORMAL, SEVERE, CANCER], count)
    features = np.random.default_rng(seed).normal(size=(count, len(NAMES)))
    features[:, 10:] += apart / 20**0.5 * (stages != NORMAL)[:, None]
    features[:, 0] += 6 * (stages >= SEVERE)
    return np.float32(features), stages


def fitted(features, stages, learner="default"):
    given = (NAMES, features, stages, np.arange(len(stages)), features[:0], 0.9, 0)
    return LevelledClassifier(learner, TrainingSet(*given, tree=TREE, positive=HIGH))


def test_a_cell_is_sure_above_and_doubtful_below():
    fresh, truth = cells(500, 1)
    verdict = fitted(*cells(300, 0)).verdict(fresh)
    alike = truth >= SEVERE
    assert (verdict.above[alike] > 0.9).mean(axis=0).min() > 0.85
    assert (verdict.judgement.probabilities[alike].max(axis=1) > 0.9).mean() < 0.02
    assert np.mean((verdict.positive > 0.5) == alike) > 0.98


@pytest.mark.parametrize("learner", LEARNERS)
def test_confidence_never_falls_on_the_way_up(learner):
    features, stages = cells(80, 0)
    stages[20:] = TREE.cut(stages[20:], 0)
    stages[10:20] = TREE.cut(stages[10:20], 1)
    model = fitted(features, stages, learner)
    judged, above, _ = model.verdict(cells(200, 1)[0])
    line = np.column_stack([above, judged.probabilities.max(axis=1)])
    assert model.classes_.tolist() == [NORMAL, MILD, SEVERE, CANCER]
    assert (np.diff(line) <= 0).all()
    assert judged.probabilities.sum(axis=1) == pytest.approx(1)
    assert model.held_out.shape == (80, 4)


def test_coarse_labels_teach_the_top_level_but_vouch_for_no_sub_stage():
    (features, stages), (fresh, truth) = cells(400, 0, apart=3), cells(1000, 1, apart=3)
    stages[15:] = TREE.cut(stages[15:], 0)
    fine = stages != ABNORMAL
    wrong, sure = [], []
    for model in (fitted(features[fine], stages[fine]), fitted(features, stages)):
        judged, above, _ = model.verdict(fresh)
        predicted = model.classes_[judged.probabilities.argmax(axis=1)]
        mistaken = TREE.cut(predicted, 0) != TREE.cut(truth, 0)
        wrong.append(mistaken.mean())
        sure.append((above[:, 0] > 0.9) & (predicted != NORMAL))
    assert wrong[1] < 0.6 * wrong[0]
    assert sure[1].mean() > 0.3
    assert mistaken[sure[1]].mean() < 0.1
    assert judged.probabilities[predicted != NORMAL].max() < 0.9


def test_a_parent_with_one_labelled_sub_stage_stays_a_stage_of_its_own():
    features, stages = cells(100, 0)
    stages[stages >= SEVERE] = ABNORMAL
    assert fitted(features, stages).classes_.tolist() == [NORMAL, MILD, ABNORMAL]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(0, 3))
def test_what_is_known_of_a_stage_lies_above_it(stages, levels):
    known = TREE.known(np.array(stages), np.full(len(stages), levels))
    assert known.tolist() == [[0, *TREE.line(stage)][: levels + 1][-1] for stage in stages]

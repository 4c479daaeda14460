import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from celltally.learning.hierarchical.clustering import soft_clusters
from celltally.learning.hierarchical.components import Components, fit_with_unseen
from celltally.learning.hierarchical.error_classifier import fit_error_classifier
from celltally.learning.hierarchical.folds import NEVER, deal_folds
from celltally.learning.hierarchical.member import Trainer
from celltally.learning.hierarchical.ranking import rank_clusters
from celltally.learning.hierarchical.reduced_features import reduced_features
from celltally.learning.hierarchical.subclasses import Subclasses

NOISE = np.random.default_rng(0).normal(size=(600, 20)).astype(np.float32)
COIN = np.random.default_rng(1).integers(2, size=600)
MEMORISER = Trainer(KNeighborsClassifier(1), count=2, seed=0)


def test_a_sub_class_name_used_in_two_classes_is_two_sub_classes():
    found = Subclasses.given(np.array([0, 0, 1, 1]), np.array(["a", None, "a", "a"]))
    assert found.parents.tolist() == [0, 0, 1]
    assert found.parents[found.labels].tolist() == [0, 0, 1, 1]
    assert found.roll_up(np.array([[0.2, 0.3, 0.5]])).tolist() == [[0.5, 0.5]]


def test_sub_classes_are_found_in_a_class_that_is_large_enough():
    points, group = make_blobs([150, 150, 50], centers=10 * np.eye(3), random_state=0)
    found = Subclasses.found(group // 2, points, 2, soft_clusters)
    assert found.parents.tolist() == [0, 0, 1]
    assert len({*zip(found.labels, group, strict=True)}) == 3


def test_the_nearest_centroid_ranks_first():
    ranks = rank_clusters(np.array([[0.0], [6.0]]), np.array([[1.0], [9.0], [5.0]]))
    assert ranks.tolist() == [[0, 2, 1], [2, 1, 0]]


def test_a_component_is_run_only_on_the_cells_that_rank_it():
    fitted = Components.fit(MEMORISER, NOISE, COIN, [np.arange(600)] * 3)
    asked = []
    for member in fitted.members:
        member.estimator.predict_proba = lambda X: asked.append(len(X)) or 0.5
    fitted.outputs(NOISE[:3], np.array([[0], [2], [2]]))
    assert asked == [1, 2]


@pytest.mark.parametrize("most", [600, 300])
def test_held_out_outputs_come_from_components_that_did_not_see_the_cell(most):
    folds, ranks = deal_folds(COIN, 0, most), np.zeros((600, 1), int)
    fitted, unseen = fit_with_unseen(MEMORISER, NOISE, COIN, [np.arange(600)], ranks, folds)
    assert (fitted.outputs(NOISE, ranks)[:, 0].argmax(axis=1) == COIN).all()
    assert np.mean(unseen[:, 0].argmax(axis=1) == COIN[folds != NEVER]) < 0.6


def test_a_large_table_holds_out_few_cells_but_one_of_every_target():
    targets = np.r_[np.zeros(1_000, int), 1, 2, 3]
    held = deal_folds(targets, 0, most=50) != NEVER
    assert 45 <= held.sum() <= 55
    assert set(targets[held]) == {0, 1, 2, 3}


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), GaussianNB()])
def test_the_reduced_features_are_those_that_the_components_relied_on(learner):
    targets = (NOISE[:, 4] + NOISE[:, 17] > 0).astype(int)
    shares = np.split(np.arange(600), 2)
    assert reduced_features(Trainer(learner, 2, 0), NOISE, targets, shares, 2).tolist() == [4, 17]


def test_the_error_classifier_learns_only_the_mistakes():
    wrong = np.arange(600) < 300
    member, unseen = fit_error_classifier(MEMORISER, NOISE, COIN, wrong)
    right = member(NOISE).argmax(axis=1) == COIN
    assert right[wrong].all()
    assert right[~wrong].mean() < 0.6
    assert np.mean(unseen.argmax(axis=1)[wrong] == COIN[wrong]) < 0.6

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from celltally.learning import HierarchicalClassifier

TREE = DecisionTreeClassifier()
DIGITS, DIGIT = load_digits(return_X_y=True)
X, Y, NEW, NEW_Y = DIGITS[:1200:3], DIGIT[:1200:3], DIGITS[1:1200:3], DIGIT[1:1200:3]


@parametrize_with_checks([HierarchicalClassifier(), HierarchicalClassifier(component=TREE)])
def test_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


def test_trees_as_components_beat_one_tree():
    alone = DecisionTreeClassifier(random_state=0).fit(X, Y).score(NEW, NEW_Y)
    model = HierarchicalClassifier(TREE, LogisticRegression()).fit(X, Y)
    assert model.score(NEW, NEW_Y) > alone + 0.05


def test_the_default_is_as_often_right_as_it_is_sure():
    features, labels = make_classification(5_000, n_informative=6, flip_y=0.3, random_state=0)
    model = HierarchicalClassifier().fit(features[:1_000], labels[:1_000])
    sureness = model.predict_proba(features[1_000:]).max(axis=1).mean()
    assert sureness == pytest.approx(model.score(features[1_000:], labels[1_000:]), abs=0.04)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    "component",
    [
        SVC(),
        RidgeClassifier(),
        KNeighborsClassifier(),
        MultinomialNB(),
        MLPClassifier((16,), learning_rate_init=0.05, max_iter=10),
        CalibratedClassifierCV(RidgeClassifier()),
    ],
    ids=lambda component: type(component).__name__,
)
def test_any_classifier_can_be_the_component_and_the_super_classifier(component):
    assert HierarchicalClassifier(component, component).fit(X, Y).score(NEW, NEW_Y) > 0.7


@pytest.mark.parametrize("component", [None, make_pipeline(DecisionTreeClassifier(max_features=1))])
def test_the_seed_decides_the_model_and_the_number_of_jobs_does_not(component):
    one, two, other = (
        HierarchicalClassifier(component, n_features=30, random_state=seed, n_jobs=jobs)
        .fit(X, Y)
        .predict_proba(NEW)
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert np.array_equal(one, two)
    assert not np.allclose(one, other)


@pytest.mark.parametrize(("target", "learned"), [("class", 2), ("subclass", 10)])
def test_components_learn_the_sub_classes_and_the_answer_is_a_class(target, learned):
    names = np.array(["even", "odd"])
    model = HierarchicalClassifier(TREE, target=target).fit(X, names[Y % 2], subclasses=Y)
    assert {member.count for member in model.components_.members} == {10}
    assert len(model.super_classifier_.members[0].estimator.classes_) == learned
    assert model.score(NEW, names[NEW_Y % 2]) > 0.9


def test_levels_are_stacked_until_one_classifier_is_left():
    further = [[GaussianNB(), TREE]]
    model = HierarchicalClassifier(TREE, n_clusters=10, top_k=(3, 5, 10), further_levels=further)
    first = model.fit(X, Y).super_classifier_
    assert [len(level.members) for level in (first, first.above, first.above.above)] == [3, 2, 1]
    assert model.score(NEW, NEW_Y) > 0.9


def test_clusters_keep_the_mean_and_variance_of_the_features_as_given():
    clusters = HierarchicalClassifier(TREE, TREE, n_clusters=5).fit(X, Y).clusters_
    assert len(clusters) == 5
    assert clusters[0].mean == pytest.approx(X[clusters[0].members].mean(axis=0))
    assert clusters[0].variance == pytest.approx(X[clusters[0].members].var(axis=0))


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e60, 0), (1, 1e10)])
def test_the_unit_of_the_features_does_not_matter(scale, offset):
    features, labels = load_iris(return_X_y=True)
    moved = features * scale + offset
    assert HierarchicalClassifier().fit(moved[::2], labels[::2]).score(moved, labels) > 0.93


def test_finds_the_few_columns_that_matter_among_thousands():
    labels = np.arange(120) % 2
    features = np.random.default_rng(0).normal(size=(120, 5_000))
    features[:, -3:] += 3 * labels[:, None]
    model = HierarchicalClassifier().fit(features[:60], labels[:60])
    assert model.score(features[60:], labels[60:]) > 0.85


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from("aaabbcde"), min_size=1, max_size=25),
    st.sampled_from([0, 1]),
    st.sampled_from([{}, {"component": TREE}, {"top_k": (1, 2), "target": "subclass"}]),
)
def test_tiny_tables_with_constant_and_repeated_columns(labels, spread, options):
    column = spread * np.random.default_rng(0).normal(size=len(labels))
    features = np.c_[column, column, np.full(len(labels), 0.1)]
    model = HierarchicalClassifier(n_features=2, **options).fit(features, labels)
    probabilities = model.predict_proba(features + 1)
    assert probabilities.shape == (len(labels), len(set(labels)))
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"top_k": []}, "top_k"),
        ({"top_k": [3, 0]}, "top_k"),
        ({"target": "S-S"}, "target"),
        ({"further_levels": [TREE]}, "further_levels"),
        ({"component": DecisionTreeClassifier(max_depth=-1)}, "max_depth"),
    ],
)
def test_a_bad_parameter_is_named(options, named):
    with pytest.raises(ValueError, match=named):
        HierarchicalClassifier(**options).fit(X, Y)


def test_needs_one_sub_class_for_each_row():
    with pytest.raises(ValueError, match="subclasses"):
        HierarchicalClassifier().fit(X, Y, subclasses=Y[1:])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from celltally.learning import BayesCombiner
from celltally.learning.bayes_combiner import equation_4


def sample(sizes=(30, 10, 5), columns=4, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(rng.normal(size=(len(sizes), columns))[y]), y


@parametrize_with_checks(
    [
        BayesCombiner(),
        BayesCombiner([LogisticRegression(), GaussianNB()]),
        BayesCombiner(rule="weighted", cv=3),
    ]
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the check of array inputs skips itself
    check(estimator)


@given(
    sizes=st.lists(st.integers(5, 40), min_size=2, max_size=5),
    view_of_column=st.lists(st.integers(0, 3), min_size=1, max_size=10),
    seed=st.integers(0, 1000),
)
def test_theorem_1_naive_bayes_on_disjoint_views_is_naive_bayes_on_all(sizes, view_of_column, seed):
    X, y = sample(sizes, len(view_of_column), seed)
    views = [np.equal(view_of_column, view) for view in set(view_of_column)]
    naive = GaussianNB(var_smoothing=0)
    unseen = np.random.default_rng(seed + 1).normal(0, 3, (20, X.shape[1]))
    combined = BayesCombiner(naive, views).fit(X, y).predict_log_proba(unseen)
    assert combined == pytest.approx(naive.fit(X, y).predict_log_proba(unseen), abs=1e-8)


def test_equation_4_on_a_worked_example():
    opinions, priors = [[[0.6, 0.4]], [[0.5, 0.5]]], [0.8, 0.2]
    combined = np.exp(equation_4(np.log(opinions), np.log(priors)))
    assert combined[0] == pytest.approx([3 / 11, 8 / 11])  # 0.3 / 0.8 against 0.2 / 0.2


@pytest.mark.parametrize(("rule", "expected"), [("bayes", [0.75, 0.25]), ("product", [0.9, 0.1])])
def test_views_that_know_nothing_leave_the_priors_alone_only_under_bayes(rule, expected):
    X, y = sample((30, 10))
    model = BayesCombiner(DummyClassifier(), [[0], [1]], rule).fit(X, y)
    assert model.predict_proba(X)[0] == pytest.approx(expected)


def test_views_that_are_sure_and_disagree_give_an_even_answer():
    learners = [DecisionTreeClassifier(), KNeighborsClassifier(1)]
    model = BayesCombiner(learners, [[0], slice(1, 2)]).fit([[0, 0], [1, 1]], ["a", "b"])
    assert model.predict_proba([[0, 1]])[0] == pytest.approx([0.5, 0.5])


def test_a_thousand_views_do_not_underflow():
    combined = equation_4(np.log(np.full((1000, 1, 4), 0.25)), np.log(np.full(4, 0.25)))
    assert np.exp(combined) == pytest.approx(0.25)


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "sum"},
        {"views": []},
        {"views": [[]]},
        {"views": [[9]]},
        {"views": [0, 1]},
        {"views": [[0]], "estimator": [GaussianNB(), GaussianNB()]},
    ],
)
def test_a_wrong_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BayesCombiner(**options).fit(*sample())


def informative_and_noise(seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=600)
    return np.column_stack([2 * y + rng.normal(size=600), rng.normal(size=600)]), y


def test_copies_of_a_view_share_one_views_weight():
    X, y = informative_and_noise()
    model = BayesCombiner(views=[[0]] * 4, rule="weighted").fit(X, y)
    alone = BayesCombiner(views=[[0]]).fit(X, y)
    assert model.weights_[:4].sum() == pytest.approx(1, abs=0.15)
    assert model.predict_proba(X) == pytest.approx(alone.predict_proba(X), abs=0.05)


def test_a_view_that_only_memorises_its_groups_gets_no_weight():
    X, y = informative_and_noise()
    groups = 2 * (np.arange(600) % 15) + y
    X[:, 1] = np.random.default_rng(1).permutation(30)[groups]
    model = BayesCombiner([GaussianNB(), DecisionTreeClassifier()], [[0], [1]], "weighted")
    assert model.fit(X, y, groups).weights_[1] < 0.1 < 0.3 < model.fit(X, y).weights_[1]


@pytest.mark.parametrize("rule", ["bayes", "weighted"])
def test_a_missing_view_drops_out(rule):
    X, y = informative_and_noise()
    X[:, 1] += 2 * y
    X[:100, 1] = np.nan
    both = BayesCombiner(views=[[0], [1]], rule=rule).fit(X, y)
    first = BayesCombiner(views=[[0]], rule=rule).fit(X, y)
    assert both.predict_proba(X)[:100] == pytest.approx(first.predict_proba(X)[:100])
    assert both.predict_proba([[np.nan, np.nan]])[0] == pytest.approx(both.class_prior_)

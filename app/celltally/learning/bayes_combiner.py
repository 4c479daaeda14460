"""Equation 4 of He, Huang, Metaxas and Ying, as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from celltally.learning.held_out import assign_folds, cross_predict
from celltally.learning.view_weights import fit_weights

Floats = NDArray[np.float64]
RULES = ("bayes", "product", "weighted")
LOG_OF_ZERO = float(np.log(np.finfo(np.float64).tiny))
LOG_OF_UNLIKELY = float(np.log(1e-4))  # the least that a weighted view may say


def equation_4(opinions: Floats, log_priors: Floats, weights: Floats | None = None) -> Floats:
    """Combine (views, samples, classes) into (samples, classes): P(j) ∝ p_j ∏_i (p_j^i / p_j).

    Everything is in logarithms. With equal priors this is the plain product. `weights` has an
    exponent for each view's factor and then one for the leading p_j; in the paper all are 1.
    """
    weights = np.ones(len(opinions) + 1) if weights is None else weights
    evidence = np.tensordot(weights[:-1], opinions - log_priors, 1)
    return np.asarray(log_softmax(weights[-1] * log_priors + evidence, axis=1))


class BayesCombiner(ClassifierMixin, BaseEstimator):
    """One classifier for each group of columns, combined by Bayes' rule.

    Parameters
    ----------
    estimator : classifier or list of classifiers, default=None
        The base learner for all views, or one for each; any with `predict_proba`. The default is
        multinomial logistic regression on standardised columns. Missing values are passed on,
        but a view whose columns are all missing for a sample drops out of that sample's product.
    views : list, default=None
        Each view's columns, as indices, a slice or a mask. By default each base learner sees all.
    rule : {"bayes", "product", "weighted"}, default="bayes"
        "bayes" counts the training set's priors once. "product" multiplies the views'
        probabilities as they are, and so counts the priors once for each view. "weighted" is
        "bayes" with an exponent for each view, fitted on held-out predictions.
    cv : int, default=5
        The number of folds for "weighted". `fit(X, y, groups)` keeps each group in one fold.
    random_state : int, default=0
        Seeds the folds.
    expected_weights : list of float, default=None
        For "weighted": where each view's exponent stays while samples are few; or 1 / views.

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
        The classes, and their shares of the training set.
    estimators_, views_ : list
        Each view's fitted learner, and its column indices.
    held_out_ : ndarray of shape (n_views, n_samples, n_classes)
        For "weighted": each view's held-out log probabilities.
    weights_ : ndarray of shape (n_views + 1,)
        Each view's exponent when none is missing, then the prior's.

    References
    ----------
    W. He, X. Huang, D. Metaxas and X. Ying, "Efficient Learning by Combining Confidence-Rated
    Classifiers to Incorporate Unlabeled Medical Data", section 3.1.
    """

    def __init__(
        self,
        estimator: Any = None,
        views: Sequence[Any] | None = None,
        rule: Literal["bayes", "product", "weighted"] = "bayes",
        cv: int = 5,
        random_state: int = 0,
        expected_weights: Sequence[float] | None = None,
    ) -> None:
        self.estimator = estimator
        self.views = views
        self.rule = rule
        self.cv = cv
        self.random_state = random_state
        self.expected_weights = expected_weights

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if self.rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}; got {self.rule!r}.")
        features, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, self._truth, counts = np.unique(
            labels, return_inverse=True, return_counts=True
        )
        self.class_prior_ = counts / counts.sum()
        learners, self.views_ = self._members()
        members = zip(learners, self.views_, strict=True)
        self.estimators_ = [
            _fitted(learner, features[:, view], labels) for learner, view in members
        ]
        if self.rule == "weighted":
            self.held_out_ = self.hold_out(features, labels, groups)
            # A class that is held out whole cannot be predicted, whatever the weights.
            pairs = np.unique([self._truth, self._folds(groups)], axis=1)
            self._predictable = (np.bincount(pairs[0]) > 1)[self._truth]
        self.weights_ = self._weights(np.ones(len(learners), bool))
        return self

    def opinions(self, X: ArrayLike) -> Floats:
        """Each view's log probabilities, (views, samples, classes); NaN where it is missing."""
        check_is_fitted(self)
        features = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        members = zip(self.estimators_, self.views_, strict=True)
        return np.stack(
            [self._opinion(fitted, _select(features, view)) for fitted, view in members]
        )

    def hold_out(self, X: NDArray[Any], y: NDArray[Any], groups: ArrayLike | None = None) -> Floats:
        """As `opinions`, for the training set, from copies that did not see a sample's group."""
        members, folds = zip(*self._members(), strict=True), self._folds(groups)
        return np.stack(
            [self._hold_out(learner, X[:, view], y, folds) for learner, view in members]
        )

    def combine(self, opinions: Floats) -> Floats:
        """Log probabilities from the views' opinions, with weights for each pattern of views."""
        present = ~np.isnan(opinions[:, :, 0])
        if present.all():
            return equation_4(opinions, self._log_priors(), self.weights_)
        combined = np.empty(opinions.shape[1:])
        for pattern in np.unique(present, axis=1).T:
            rows = (pattern == present.T).all(axis=1)
            weights = self.weights_ if pattern.all() else self._weights(pattern)
            combined[rows] = equation_4(opinions[pattern][:, rows], self._log_priors(), weights)
        return combined

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        return self.combine(self.opinions(X))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _folds(self, groups: ArrayLike | None) -> NDArray[np.intp]:
        given = None if groups is None else np.asarray(groups)
        return assign_folds(self._truth, given, self.cv, np.random.RandomState(self.random_state))

    def _log_priors(self) -> Floats:
        return np.log(self.class_prior_) * (self.rule != "product")  # type: ignore[no-any-return]

    def _weights(self, pattern: NDArray[np.bool_]) -> Floats:
        if self.rule != "weighted" or not pattern.any():
            return np.ones(pattern.sum() + 1)
        opinions = self.held_out_[pattern]
        usable = ~np.isnan(opinions).any(axis=(0, 2)) & self._predictable
        given = self.expected_weights
        expected = np.full(len(pattern), 1 / len(pattern)) if given is None else np.array(given)
        expected = expected[pattern] * expected.sum() / expected[pattern].sum()
        return fit_weights(opinions[:, usable], self._log_priors(), self._truth[usable], expected)

    def _hold_out(
        self, learner: Any, values: NDArray[Any], labels: NDArray[Any], folds: NDArray[np.intp]
    ) -> Floats:
        def predict(held: NDArray[np.bool_]) -> Floats:
            return self._opinion(_fitted(learner, values[~held], labels[~held]), values[held])

        return cross_predict(predict, folds)

    def _opinion(self, fitted: Any, values: NDArray[Any]) -> Floats:
        """A zero becomes a small number, or two views that are sure and differ would give 0/0."""
        floor = LOG_OF_UNLIKELY if self.rule == "weighted" else LOG_OF_ZERO
        opinion, present = np.full((len(values), len(self.classes_)), np.nan), _present(values)
        if fitted is not None and present.any():
            logs = np.full((present.sum(), len(self.classes_)), -np.inf)
            known = np.searchsorted(self.classes_, fitted.classes_)
            logs[:, known] = _log_probabilities(
                fitted, values if present.all() else values[present]
            )
            too_low = logs < floor if self.rule == "weighted" else np.isneginf(logs)
            opinion[present] = np.where(too_low, floor, logs)
        return opinion

    def _members(self) -> tuple[list[Any], list[NDArray[np.intp]]]:
        """The unfitted learners and their columns, one of each for every view."""
        estimator = logistic_regression() if self.estimator is None else self.estimator
        listed = isinstance(estimator, list | tuple)
        whole = [slice(None)] * (len(estimator) if listed else 1)
        views = whole if self.views is None else self.views
        learners = list(estimator) if listed else [estimator] * len(views)
        if not learners or len(learners) != len(views):
            raise ValueError(
                "estimator and views must name the same number of views, at least one; "
                f"got {len(learners)} and {len(views)}."
            )
        return learners, [_columns(view, self.n_features_in_) for view in views]


def logistic_regression() -> Any:
    """The paper's base learner. The ridge penalty keeps it finite on separable labels."""
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def _columns(view: Any, count: int) -> NDArray[np.intp]:
    message = f"Each of views must select some of the {count} columns; got {view!r}."
    try:
        columns = np.arange(count)[view if isinstance(view, slice) else np.asarray(view)]
    except IndexError as error:
        raise ValueError(message) from error
    if columns.ndim != 1 or columns.size == 0:
        raise ValueError(message)
    return columns


def _select(features: NDArray[Any], columns: NDArray[np.intp]) -> NDArray[Any]:
    """Columns that lie side by side need no copy."""
    if (np.diff(columns) == 1).all():
        return features[:, columns[0] : columns[-1] + 1]
    return features.take(columns, axis=1)


def _present(values: NDArray[Any]) -> NDArray[np.bool_]:
    present = ~np.isnan(values[:, 0])
    present[~present] = ~np.isnan(values[~present]).all(axis=1)
    return np.asarray(present)


def _fitted(learner: Any, values: NDArray[Any], labels: NDArray[Any]) -> Any:
    """Fitted on the samples that have this view; None if there are none."""
    present = _present(values)
    classes = len(np.unique(labels[present]))
    if classes == 0:
        return None
    return (clone(learner) if classes > 1 else DummyClassifier()).fit(
        values[present], labels[present]
    )


def _log_probabilities(estimator: Any, features: NDArray[Any]) -> Floats:
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            return np.asarray(estimator.predict_log_proba(features))
        return np.asarray(np.log(estimator.predict_proba(features)))

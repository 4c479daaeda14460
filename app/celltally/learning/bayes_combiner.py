"""Equation 4 of He, Huang, Metaxas and Ying, as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

RULES = ("bayes", "product")
LOG_OF_ZERO = float(np.log(np.finfo(np.float64).tiny))


def equation_4(
    log_probabilities: NDArray[np.float64], log_priors: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Combine (views, samples, classes) into (samples, classes): P(j) ∝ p_j ∏_i (p_j^i / p_j).

    Everything is in logarithms. With equal priors this is the plain product.
    """
    evidence = (log_probabilities - log_priors).sum(axis=0)
    return np.asarray(log_softmax(log_priors + evidence, axis=1))


class BayesCombiner(ClassifierMixin, BaseEstimator):
    """One classifier for each group of columns, combined by Bayes' rule.

    Parameters
    ----------
    estimator : classifier or list of classifiers, default=None
        The base learner for all views, or one for each; any with `predict_proba`. The default is
        multinomial logistic regression on standardised columns. Missing values are passed on.
    views : list, default=None
        Each view's columns, as indices, a slice or a mask. By default each base learner sees all.
    rule : {"bayes", "product"}, default="bayes"
        "bayes" counts the training set's priors once. "product" multiplies the views'
        probabilities as they are, and so counts the priors once for each view.

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
        The classes, and their shares of the training set.
    estimators_, views_ : list
        Each view's fitted learner, and its column indices.

    References
    ----------
    W. He, X. Huang, D. Metaxas and X. Ying, "Efficient Learning by Combining Confidence-Rated
    Classifiers to Incorporate Unlabeled Medical Data", section 3.1.
    """

    def __init__(
        self,
        estimator: Any = None,
        views: Sequence[Any] | None = None,
        rule: Literal["bayes", "product"] = "bayes",
    ) -> None:
        self.estimator = estimator
        self.views = views
        self.rule = rule

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.rule not in RULES:
            raise ValueError(f"rule must be one of {RULES}; got {self.rule!r}.")
        features, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, counts = np.unique(labels, return_counts=True)
        self.class_prior_ = counts / counts.sum()
        learners, self.views_ = self._members()
        self.estimators_ = [
            clone(learner).fit(features[:, columns], labels)
            for learner, columns in zip(learners, self.views_, strict=True)
        ]
        return self

    def predict_log_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        features = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        opinions = [
            _log_probabilities(estimator, features[:, columns])
            for estimator, columns in zip(self.estimators_, self.views_, strict=True)
        ]
        priors = self.class_prior_ if self.rule == "bayes" else np.ones(len(self.classes_))
        return equation_4(np.stack(opinions), np.log(priors))

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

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


def _log_probabilities(estimator: Any, features: NDArray[Any]) -> NDArray[np.float64]:
    """A zero becomes a very small number, or two views that are sure and differ would give 0/0."""
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            logs = estimator.predict_log_proba(features)
        else:
            logs = np.log(estimator.predict_proba(features))
    return np.where(np.isneginf(logs), LOG_OF_ZERO, logs).astype(np.float64)

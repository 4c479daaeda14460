"""The parts of Chou and Shapiro's method, put together as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.clustering import Cluster, soft_clusters
from celltally.learning.hierarchical.components import fit_with_unseen, training_shares
from celltally.learning.hierarchical.default_learners import DefaultComponent, DefaultSuper
from celltally.learning.hierarchical.error_classifier import fit_error_classifier
from celltally.learning.hierarchical.folds import NEVER, deal_folds
from celltally.learning.hierarchical.member import Member, Trainer
from celltally.learning.hierarchical.parameters import check_parameters
from celltally.learning.hierarchical.ranking import rank_clusters, ranked_vote
from celltally.learning.hierarchical.reduced_features import default_count, reduced_features
from celltally.learning.hierarchical.space import Space, Standard
from celltally.learning.hierarchical.subclasses import Subclasses
from celltally.learning.hierarchical.super_classifier import Level, super_inputs

CELLS_PER_CLUSTER = 500
BATCH = 8_192  # cells predicted at a time


class HierarchicalClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for each of some overlapping clusters, and a super-classifier over them.

    Parameters
    ----------
    component : classifier, default=None
        The learner for each cluster and for the error classifier. It gets standardised columns,
        and a seed from `random_state`. The default is extra trees with a kernel ridge regression.
    super_classifier : classifier, default=None
        It gets the components' vote, their outputs by rank, the error classifier's, and the
        reduced features. The default is calibrated.
    n_clusters : int, default=None
        By default one for 500 samples, from 3 to 10. Fewer if the graph has fewer dense regions.
    top_k : int or list of int, default=3
        How many of the nearest clusters' outputs a super-classifier gets. A list makes one
        super-classifier for each, and a further level over them.
    further_levels : list of lists of classifiers, default=None
        Levels over the first super-classifiers, from the bottom up. Where the last level has
        several members, one `super_classifier` is put over it.
    target : {"class", "subclass"}, default="class"
        What the super-classifiers learn: the paper's S-O or S-S.
    n_subclasses : int, default=2
        The most sub-classes to look for in a class, if `fit` is given none. 1 looks for none.
    n_features : int, default=None
        The size of the reduced feature set. By default a quarter of the columns, and at least 100.
    error_classifier : bool, default=True
        Whether to train one more component on the others' mistakes.
    border : int, default=2
        A sample also trains the components of so many of its nearest clusters. The paper has 0.
    threshold, compactness, association, min_size
        See `clustering.soft_clusters`. The threshold is a distance in `space.Space`.
    random_state : int, RandomState or None, default=0
    n_jobs : int, default=None
        Threads that fit components. It does not change the model.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    clusters_ : list of Cluster
        Each cluster's training rows, and the mean and variance of their features.
    subclasses_ : Subclasses
        Each training row's sub-class, and each sub-class's position in `classes_`.
    features_ : ndarray
        The columns of the reduced feature set.
    components_, error_classifier_, super_classifier_
        The fitted parts.

    References
    ----------
    Y.-Y. Chou and L. G. Shapiro, "A Hierarchical Multiple Classifier Learning Algorithm".
    """

    def __init__(
        self,
        component: Any = None,
        super_classifier: Any = None,
        *,
        n_clusters: int | None = None,
        top_k: int | Sequence[int] = 3,
        further_levels: Sequence[Sequence[Any]] | None = None,
        target: Literal["class", "subclass"] = "class",
        n_subclasses: int = 2,
        n_features: int | None = None,
        error_classifier: bool = True,
        border: int = 2,
        threshold: float | None = None,
        compactness: float = 0.5,
        association: float = 0.3,
        min_size: int = 3,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.component = component
        self.super_classifier = super_classifier
        self.n_clusters = n_clusters
        self.top_k = top_k
        self.further_levels = further_levels
        self.target = target
        self.n_subclasses = n_subclasses
        self.n_features = n_features
        self.error_classifier = error_classifier
        self.border = border
        self.threshold = threshold
        self.compactness = compactness
        self.association = association
        self.min_size = min_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, subclasses: ArrayLike | None = None) -> Self:
        """`subclasses` has each sample's finer label, where such labels exist."""
        check_parameters(self.get_params(deep=False))
        self._ks = np.ravel(self.top_k).tolist()
        table, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self._seed = int(check_random_state(self.random_state).randint(2**30))
        self._standard = Standard.of(table, centred=not self._needs_positive())
        features = self._standard(table)
        self._space = Space.of(features, classes, self._seed)
        points = self._space(features)
        self.subclasses_ = self._relabel(classes, points, subclasses)
        shares = self._fit_clusters(table, points)
        features = self._reduce(features, shares)
        self._fit_levels(features, shares, self._ranks(points))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        table = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        starts = range(0, len(table), BATCH)
        return np.vstack([self._probabilities(table[start : start + BATCH]) for start in starts])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _needs_positive(self) -> bool:
        given = (each for each in (self.component, self.super_classifier) if each is not None)
        return any(get_tags(each).input_tags.positive_only for each in given)

    def _cluster(self, points: Floats, count: int) -> list[Cluster]:
        names = ("threshold", "compactness", "association", "min_size")
        return soft_clusters(points, count, seed=self._seed, **{n: getattr(self, n) for n in names})

    def _relabel(self, classes: Indices, points: Floats, given: ArrayLike | None) -> Subclasses:
        if given is None:
            return Subclasses.found(classes, points, self.n_subclasses, self._cluster)
        names = np.asarray(given)
        if names.shape != classes.shape:
            raise ValueError(f"subclasses must have the shape {classes.shape}; got {names.shape}.")
        return Subclasses.given(classes, names)

    def _fit_clusters(self, table: NDArray[Any], points: Floats) -> list[Indices]:
        """Gives each component's training rows."""
        count = self.n_clusters or min(max(len(points) // CELLS_PER_CLUSTER, 3), 10)
        found = self._cluster(points, count)
        self._centroids = np.array([cluster.mean for cluster in found])
        self.clusters_ = [Cluster.of(table, cluster.members) for cluster in found]
        near = rank_clusters(points, self._centroids)[:, : self.border]
        return training_shares(found, near)

    def _trainer(self) -> Trainer:
        learner = DefaultComponent() if self.component is None else self.component
        return Trainer(learner, len(self.subclasses_.parents), self._seed, self.n_jobs)

    def _reduce(self, features: Matrix, shares: list[Indices]) -> Matrix:
        trainer, fine = self._trainer(), self.subclasses_.labels
        count = self.n_features or default_count(features.shape[1])
        self.features_ = reduced_features(trainer, features, fine, shares, count)
        return features.take(self.features_, axis=1)

    def _fit_levels(self, features: Matrix, shares: list[Indices], ranks: Indices) -> None:
        trainer, fine = self._trainer(), self.subclasses_.labels
        folds = deal_folds(fine, self._seed)
        self.components_, outputs = fit_with_unseen(trainer, features, fine, shares, ranks, folds)
        features, fine = features[folds != NEVER], fine[folds != NEVER]
        inputs = self._inputs(features, outputs, self._fit_errors(features, fine, outputs))
        targets = fine if self.target == "subclass" else self.subclasses_.parents[fine]
        self.super_classifier_ = Level.fit(self._levels(targets), inputs, features, targets)

    def _fit_errors(self, features: Matrix, fine: Indices, outputs: Floats) -> list[Floats]:
        self.error_classifier_: Member | None = None
        if not self.error_classifier:
            return []
        voted = self.subclasses_.roll_up(ranked_vote(outputs)).argmax(axis=1)
        wrong = voted != self.subclasses_.parents[fine]
        self.error_classifier_, unseen = fit_error_classifier(
            self._trainer(), features, fine, wrong
        )
        return [unseen]

    def _levels(self, targets: Indices) -> list[list[Trainer]]:
        given, trainer = self.super_classifier, self._trainer()
        learner = DefaultSuper(len(self.features_)) if given is None else given
        levels = [[learner] * len(self._ks), *(self.further_levels or ())]
        levels += [[learner]] * (len(levels[-1]) > 1)
        return [[trainer.using(each, targets.max() + 1) for each in level] for level in levels]

    def _ranks(self, points: Floats) -> Indices:
        return rank_clusters(points, self._centroids)[:, : max(self._ks)]

    def _inputs(self, features: Matrix, outputs: Floats, errors: list[Floats]) -> list[Matrix]:
        """For each of the first super-classifiers."""
        votes = [ranked_vote(outputs[:, :k]) for k in self._ks]
        if self.target == "class":
            votes = [self.subclasses_.roll_up(vote) for vote in votes]
        pairs = zip(votes, self._ks, strict=True)
        return [super_inputs(vote, [outputs[:, :k], *errors], features) for vote, k in pairs]

    def _probabilities(self, table: NDArray[Any]) -> Floats:
        standard = self._standard(table)
        features = standard.take(self.features_, axis=1)
        outputs = self.components_.outputs(features, self._ranks(self._space(standard)))
        errors = [self.error_classifier_(features)] if self.error_classifier_ else []
        final = self.super_classifier_(self._inputs(features, outputs, errors), features)
        return self.subclasses_.roll_up(final) if self.target == "subclass" else final

"""What a learner is given, what it offers, and the learners by name."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.learning.lighting import LIGHTING
from celltally.learning.stage_tree import StageTree

LEARNERS = ("default", "hierarchical", "paper")
PRETRAINED = "pretrained."  # how the names of that view's columns begin


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """People's labels, in two stages or more. A feature that a cell lacks is NaN."""

    names: tuple[str, ...]
    features: NDArray[np.float32]  # (n, len(names))
    stages: NDArray[np.integer[Any]]  # (n,) ids
    images: NDArray[np.integer[Any]]  # (n,) ids
    unlabelled: NDArray[np.float32]  # (m, len(names))
    accept: float
    seed: int
    discount: float = 1.0  # a factor for every confidence, from audits that went badly
    picked: NDArray[np.bool_] | bool = False  # (n,): the queue showed it because it was doubtful
    population: int = 0  # the cells that the queue could pick from
    tree: StageTree = field(default_factory=StageTree)
    positive: int = 0  # that stage's id, if there is one

    @property
    def fine(self) -> NDArray[np.bool_]:
        """The labels that are not coarse."""
        return ~np.isin(self.stages, self.tree.divided(self.stages.tolist()))

    def select(self, rows: NDArray[np.bool_]) -> Self:
        if rows.all():
            return self
        picked = np.broadcast_to(self.picked, rows.shape)[rows]
        kept = {name: getattr(self, name)[rows] for name in ("features", "stages", "images")}
        return replace(self, picked=picked, **kept)

    @property
    def measured(self) -> int:
        """The number of measurements. The lighting follows them, and then the pretrained view."""
        return sum(not name.startswith((LIGHTING, PRETRAINED)) for name in self.names)


@dataclass(frozen=True)
class ViewScore:
    name: str
    weight: float  # its share of the evidence
    accuracy: float  # alone, on held-out labels


class Judgement(NamedTuple):
    probabilities: NDArray[np.float64]  # (cells, stages); the top one is the confidence
    # The same without the doubt for being unlike the labelled cells, which says nothing of stages.
    if_familiar: NDArray[np.float64]
    scores: NDArray[np.float64]  # before calibration, which flattens the small probabilities
    trust: NDArray[np.float64]  # the factor for that doubt


class Classifier(Protocol):
    """Features have all the training set's columns."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The stage ids, in the order of the probabilities' columns."""

    @property
    def held_out(self) -> NDArray[np.float64]:
        """Each labelled cell's probabilities, from a model that had not seen its image."""

    @property
    def held_out_scores(self) -> NDArray[np.float64]:
        """The same before calibration."""

    @property
    def discount(self) -> float:
        """The factor that it applies to every confidence."""

    @property
    def views(self) -> list[ViewScore]: ...

    def predict_proba(self, X: NDArray[np.float32]) -> NDArray[np.float64]:
        """(cells, stages). The top probability is the confidence."""

    def judge(self, X: NDArray[np.float32]) -> Judgement: ...

    def space(self, X: NDArray[np.float32]) -> NDArray[np.float32]:
        """Points that lie close where a label of one cell teaches much about the other."""


def fit_learner(name: str, training: TrainingSet) -> Classifier:
    if name not in LEARNERS:
        raise InputError(f"There is no learner {name!r}. Choose from: {', '.join(LEARNERS)}.")
    # Imported here, so that reading the names above does not load scikit-learn.
    from celltally.learning.calibrated import CalibratedLearner
    from celltally.learning.default import default_views
    from celltally.learning.paper import PaperLearner
    from celltally.learning.specialists import hierarchical_views

    with warnings.catch_warnings():
        # Few labels in many stages is how a project starts, not a sign of a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        if name == "paper":
            return PaperLearner(training)
        return CalibratedLearner(
            training, default_views if name == "default" else hierarchical_views
        )


def score_views(
    names: list[str], weights: Any, opinions: NDArray[np.float64], truth: NDArray[np.intp]
) -> list[ViewScore]:
    """From (views, cells, stages) held-out log probabilities; NaN where a view is missing."""
    hits = (opinions.argmax(axis=2) == truth) & ~np.isnan(opinions[:, :, 0])
    seen = np.maximum(np.count_nonzero(~np.isnan(opinions[:, :, 0]), axis=1), 1)
    # A view that speaks louder has more say at the same exponent.
    loudness = np.nansum(opinions.std(axis=2), axis=1) / seen
    say = np.asarray(weights[: len(names)]) * loudness + 1e-12
    accuracy = hits.sum(axis=1) / seen
    return list(map(ViewScore, names, (say / say.sum()).tolist(), accuracy.tolist()))

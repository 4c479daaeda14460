"""Fit a model on people's labels, and pick the cells to label next."""

import pickle
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from celltally.learning.learners import Classifier, TrainingSet, fit_learner
from celltally.learning.picking import doubtful_cells, varied_cells
from celltally.learning.thresholds import Thresholds
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.models import load_training, save_training
from celltally.storage.scores import NO_STAGE

# The queue comes from a sample, so that it is ready at once however large the project is.
QUEUE_SAMPLE = 20_000
TRAINING_SAMPLE = 4_000  # unlabelled cells that may be auto-accepted into the training set


@dataclass(frozen=True)
class Lesson:
    """Cells are ordinals of the catalogue."""

    catalogue: Catalogue
    labelled: Ints
    stages: Ints
    answered: Ints  # every cell that someone has labelled or passed over
    learner: str
    thresholds: Thresholds
    seed: int


@dataclass(frozen=True)
class Picks:
    ordinals: Ints
    reason: str
    stages: Ints
    confidence: NDArray[np.float32]


@dataclass(frozen=True)
class Fitted:
    """A fitted classifier passes between our own processes as `sealed`; it is never stored.

    The process that holds it in between need not load scikit-learn.
    """

    key: str
    columns: tuple[str, ...]
    stage_ids: list[int]
    sealed: bytes

    def classifier(self) -> Classifier:
        classifier: Classifier = pickle.loads(self.sealed)
        return classifier


def train(folder: DataFolder, lesson: Lesson, queue_length: int) -> tuple[Fitted | None, Picks]:
    """Until two stages have labels there is no model, and the picks are simply varied."""
    catalogue, columns = lesson.catalogue, lesson.catalogue.columns(folder)
    sample = _sample(lesson)
    features = catalogue.features(folder, sample, columns)
    open_ = ~np.isin(sample, lesson.answered)
    if len(np.unique(lesson.stages)) < 2:
        return None, _varied(sample[open_], features[open_], lesson.seed, queue_length)
    training = TrainingSet(
        names=columns,
        features=catalogue.features(folder, lesson.labelled, columns),
        stages=lesson.stages,
        images=catalogue.images[catalogue.locate(lesson.labelled)[0]],
        unlabelled=features[:TRAINING_SAMPLE],
        accept=lesson.thresholds.accept,
        seed=lesson.seed,
    )
    classifier = fit_learner(lesson.learner, training)
    picks = _doubtful(classifier, sample[open_], features[open_], lesson, queue_length)
    return _seal(save_training(folder, training), training, classifier), picks


def refit(folder: DataFolder, key: str, learner: str) -> Fitted:
    """The same model again, from its stored rows and seed."""
    training = load_training(folder, key)
    return _seal(key, training, fit_learner(learner, training))


def _sample(lesson: Lesson) -> Ints:
    """Unlabelled cells in random order."""
    count = lesson.catalogue.cell_count
    size = min(count, QUEUE_SAMPLE + len(lesson.labelled))
    drawn = np.random.default_rng(lesson.seed).choice(count, size, replace=False)
    return drawn[~np.isin(drawn, lesson.labelled)]


def _varied(ordinals: Ints, features: NDArray[np.float32], seed: int, length: int) -> Picks:
    picked = ordinals[varied_cells(features, length, seed)]
    return Picks(picked, "start", np.full(len(picked), NO_STAGE), np.zeros(len(picked), np.float32))


def _doubtful(
    classifier: Classifier,
    ordinals: Ints,
    features: NDArray[np.float32],
    lesson: Lesson,
    length: int,
) -> Picks:
    probabilities = predict(classifier, features)
    seed = lesson.seed + len(lesson.labelled)
    picked = doubtful_cells(features, probabilities, lesson.thresholds.review, length, seed)
    stages = classifier.classes_[probabilities[picked].argmax(axis=1)]
    return Picks(ordinals[picked], "uncertain", stages, probabilities[picked].max(axis=1))


def predict(classifier: Classifier, features: NDArray[np.float32]) -> NDArray[np.float32]:
    """At the precision that is stored, so that the queue and the counts agree at a threshold."""
    if len(features) == 0:
        return np.empty((0, len(classifier.classes_)), np.float32)
    return classifier.predict_proba(features).astype(np.float32)


def _seal(key: str, training: TrainingSet, classifier: Classifier) -> Fitted:
    return Fitted(key, training.names, classifier.classes_.tolist(), pickle.dumps(classifier))

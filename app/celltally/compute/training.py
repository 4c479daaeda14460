"""Fit a model on people's labels, and pick the cells to label next."""

import pickle
import warnings
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from celltally.compute.inheriting import Inheritance, join
from celltally.learning.bins import make_bins
from celltally.learning.learners import Classifier, TrainingSet
from celltally.learning.lighting import company_sources
from celltally.learning.picking import Candidates, doubtful_cells
from celltally.learning.stage_tree import StageTree
from celltally.learning.thresholds import Thresholds
from celltally.learning.variety import varied_cells
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.models import HeldOut, load_bins, load_training, save_model
from celltally.storage.picks import Picks
from celltally.storage.scores import NO_STAGE

if TYPE_CHECKING:
    from celltally.learning.levels import LevelledClassifier

# The queue comes from a sample, so that it is ready at once however large the project is.
QUEUE_SAMPLE = 8_000
TRAINING_SAMPLE = 1_200  # unlabelled cells that set the scales, and may be auto-accepted
AUDIT_DRAWS = 150


@dataclass(frozen=True)
class Lesson:
    """Cells are ordinals of the catalogue, except in `cell_ids`."""

    catalogue: Catalogue
    labelled: Ints
    cell_ids: Ints
    stages: Ints
    groups: Ints  # that are held out together: an image, or a position's time points
    picked: NDArray[np.bool_]
    answered: Ints  # every cell that someone has labelled or passed over
    tree: StageTree
    positive: int
    stage_missing: bool  # some stage has no label yet
    learner: str
    pretrained: bool
    thresholds: Thresholds
    recent_audits: tuple[NDArray[Any], NDArray[np.bool_]]  # the confidence promised, and if it held
    seed: int
    inherited: Inheritance | None

    @property
    def teaches(self) -> bool:
        stages = np.append(self.stages, self.inherited.stages if self.inherited else [])
        return len(np.unique(stages[stages > 0])) > 1 and self.catalogue.cell_count > 0


@dataclass(frozen=True)
class Fitted:
    """A fitted classifier passes between our own processes as `sealed`; it is never stored.

    The process that holds it in between need not load scikit-learn.
    """

    columns: tuple[str, ...]
    stage_ids: list[int]
    bins: NDArray[np.float32]
    sealed: bytes

    def classifier(self) -> "LevelledClassifier":
        classifier: LevelledClassifier = pickle.loads(self.sealed)
        return classifier


@dataclass(frozen=True)
class Trained:
    key: str
    fitted: Fitted
    labels: int
    report: dict[str, Any]


def train(
    folder: DataFolder, lesson: Lesson, queue_length: int
) -> tuple[Trained | None, list[Picks]]:
    """Until two stages have labels there is no model, and the picks are simply varied."""
    catalogue, (columns, sample, features) = lesson.catalogue, _sample(folder, lesson, QUEUE_SAMPLE)
    unlabelled, open_ = features[:TRAINING_SAMPLE], ~np.isin(sample, lesson.answered)
    sample, features = sample[open_], features[open_]
    if not lesson.teaches:
        own = ~np.isin(columns, [*company_sources(columns)])  # a folder may be one stage's
        return None, [_varied(sample, features[:, own], lesson.seed, queue_length)]
    training = _training_set(folder, lesson, columns, unlabelled)
    classifier = fit(lesson.learner, training)
    cells = _candidates(classifier, features, catalogue.locate(sample)[0])
    picked, reasons = doubtful_cells(
        classifier, training, cells, lesson.thresholds.review, queue_length, lesson.stage_missing
    )
    doubtful = _picks(classifier, sample[picked], reasons, cells.probabilities[picked])
    others = [classifier.judge(unlabelled).if_familiar] if len(unlabelled) else []
    bins = make_bins(np.vstack([*others, classifier.held_out]), lesson.seed)
    opinions = (
        each.astype(np.float32) for each in (classifier.held_out, classifier.held_out_scores)
    )
    inherited = np.arange(len(lesson.stages) - len(training.stages), 0)  # they are no cells here
    cell_ids = np.append(inherited, lesson.cell_ids)
    held_out = HeldOut(classifier.classes_, cell_ids, training.stages.astype(np.int64), *opinions)
    key = save_model(folder, training, held_out, bins)
    fitted, report = _seal(training, classifier, bins), _report(classifier, training, cells)
    trained = Trained(key, fitted, len(training.stages), report)
    return trained, [doubtful, _audits(folder, lesson, classifier, training)]


def load_learners() -> None:
    for module in ("levels", "calibrated", "default", "paper", "specialists", "confidence"):
        import_module(f"celltally.learning.{module}")


def training_set(folder: DataFolder, lesson: Lesson) -> TrainingSet:
    """The one that `train` would fit on."""
    columns, _, unlabelled = _sample(folder, lesson, TRAINING_SAMPLE)
    return _training_set(folder, lesson, columns, unlabelled)


def refit(folder: DataFolder, key: str, learner: str) -> Fitted:
    """The same model again, from its stored rows and seed."""
    training = load_training(folder, key)
    return _seal(training, fit(learner, training), load_bins(folder, key))


def curve(folder: DataFolder, key: str) -> list[tuple[int, float]]:
    from celltally.learning.curve import learning_curve

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of too few labels
        training = load_training(folder, key)
        return learning_curve(training.select(training.fine))


def predict(classifier: Classifier, features: NDArray[np.float32]) -> NDArray[np.float32]:
    """At the precision that is stored, so that the queue and the counts agree at a threshold."""
    if len(features) == 0:
        return np.empty((0, len(classifier.classes_)), np.float32)
    return classifier.predict_proba(features).astype(np.float32)


def fit(learner: str, training: TrainingSet) -> Classifier:
    from celltally.learning.levels import LevelledClassifier  # loads SciPy

    return LevelledClassifier(learner, training)


def _candidates(classifier: Classifier, features: NDArray[np.float32], images: Ints) -> Candidates:
    if len(features) == 0:
        nothing = predict(classifier, features)
        return Candidates(features, nothing, nothing, images)
    judged = classifier.judge(features)
    return Candidates(features, judged.probabilities.astype(np.float32), judged.scores, images)


def _sample(
    folder: DataFolder, lesson: Lesson, size: int
) -> tuple[tuple[str, ...], Ints, NDArray[np.float32]]:
    """The columns, the first so many of one draw of unlabelled cells, and their features."""
    columns = lesson.catalogue.learning_columns(folder, lesson.pretrained)
    drawn = _draw(lesson, QUEUE_SAMPLE, lesson.labelled, purpose=0)[:size]
    return columns, drawn, lesson.catalogue.features(folder, drawn, columns)


def _draw(lesson: Lesson, size: int, without: Ints, purpose: int) -> Ints:
    """Cells in random order, each as likely as any other."""
    rng, count = (
        np.random.default_rng([lesson.seed, purpose, len(without)]),
        lesson.catalogue.cell_count,
    )
    drawn = rng.choice(count, min(count, size + len(without)), replace=False)
    return drawn[~np.isin(drawn, without)][:size]


def _training_set(
    folder: DataFolder, lesson: Lesson, columns: tuple[str, ...], unlabelled: NDArray[np.float32]
) -> TrainingSet:
    from celltally.learning.confidence import audit_discount  # loads SciPy

    own = TrainingSet(
        names=columns,
        features=lesson.catalogue.features(folder, lesson.labelled, columns),
        stages=lesson.stages,
        images=lesson.groups,
        unlabelled=unlabelled,
        accept=lesson.thresholds.accept,
        seed=lesson.seed,
        picked=lesson.picked,
        tree=lesson.tree,
        positive=lesson.positive,
        population=lesson.catalogue.cell_count,
        discount=audit_discount(*lesson.recent_audits, lesson.thresholds.accept),
    )
    return join(folder, lesson.inherited, own) if lesson.inherited else own


def _varied(ordinals: Ints, features: NDArray[np.float32], seed: int, length: int) -> Picks:
    picked = ordinals[varied_cells(features, length, seed)]
    nothing = np.full(len(picked), NO_STAGE)
    return Picks(picked, ["start"] * len(picked), nothing, nothing.astype(np.float32))


def _audits(
    folder: DataFolder, lesson: Lesson, classifier: Classifier, training: TrainingSet
) -> Picks:
    """Each records the confidence that it has before any discount."""
    drawn = _draw(lesson, AUDIT_DRAWS, lesson.answered, purpose=1)
    features = lesson.catalogue.features(folder, drawn, training.names)
    probabilities = np.minimum(predict(classifier, features) / np.float32(classifier.discount), 1)
    population = lesson.catalogue.cell_count - len(np.unique(lesson.answered))
    return _picks(classifier, drawn, ["audit"] * len(drawn), probabilities, 1 / max(population, 1))


def _picks(
    classifier: Classifier,
    ordinals: Ints,
    reasons: list[str],
    probabilities: NDArray[np.float32],
    chance: float | None = None,
) -> Picks:
    stages = classifier.classes_[probabilities.argmax(axis=1)]
    return Picks(ordinals, reasons, stages, probabilities.max(axis=1), chance)


def _report(classifier: Classifier, training: TrainingSet, cells: Candidates) -> dict[str, Any]:
    confidence = np.sort(cells.probabilities.max(axis=1))
    below = np.searchsorted(confidence, np.arange(101, dtype=np.float32) / 100, side="right")
    return {
        "views": [asdict(view) for view in classifier.views],
        "inherited": int(np.count_nonzero(training.images < 0)),
        "discount": training.discount,
        "tree": training.tree.pairs,
        "positive": training.positive,
        # Of the unlabelled cells, for each whole percentage of confidence.
        "share_above": np.round((len(confidence) - below) / max(len(confidence), 1), 4).tolist(),
    }


def _seal(training: TrainingSet, classifier: Classifier, bins: NDArray[np.float32]) -> Fitted:
    return Fitted(training.names, classifier.classes_.tolist(), bins, pickle.dumps(classifier))

"""The clusters within one stage's cells, which a person can turn into sub-stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Project, Stage, User
from celltally.errors import ConflictError, InputError
from celltally.learning.geometry import squared_distances
from celltally.learning.variety import looks
from celltally.services import images, labels, models, stages
from celltally.services.names import folded
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import Predictions

LOOKED_THROUGH, CLUSTERED, FEWEST, SHOWN = 50_000, 600, 20, 24
GROUPS = range(2, 9)


@dataclass(frozen=True)
class Group:
    share: float  # of the stage's cells
    cells: list[int]  # the most typical first


def find(
    session: Session, folder: DataFolder, project: Project, stage: Stage, count: int
) -> list[Group]:
    """At most `count`, the largest first; none if the stage has too few cells."""
    from celltally.learning.hierarchical.clustering import soft_clusters  # loads SciPy

    predictions = models.predictions(session, folder, project)
    catalogue, ordinals = predictions.catalogue, _sample(session, project, predictions, stage)
    if len(ordinals) < FEWEST:
        return []
    points = looks(catalogue.features(folder, ordinals, catalogue.columns(folder)))
    clusters = soft_clusters(points, count, seed=project.seed)
    distances = squared_distances(points, np.array([cluster.mean for cluster in clusters]))
    for number, cluster in enumerate(clusters):  # a cell in two is shown in the nearer
        distances[np.setdiff1d(np.arange(len(points)), cluster.members), number] = np.inf
    groups = []
    for number in range(len(clusters)):
        own = np.flatnonzero(distances.argmin(axis=1) == number)
        typical = ordinals[own[np.argsort(distances[own, number])][:SHOWN]]
        cells = images.cell_ids(session, catalogue, typical)
        groups.append(Group(len(own) / len(points), cells))
    return sorted((group for group in groups if group.cells), key=lambda group: -group.share)


def name_groups(
    session: Session,
    project: Project,
    user: User,
    parent: Stage,
    named: Mapping[str, Sequence[int]],
) -> int:
    """Makes a sub-stage of each name, and labels its cells. Returns the number of new labels."""
    if not named:
        raise InputError("Give at least one group a name.")
    known = stages.by_name(session, project)
    for name in named:
        if folded(name) in known and known[folded(name)].parent_id != parent.id:
            raise ConflictError(f"There is already a stage named “{name}” elsewhere.")
    stages.add_stages(session, project, [stages.StageSpec(name, parent.name) for name in named])
    answers = {cell: name for name, cells in named.items() for cell in cells}
    return labels.record(session, project, user, answers, reason="cluster").changes


def _sample(session: Session, project: Project, predictions: Predictions, stage: Stage) -> Ints:
    """Cells that a person gave just this stage, or that are predicted to be in it."""
    people = labels.labelled(session, project)
    count, rng = predictions.catalogue.cell_count, np.random.default_rng(project.seed)
    labelled = predictions.catalogue.ordinals(people.images, people.positions)
    others = np.setdiff1d(rng.choice(count, min(count, LOOKED_THROUGH), replace=False), labelled)
    inside = models.stage_tree(session, project).within(predictions.calls(others).stages, stage.id)
    return rng.permutation(np.append(others[inside], labelled[people.stages == stage.id]))[
        :CLUSTERED
    ]

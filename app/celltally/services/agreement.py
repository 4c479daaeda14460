"""Where several people labelled one cell: how well they agree, and what is left to settle."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Label, Project, Stage, User, Vote
from celltally.errors import InputError
from celltally.learning.stage_tree import StageTree
from celltally.services import images, labels, models, stages
from celltally.statistics.agreement import Agreement, specific_agreement


@dataclass(frozen=True)
class OfStage:
    stage: str
    either: int  # cells that at least one of the two gave this stage
    both: int
    agreement: float | None


@dataclass(frozen=True)
class OfPair:
    people: tuple[str, str]
    agreement: Agreement


@dataclass(frozen=True)
class Report:
    second_share: float
    overall: Agreement  # of each cell's first two people
    stages: list[OfStage]
    pairs: list[OfPair]


@dataclass(frozen=True)
class Conflict:
    cell: int
    votes: dict[str, str]  # by person; the last one stands


def set_second_share(session: Session, project: Project, share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError("The share of cells to label twice lies between 0 and 1 (100%).")
    session.get_one(Project, project.id).second_share = share


def report(session: Session, project: Project) -> Report:
    tree, said = models.stage_tree(session, project), _independent(session, project)
    by_pair: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    firsts = []
    for given in said:
        for pair in combinations(sorted(given), 2):
            by_pair[pair].append(_comparable(tree, given[pair[0]], given[pair[1]]))
        firsts.append(_comparable(tree, *(given[person] for person in sorted([*given][:2]))))
    both = np.array(firsts, np.int64).reshape(-1, 2).T
    scores = []
    for stage in stages.list_stages(session, project):
        one, other = (tree.within(each, stage.id) for each in both)
        counts = int((one | other).sum()), int((one & other).sum())
        scores.append(OfStage(stage.name, *counts, specific_agreement(one, other)))
    pairs = [OfPair(pair, Agreement.of(*np.array(by_pair[pair]).T)) for pair in sorted(by_pair)]
    return Report(project.second_share, Agreement.of(*both), scores, pairs)


def conflicts(session: Session, project: Project) -> list[Conflict]:
    """Cells whose votes contradict each other, unless a manager has had the last word."""
    tree, names = models.stage_tree(session, project), _names(session, project)
    query = (
        select(Vote.cell_id, User.name, Stage.id, Label.reason)
        .join_from(Vote, User)
        .join(Stage, Stage.id == Vote.stage_id)
        .join(Label, Label.id == Vote.label_id)
        .where(Vote.cell_id.in_(_shared(project)))
    )
    votes: dict[int, dict[str, int]] = defaultdict(dict)
    reasons = {}
    for cell, person, stage, reasons[cell] in session.execute(query.order_by(Vote.label_id)):
        votes[cell][person] = stage
    return [
        Conflict(cell, {person: names[stage] for person, stage in given.items()})
        for cell, given in sorted(votes.items())
        if reasons[cell] != "settle"
        and not all(tree.agree(*pair) for pair in combinations(given.values(), 2))
    ]


def settle(session: Session, project: Project, user: User, answers: Mapping[int, str]) -> int:
    return labels.record(session, project, user, answers, reason="settle").changes


def _shared(project: Project) -> Select[int]:
    """The ids of the present cells that two people or more have given a stage."""
    return (
        select(Vote.cell_id)
        .join(Cell)
        .join(Image)
        .where(Vote.project_id == project.id, Vote.stage_id.is_not(None))
        .where(images.in_project(project), Cell.position.is_not(None))
        .group_by(Vote.cell_id)
        .having(func.count() > 1)
    )


def _independent(session: Session, project: Project) -> list[dict[str, int]]:
    """For each cell, what people said before they saw another's opinion, the first one first.

    That is a vote as it stands or, if it was changed with others in view, its last blind label.
    A file may be a copy of the other person's labels.
    """
    own = (Vote.cell_id == Label.cell_id) & (Vote.user_id == Label.user_id)
    query = (
        select(Label.cell_id, User.name, Label.stage_id, Label.id == Vote.label_id, Vote.stage_id)
        .join_from(Label, User)
        .join(Vote, own)
        .where(Label.cell_id.in_(_shared(project)), Vote.stage_id.is_not(None))
        .where(Label.action == "label", Label.reason.not_in((*labels.INFORMED, "import")))
    )
    said: dict[int, dict[str, int]] = defaultdict(dict)
    names = _names(session, project)
    for cell, person, then, stands, now in session.execute(query.order_by(Label.id)):
        stage = now if stands else then  # a merge changes votes, and leaves the log
        if stage and stage in names:
            said[cell][person] = stage
    return [given for given in said.values() if len(given) > 1]


def _comparable(tree: StageTree, one: int, other: int) -> tuple[int, int]:
    """A coarse label agrees with any finer one under it."""
    coarser = min(one, other, key=lambda stage: len(tree.line(stage)))
    return (coarser, coarser) if tree.agree(one, other) else (one, other)


def _names(session: Session, project: Project) -> dict[int, str]:
    return {stage.id: stage.name for stage in stages.list_stages(session, project)}

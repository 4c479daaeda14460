"""The further columns of the cell table, for projects with sub-stages or a positive stage."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.formats.exports.decimals import seven_decimals, texts
from celltally.learning.stage_tree import LEVELS
from celltally.learning.thresholds import SOURCES
from celltally.services import models
from celltally.services.positives import Caller
from celltally.storage.scores import NO_STAGE, Calls, Rules

OF_LEVELS = ("top_stage", "top_confidence", "parent_confidence", "sure_stage")
OF_POSITIVES = ("positive_score", "called_positive")


def sure_levels(rules: Rules, calls: Calls) -> NDArray[np.int64]:
    """How many levels of each cell's stage are labelled or auto-accepted."""
    return np.where(
        calls.sources == SOURCES.index("human"), LEVELS, rules.sure_levels(calls.scores)
    )


class LevelColumns:
    def __init__(
        self, session: Session, project: Project, rules: Rules, quoted: Mapping[int, str]
    ) -> None:
        self._rules, self._quoted = rules, quoted
        self._tree = models.stage_tree(session, project)
        self._caller = Caller(session, project, rules) if rules.working_point else None
        self.names = OF_LEVELS * bool(self._tree.pairs) + OF_POSITIVES * bool(self._caller)

    def pieces(self, calls: Calls) -> Iterator[NDArray[Any]]:
        """Of text, to be joined in this order. Every value has its comma before it."""
        human, comma = (
            calls.sources == SOURCES.index("human"),
            np.full(len(calls.stages), ",", object),
        )
        if self._tree.pairs:
            line = np.where(human[:, None], np.float32("nan"), self._rules.line(calls.scores))
            deep = self._tree.cut(calls.stages, 1) != calls.stages
            has_parent = self._tree.cut(calls.stages, 0) != calls.stages
            parent = np.where(deep, line[:, 1], np.where(has_parent, line[:, 0], np.float32("nan")))
            yield self._names(self._tree.cut(calls.stages, 0))
            yield from (comma, *seven_decimals(line[:, 0]), comma, *seven_decimals(parent))
            yield self._names(self._tree.known(calls.stages, sure_levels(self._rules, calls)))
        if self._caller:
            score = np.where(human, np.float32("nan"), np.minimum(calls.scores["positive"], 1))
            yield from (comma, *seven_decimals(score))
            called = np.where(calls.stages == NO_STAGE, 2, self._caller.called(calls))
            yield np.array([",0", ",1", ","], object)[called]

    def _names(self, stage_ids: NDArray[Any]) -> NDArray[Any]:
        return texts(stage_ids, lambda stage: f",{self._quoted[stage]}")

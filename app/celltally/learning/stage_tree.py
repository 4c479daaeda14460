"""Stages within stages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEVELS = 3
Ids = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class StageTree:
    pairs: tuple[tuple[int, int], ...] = ()  # a stage's id and its parent's, in ascending order

    @cached_property
    def _parents(self) -> dict[int, int]:
        return dict(self.pairs)

    def line(self, stage: int) -> list[int]:
        """From the top level down to this stage."""
        return [*self.line(self._parents[stage]), stage] if stage in self._parents else [stage]

    def cut(self, stages: Ids, depth: int) -> NDArray[np.int64]:
        """Each stage's ancestor at this depth, 0 being the top; or itself, if it is no deeper."""
        distinct, places = np.unique(stages, return_inverse=True)
        return np.array([self.line(s)[: depth + 1][-1] for s in distinct.tolist()], int)[places]

    def known(self, stages: Ids, levels: Ids) -> NDArray[np.int64]:
        """Each stage as far as so many levels tell it; 0 for none."""
        distinct = np.unique(stages)
        told = np.array([0 * distinct, *(self.cut(distinct, d) for d in range(LEVELS))])
        return np.asarray(told[levels, distinct.searchsorted(stages)])

    def within(self, stages: Ids, outer: int) -> NDArray[np.bool_]:
        """Whether each stage is that one, or lies under it."""
        return np.asarray(self.cut(stages, len(self.line(outer)) - 1) == outer)

    def agree(self, first: int, second: int) -> bool:
        """Whether both can be true of one cell."""
        return first in self.line(second) or second in self.line(first)

    def nearest(self, stage: int, predicted: Sequence[int]) -> int:
        """What a label says to a model that predicts these, and may know fewer levels or more."""
        known = sorted({*predicted, *self.divided(predicted)}, key=lambda s: len(self.line(s)))
        above = (other for other in reversed(self.line(stage)) if other in known)
        below = (other for other in known if stage in self.line(other))
        return next(below, None) or next(above, stage)

    def divided(self, labelled: Iterable[int]) -> list[int]:
        """The stages with labels under two of their sub-stages. A label on one of them is *coarse*.

        Before that, the stage is learned as one of its own: with one sub-stage to choose from,
        every cell would be put there.
        """
        reached = {stage for label in set(labelled) for stage in self.line(label)}
        branches = Counter(self._parents[stage] for stage in reached if stage in self._parents)
        return sorted(stage for stage, count in branches.items() if count > 1)

"""The cells that match a filter, a page at a time. They are the cells behind the counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.plain import plain_rows
from celltally.db.tables import Image, Project, User
from celltally.errors import InputError, NotFoundError
from celltally.learning.thresholds import SOURCES
from celltally.services import counts, images, labels, models, quality, stages
from celltally.services.cells import CellReader, CellRow
from celltally.services.census import Census, census
from celltally.services.likeness import Likeness, between
from celltally.services.names import folded
from celltally.services.positives import Caller
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_MODEL, NO_STAGE, Calls

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Filter:
    """Names, as the counts give them. A cell must match all that are set."""

    stage: str | None = None  # with its sub-stages
    source: str | None = None
    min_confidence: float | None = None  # a labelled cell has no confidence
    max_confidence: float | None = None
    treatment: str | None = None
    well: str | None = None
    image: str | None = None
    time: int | None = None  # a time point; with none, the cells of them all
    labeller: str | None = None  # whose label stands
    called_positive: bool = False  # whatever the stage
    like: int | None = None  # only the cells most like this one
    new: bool = False  # only unanswered cells that are unlike the labelled ones

    @property
    def confidence(self) -> tuple[float, float] | None:
        low, high = self.min_confidence, self.max_confidence
        if low is None and high is None:
            return None
        return 0.0 if low is None else low, 1.0 if high is None else high

    @property
    def tells(self) -> bool:
        """Whether a cell's being found gives an opinion of it away."""
        return bool(self.stage or self.source or self.confidence or self.called_positive)

    def check(self) -> None:
        if self.source and self.source not in SOURCES:
            raise InputError(f"A source is one of: {', '.join(SOURCES)}.")
        if self.confidence and not 0 <= self.confidence[0] <= self.confidence[1] <= 1:
            raise InputError("Confidence runs from 0 to 1, and the least may not exceed the most.")
        if self.like is not None and self.new:
            raise InputError("Ask for cells like one cell, or for new ones, but not both.")
        if self.like is not None and not 0 <= self.like < 2**63:
            raise NotFoundError(f"There is no cell {self.like} in this project.")


class Gallery:
    """In the order of the images; or with `like` and `new`, the best first."""

    def __init__(
        self, session: Session, folder: DataFolder, project: Project, wanted: Filter
    ) -> None:
        wanted.check()
        self._session, self._folder, self._project, self._wanted = session, folder, project, wanted
        self._reader = CellReader(session, folder, project)
        self._catalogue = self._reader.catalogue
        self._caller = Caller(session, project, self._reader.rules)
        self._stages = self._wanted_stages()
        self._among = self._images()
        self.unsearched = 0  # matching cells that `like` and `new` cannot see yet
        self._ranked = self._rank() if wanted.new or wanted.like is not None else None
        self.total = int(self._sizes.sum() if self._ranked is None else len(self._ranked))

    def cells(self, offset: int, limit: int) -> list[CellRow]:
        if self._ranked is not None:
            return self._reader.at(self._ranked[offset : offset + limit])
        sizes, ends = self._sizes, np.cumsum(self._sizes)
        shown = (sizes > 0) & (ends > offset) & (ends - sizes < offset + limit)
        passed = int(sizes[ends <= offset].sum())
        return self._reader.at(between(self._cells(shown), offset - passed, limit))

    @cached_property
    def _sizes(self) -> Ints:
        """How many cells match in each image."""
        if not (self._wanted.confidence or self._wanted.called_positive or self._wanted.labeller):
            return self._tallied() * self._among
        sizes, filled = np.zeros(len(self._among), np.int64), self._catalogue.counts > 0
        starts = self._catalogue.starts[filled]
        sizes[filled] = np.add.reduceat(self._cells(self._among), starts, dtype=np.int32)
        return sizes

    def _tallied(self) -> Ints:
        """With no cell read. As in the census, labels move cells out of the model's tallies."""
        predictions, people = self._reader.predictions, self._reader.people
        tallies, border = predictions.tallies(), self._project.count_border
        fits = self._fits(tallies["stage"], tallies["source"]) & (border | ~tallies["on_border"])
        sizes = np.bincount(tallies["entry"], tallies["count"] * fits, len(self._among))
        sizes = sizes.astype(np.int64)
        if predictions.unscored.any() and self._fits(NO_STAGE, NO_MODEL):
            edges = select(Image.border_count).where(images.in_project(self._project))
            left_out = np.ravel(plain_rows(self._session, edges.order_by(Image.id)))
            sizes += predictions.unscored * (self._catalogue.counts - (not border) * left_out)
        before = self._matches(predictions.calls(self._reader.labelled))
        moves = self._labelled.astype(int) - (before & (border | ~people.on_border))
        np.add.at(sizes, self._catalogue.locate(self._reader.labelled)[0], moves)
        return sizes

    def _rank(self) -> Ints:
        if (like := self._wanted.like) is None:
            left_out = images.ordinals(
                self._session, self._catalogue, labels.answered(self._project)
            )
        else:
            left_out = self._ordinal(like)
        matching = self._cells(self._among)
        matching[left_out] = False
        if not matching.any():
            return left_out[:0]
        search = Likeness(self._session, self._folder, self._project, self._catalogue, matching)
        self.unsearched = search.unsearched
        return search.unlike(self._reader.labelled) if like is None else search.like(left_out[0])

    def _ordinal(self, cell_id: int) -> Ints:
        cell, image = images.get_cell(self._session, self._project, cell_id)
        if cell.position is None:
            raise NotFoundError(f"Cell {cell_id} lost its outline, so nothing can be like it.")
        return self._catalogue.ordinals(np.array([image.id]), np.array([cell.position]))

    def _cells(self, among: Mask) -> Mask:
        """By ordinal, whether each cell matches and is in one of these images."""
        matching, labelled = np.zeros(self._catalogue.cell_count, bool), self._reader.labelled
        if not self._wanted.labeller and self._wanted.source != "human":
            self._mark_predicted(matching, among)
        matching[labelled] = self._labelled & among[self._catalogue.locate(labelled)[0]]
        return matching

    @cached_property
    def _labelled(self) -> Mask:
        """Whether each labelled cell matches, wherever it is."""
        people = self._reader.people
        theirs = self._matches(self._reader.calls(self._reader.labelled))
        theirs &= self._project.count_border | ~people.on_border
        if name := self._wanted.labeller:
            user = self._session.scalar(select(User.id).filter_by(folded_name=folded(name)))
            theirs &= people.users == (user or 0)
        return theirs

    def _mark_predicted(self, matching: Mask, among: Mask) -> None:
        predictions, border = self._reader.predictions, self._project.count_border
        waiting = predictions.unscored & among & (self._catalogue.counts > 0)
        if self._matches(predictions.calls(self._catalogue.starts[waiting][:1])).any():
            pieces = self._catalogue.select(waiting).pieces(50_000)
            edges = (part.on_border(self._folder, np.arange(part.cell_count)) for part in pieces)
            unscored = np.repeat(waiting, self._catalogue.counts)
            matching[unscored] = border or ~np.concatenate(list(edges))
        for ordinals, calls in predictions.stretches(among):
            matching[ordinals] = self._matches(calls) & (border | ~calls.scores["on_border"])

    def _fits(self, stage_ids: Ints | int, sources: Ints | int) -> Mask:
        fits: Mask = self._stages[stage_ids]
        source = self._wanted.source
        return fits & (sources == SOURCES.index(source)) if source else fits

    def _matches(self, calls: Calls) -> Mask:
        matches = self._fits(calls.stages, calls.sources)
        if limits := self._wanted.confidence:
            sureness = np.minimum(calls.confidence, 1)
            matches &= (sureness >= limits[0]) & (sureness <= limits[1])
        if self._wanted.called_positive:
            matches &= self._caller.called(calls) & (calls.sources != NO_MODEL)
        return matches

    def _wanted_stages(self) -> Mask:
        """By stage id. The counts' total leaves out `not a cell`, and so does the whole gallery."""
        wanted, known = self._wanted, stages.by_name(self._session, self._project)
        ids = np.array([NO_STAGE, *(stage.id for stage in known.values())])
        chosen = np.zeros(ids.max() + 1, bool)
        if not wanted.stage:
            debris = wanted.new or wanted.like is not None or wanted.labeller
            chosen[ids] = bool(debris) | (ids != self._caller.debris)
        elif stage := known.get(folded(wanted.stage)):
            chosen[ids] = models.stage_tree(self._session, self._project).within(ids, stage.id)
        else:
            raise NotFoundError(f"There is no stage named “{wanted.stage}”.")
        return chosen

    def _images(self) -> Mask:
        """The counts decide what is in a group, so what is excluded there is left out here."""
        named: dict[counts.By, str | None] = {
            "treatment": self._wanted.treatment,
            "well": self._wanted.well,
            "image": self._wanted.image,
        }
        members = [self._members(by, name) for by, name in named.items() if name]
        if members or self._wanted.time is not None:
            members.append(self._census().present() if members else self._census().included())
            return np.asarray(np.all(members, axis=0))
        excluded = quality.exclusions(self._session, self._project)
        return ~np.isin(self._catalogue.images, list(excluded))

    def _census(self) -> Census:
        taken = census(self._session, self._folder, self._project, self._wanted.time)
        return taken.throughout() if self._wanted.time is None else taken

    def _members(self, by: counts.By, name: str) -> Mask:
        counted = counts.grouping(self._census(), self._project, by)
        if name not in counted.groups:
            raise NotFoundError(f"The counts have no {by} named “{name}”.")
        return np.asarray(counted.group_of == counted.groups.index(name))

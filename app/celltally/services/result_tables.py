"""The tidy tables of results, for CSV and the workbook alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial
from itertools import chain, repeat
from operator import attrgetter

from sqlalchemy import select

from celltally import limits
from celltally.db.tables import Image
from celltally.formats.tables.csv_text import Table
from celltally.services import methods, replicates, timeline
from celltally.services.assays import Assay
from celltally.services.comparisons import Comparison
from celltally.services.counts import By, CountRow, Counts
from celltally.services.dose_curves import DoseCurve
from celltally.services.findings import StageFindings
from celltally.services.images import in_project
from celltally.services.results import Exclusion, Results
from celltally.services.time_courses import TimeRow

Facts = Mapping[str, object]
OF_A_TREATMENT = ("compound", "dose", "unit", "role")
OF_A_WELL = ("plate", "well", "treatment", *OF_A_TREATMENT, "replicate")
FIT = ("ec50", "low", "high", "slope", "start", "end")
LEVELS: dict[str, By] = {"Project": "project", "Treatments": "treatment", "Wells": "well"}


def counts(results: Results, by: By) -> Table:
    counted, own = results.counts(by), _names(CountRow)
    further, groups = _layout(results, by, counted)
    values = ([facts.get(name) for name in further] for facts in groups)
    beside = chain.from_iterable(repeat(each, len(counted.stages)) for each in values)
    rows = zip(map(attrgetter(*own), counted.rows()), beside, strict=True)
    columns, whole = (*own, *further), ((*row, *layout) for row, layout in rows)
    return Table(columns, whole) if by == "image" else _timed(results, columns, whole)


def counts_over_time(results: Results, by: By) -> Table:
    courses, own = results.over_time(by), ("group", *timeline.COLUMNS, "images")
    own += tuple(name for name in _names(TimeRow) if name not in own)  # type: ignore[assignment]
    further, groups = _layout(results, by, courses.whole)
    further = [name for name in further if name not in own]
    values = ([groups[owner].get(name) for name in further] for owner in courses.owners.tolist())
    beside = chain.from_iterable(repeat(each, len(results.stages)) for each in values)
    rows = zip(map(attrgetter(*own), courses.rows()), beside, strict=True)
    return Table((*own, *further), ((*row, *layout) for row, layout in rows))


def comparisons(results: Results) -> Table:
    rows = ((s.stage, *vars(each).values()) for s in _found(results) for each in s.comparisons)
    return _timed(results, ("stage", *_names(Comparison)), rows)


def curves(results: Results) -> Table:
    rows = ((s.stage, *_curve(each)) for s in _found(results) for each in s.curves)
    return _timed(results, ("stage", "compound", "unit", "doses", "cells", *FIT, "reason"), rows)


def z_prime(results: Results) -> Table:
    rows = ((s.stage, *vars(each).values()) for s in _found(results) for each in s.assays)
    return _timed(results, ("stage", *_names(Assay)), rows)


def _found(results: Results) -> Iterator[StageFindings]:
    """Not before the rows are read, so that a download begins at once."""
    yield from results.findings.stages


def exclusions(results: Results) -> Table:
    return Table(Exclusion._fields, results.exclusions)


def sheets(results: Results) -> Iterator[tuple[str, Table]]:
    counted = list(_count_sheets(results))
    results.progress.expect(sum(rows for *_, rows in counted))  # they are nearly all the rows
    yield "About", Table(("item", "value"), _about(results))
    for title, table, _ in counted:
        yield title, Table(table.columns, results.progress.counting(table.rows))
    yield "Comparisons", comparisons(results)
    yield "Dose curves", curves(results)
    yield "Z prime", z_prime(results)
    yield "Exclusions", exclusions(results)


def _count_sheets(results: Results) -> Iterator[tuple[str, Table, int]]:
    """Each with its number of rows."""
    each = len(results.stages)
    for title, by in LEVELS.items():
        yield title, counts(results, by), each * len(results.counts(by).groups)
    rows = each * len(results.timeline.numbers)
    yield "Images", *_unless_long(partial(counts, results, "image"), rows, "counts-by-image")
    for title, by in LEVELS.items() if results.time_point else ():
        table, file = partial(counts_over_time, results, by), f"counts-over-time-by-{by}"
        rows = each * len(results.over_time(by).owners)
        yield f"{title} over time", *_unless_long(table, rows, file)


def _unless_long(table: Callable[[], Table], rows: int, file: str) -> tuple[Table, int]:
    """A sheet takes several times as long to write as its CSV."""
    if rows <= (most := limits.WORKBOOK_ROWS):
        return table(), rows
    note = f"These {rows:,} rows are more than {most:,}, so they are only in {file}.csv."
    return Table(("note",), [(note,)]), 1


def _timed(results: Results, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Where there are several time points, each row says which one it is of."""
    if (point := results.time_point) is None:
        return Table(columns, rows)
    when = point.time_point, point.seconds
    return Table((*columns, *timeline.COLUMNS), ((*row, *when) for row in rows))


def _about(results: Results) -> Iterator[tuple[str, object]]:
    yield from methods.provenance(results).items()
    yield from zip(repeat("Note"), methods.cautions(results))
    yield "fraction", "A stage's share, from 0 to 1. low and high are its 95% interval."
    yield "count", "The cells that were given the stage, with no correction."
    yield from zip(repeat("Methods"), methods.sentences(results))


def _curve(curve: DoseCurve) -> tuple[object, ...]:
    fit = attrgetter(*FIT)(curve.fit) if curve.fit else [None] * len(FIT)
    doses, cells = {point.dose for point in curve.points}, sum(p.cells for p in curve.points)
    return curve.compound, curve.unit, len(doses), cells, *fit, curve.reason


def _layout(results: Results, by: By, counted: Counts) -> tuple[Sequence[str], Sequence[Facts]]:
    """The columns that describe a group, and each group's values."""
    layout = results.layout
    match by:
        case "project":
            return (), [{}]
        case "treatment":
            members = list(replicates.members(counted.census).values())
            members += [[]] * (len(counted.groups) - len(members))  # "(no treatment)"
            shared = [_in_common([layout.of(id_) for id_ in ids]) for ids in members]
            return (*OF_A_TREATMENT, *layout.others), shared
        case "well":
            return (*OF_A_WELL, *layout.others), [layout.of(id_) for id_ in counted.ids]
        case "image":
            when = timeline.COLUMNS if results.time_point else ()
            return (*OF_A_WELL, "site", *when, "flags", *layout.others), _images(results)


def _images(results: Results) -> list[Facts]:
    query = select(Image.id, Image.sample_id, Image.site, Image.time_point, Image.seconds)
    query = query.where(in_project(results.project))
    flags = results.flags
    return [
        results.layout.of(sample)
        | {"site": site, "flags": "; ".join(flags.get(id_, ()))}
        | timeline.facts(point, seconds)
        for id_, sample, site, point, seconds in results.session.execute(query.order_by(Image.id))
    ]


def _in_common(wells: Sequence[Facts]) -> Facts:
    first = wells[0] if wells else {}
    return {name: v for name, v in first.items() if all(well.get(name) == v for well in wells)}


def _names(record: type[CountRow | Comparison | Assay]) -> list[str]:
    return [field.name for field in fields(record)]

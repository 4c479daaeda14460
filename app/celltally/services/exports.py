"""Every export by name. The pages, REST, the command line and snapshots all take them from here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

from celltally.errors import NotFoundError
from celltally.formats.archives import zip_stream
from celltally.formats.exports.figure_files import Format
from celltally.formats.exports.workbook import workbook
from celltally.formats.tables.csv_text import csv_pieces
from celltally.services import (
    cell_tables,
    figures,
    images,
    masks,
    model_files,
    report,
    result_tables,
)
from celltally.services.cell_files import CellFiles
from celltally.services.counts import By
from celltally.services.names import folded
from celltally.services.progress import Progress
from celltally.services.results import Results
from celltally.storage.folder import DataFolder
from celltally.storage.snapshots import Measured

What = Literal[
    "report",
    "workbook",
    "model",
    figures.Kind,
    "counts",
    "counts-over-time",
    "comparisons",
    "curves",
    "z-prime",
    "exclusions",
    "cells",
    "features",
    "features.parquet",
    "labels",
    "history",
    "masks",
    "nucleus-masks",
    "crops",
    "qupath",
    "rois",
]
FIGURES: tuple[figures.Kind, ...] = get_args(figures.Kind)
TABLES = {
    "comparisons": result_tables.comparisons,
    "curves": result_tables.curves,
    "z-prime": result_tables.z_prime,
    "exclusions": result_tables.exclusions,
}
GROUPED = {"counts": result_tables.counts, "counts-over-time": result_tables.counts_over_time}
SUFFIXES = {"workbook": "xlsx", "report": "html", "masks": "zip", "nucleus-masks": "zip"}
# Many files each. Snapshots leave the last three out: they take gigabytes and add no number.
FOLDERS = ("masks", "nucleus-masks", "crops", "qupath", "rois")
PARQUET = "features.parquet"
FEATURES = ("features", PARQUET)


@dataclass(frozen=True)
class Export:
    what: str
    by: By = "project"  # of counts
    stage: str | None = None  # of a figure, or of crops
    format: Format = "svg"
    time: int | None = None  # the time point of counts, findings and figures; None for the default

    @property
    def file_name(self) -> str:
        if self.what == "model":
            return "model.celltally"
        if self.what == PARQUET:
            return PARQUET
        if self.what in FOLDERS:
            return f"{self.what}{f'-{self.stage}' if self.stage else ''}.zip"
        if self.what in GROUPED:
            return f"{self.what}-by-{self.by}.csv"
        if self.what in FIGURES:
            return f"{self.what}{f'-{self.stage}' if self.stage else ''}.{self.format}"
        return f"{self.what}.{SUFFIXES.get(self.what, 'csv')}"

    @property
    def of_one_time(self) -> bool:
        if self.what == "counts":
            return self.by != "image"
        return self.what in {*TABLES, *FIGURES, "workbook", "report"} - {"time", "exclusions"}

    def among(self, stages: Sequence[str]) -> Self:
        """With its stage spelt as in this list. A figure that needs one defaults to the first."""
        may_have_none = self.what in ("heatmap", "crops")
        if not (self.stage if may_have_none else self.what in figures.OF_A_STAGE):
            return replace(self, stage=None)
        for name in stages:
            if not self.stage or folded(name) == folded(self.stage):
                return replace(self, stage=name)
        raise NotFoundError(f"There is no stage named “{self.stage}”.")


def all_exports(stages: Sequence[str]) -> list[Export]:
    drawn = [("bars", None), ("heatmap", None), ("time", None)]
    drawn += [(kind, stage) for kind in figures.OF_A_STAGE for stage in stages]  # type: ignore[misc]
    return [
        *(Export(what, by) for what in GROUPED for by in get_args(By)),
        *(Export(kind, stage=stage, format=f) for kind, stage in drawn for f in get_args(Format)),
        *map(Export, (*TABLES, "cells", "labels", "history", "model", "features", *SUFFIXES)),
    ]


def content(results: Results, export: Export) -> Iterator[bytes]:
    """Made while it is read. `export` has been through `among`."""
    return results.progress.counting(_pieces(results, export), lambda _: 0)


def _pieces(results: Results, export: Export) -> Iterator[bytes]:
    session, folder, project, what = results.session, results.folder, results.project, export.what
    if what in FIGURES:
        yield figures.figure(results, what, export.stage, export.format)
    elif what == "workbook":
        yield from workbook(result_tables.sheets(results))
    elif what == "model":
        yield from model_files.model_file(session, folder, project)
    elif what == "report":
        yield from map(str.encode, report.report(results))
    elif what in FOLDERS:
        yield from zip_stream(files(results, export))
    elif what in FEATURES:
        results.progress.expect(images.catalogue(session, project).cell_count)
        measured = cell_tables.measured(session, folder, project)
        yield from features(folder, export, *measured, results.progress)
    else:
        yield from map(str.encode, _csv(results, export))


def features(
    folder: DataFolder,
    export: Export,
    columns: Sequence[str],
    parts: Iterable[Measured],
    progress: Progress,
) -> Iterator[bytes]:
    parts = progress.counting(parts, lambda part: part[0].cell_count)
    if export.what == PARQUET:
        return cell_tables.features_parquet(folder, columns, parts)
    return map(str.encode, cell_tables.features_csv(folder, columns, parts))


def files(results: Results, export: Export) -> Iterator[tuple[str, bytes]]:
    """Of one of the `FOLDERS`: each file's relative name and content."""
    where = results.session, results.folder, results.project, results.progress
    if export.what.endswith("masks"):
        yield from masks.mask_files(*where, nuclei=export.what != "masks")
    elif export.what == "crops":
        yield from CellFiles(*where).crops(export.stage)
    elif export.what == "qupath":
        yield from CellFiles(*where).qupath()
    else:
        yield from CellFiles(*where).rois()


def _csv(results: Results, export: Export) -> Iterator[str]:
    session, folder, project = results.session, results.folder, results.project
    makers: dict[str, Callable[[], Iterator[str]]] = {
        "cells": lambda: cell_tables.cells_csv(session, folder, project),
        "labels": lambda: cell_tables.labels_csv(session, project),
        "history": lambda: cell_tables.history_csv(session, project),
    }
    if export.what in GROUPED:
        return csv_pieces(GROUPED[export.what](results, export.by))
    if export.what in TABLES:
        return csv_pieces(TABLES[export.what](results))
    return makers[export.what]()

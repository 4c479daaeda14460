from collections.abc import Iterator
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from celltally.db.tables import Project
from celltally.services import counts, exports
from celltally.web.access import AsViewer, Reader, Site

router = APIRouter()


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


class CountRows(BaseModel):
    rows: list[counts.CountRow]


@router.get("/counts")
def get_counts(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project"
) -> CountRows:
    """A row for every group and stage, zeros included."""
    return CountRows(rows=list(counts.count(session, site.folder, project, by).rows()))


@router.get("/counts.csv", response_class=CsvResponse)
def counts_csv(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project"
) -> Response:
    lines = exports.counts_csv(session, site.folder, project, by)
    return _download(project, f"counts-by-{by}", lines)


@router.get("/cells.csv", response_class=CsvResponse)
def cells_csv(project: AsViewer, session: Reader, site: Site) -> Response:
    return _download(project, "cells", exports.cells_csv(session, site.folder, project))


@router.get("/features.csv", response_class=CsvResponse)
def features_csv(project: AsViewer, session: Reader, site: Site) -> Response:
    return _download(project, "features", exports.features_csv(session, site.folder, project))


@router.get("/labels.csv", response_class=CsvResponse)
def labels_csv(project: AsViewer, session: Reader) -> Response:
    return _download(project, "labels", exports.labels_csv(session, project))


def _download(project: Project, what: str, lines: Iterator[str]) -> Response:
    file_name = quote(f"{project.name}-{what}.csv", safe="")
    disposition = f"attachment; filename*=UTF-8''{file_name}"
    return CsvResponse(lines, headers={"Content-Disposition": disposition})

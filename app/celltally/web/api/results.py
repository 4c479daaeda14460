from collections.abc import Iterator
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from celltally.db.tables import Project
from celltally.formats.archives import zip_stream
from celltally.services import counts, exports, masks
from celltally.web.access import AsViewer, Reader, Site

router = APIRouter()


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


class ZipResponse(StreamingResponse):
    media_type = "application/zip"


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


@router.get("/masks.zip", response_class=ZipResponse)
def masks_zip(project: AsViewer, session: Reader, site: Site, nuclei: bool = False) -> Response:
    """A label image for each field: of the whole cells, or of their nuclei."""
    pieces = zip_stream(masks.mask_files(session, site.folder, project, nuclei))
    name = "nucleus-masks.zip" if nuclei else "masks.zip"
    return ZipResponse(pieces, headers=_attachment(project, name))


def _download(project: Project, what: str, lines: Iterator[str]) -> Response:
    return CsvResponse(lines, headers=_attachment(project, f"{what}.csv"))


def _attachment(project: Project, what: str) -> dict[str, str]:
    file_name = quote(f"{project.name}-{what}", safe="")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{file_name}"}

"""Every export in one call, sent while it is made. `downloads` has them as jobs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from celltally.services import snapshots
from celltally.services.counts import By
from celltally.services.exports import Export
from celltally.services.figures import Kind
from celltally.web.access import AsViewer, Reader, Site
from celltally.web.api.bodies import Time

router = APIRouter()


class Csv(StreamingResponse):
    media_type = "text/csv"


class Zip(StreamingResponse):
    media_type = "application/zip"


class Excel(StreamingResponse):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Parquet(StreamingResponse):
    media_type = "application/vnd.apache.parquet"


class Html(StreamingResponse):
    media_type = "text/html"


class Svg(StreamingResponse):
    media_type = "image/svg+xml"


class Png(StreamingResponse):
    media_type = "image/png"


Sender = Callable[[type[StreamingResponse], Export], Response]


def attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}


def _sender(
    project: AsViewer,
    session: Reader,
    site: Site,
    snapshot: Annotated[str | None, Query(description="Take it from this snapshot.")] = None,
    time: Time = None,
) -> Sender:
    def send(response: type[StreamingResponse], export: Export) -> Response:
        download = snapshots.download(
            session, site.folder, project, replace(export, time=time), snapshot
        )
        return response(download.pieces, headers=attachment(download.file_name))

    return send


Send = Annotated[Sender, Depends(_sender)]


@router.get("/counts.csv", response_class=Csv)
def counts_csv(send: Send, by: By = "project") -> Response:
    return send(Csv, Export("counts", by))


@router.get("/counts-over-time.csv", response_class=Csv)
def counts_over_time_csv(send: Send, by: By = "project") -> Response:
    return send(Csv, Export("counts-over-time", by))


@router.get("/cells.csv", response_class=Csv)
def cells_csv(send: Send) -> Response:
    return send(Csv, Export("cells"))


@router.get("/features.csv", response_class=Csv)
def features_csv(send: Send) -> Response:
    return send(Csv, Export("features"))


@router.get("/features.parquet", response_class=Parquet)
def features_parquet(send: Send) -> Response:
    """Only where pyarrow is installed."""
    return send(Parquet, Export("features.parquet"))


@router.get("/labels.csv", response_class=Csv)
def labels_csv(send: Send) -> Response:
    return send(Csv, Export("labels"))


@router.get("/history.csv", response_class=Csv)
def history_csv(send: Send) -> Response:
    return send(Csv, Export("history"))


@router.get("/comparisons.csv", response_class=Csv)
def comparisons_csv(send: Send) -> Response:
    return send(Csv, Export("comparisons"))


@router.get("/curves.csv", response_class=Csv)
def curves_csv(send: Send) -> Response:
    return send(Csv, Export("curves"))


@router.get("/z-prime.csv", response_class=Csv)
def z_prime_csv(send: Send) -> Response:
    return send(Csv, Export("z-prime"))


@router.get("/exclusions.csv", response_class=Csv)
def exclusions_csv(send: Send) -> Response:
    return send(Csv, Export("exclusions"))


@router.get("/workbook.xlsx", response_class=Excel)
def workbook(send: Send) -> Response:
    """Every table but those with a row per cell."""
    return send(Excel, Export("workbook"))


@router.get("/report.html", response_class=Html)
def report(send: Send) -> Response:
    """One file with the figures, example cells, accuracy, exclusions and methods."""
    return send(Html, Export("report"))


@router.get("/figure.svg", response_class=Svg)
def figure_svg(send: Send, kind: Kind = "bars", stage: str | None = None) -> Response:
    """With no `stage`: the first, or for a heatmap the number of cells."""
    return send(Svg, Export(kind, stage=stage, format="svg"))


@router.get("/figure.png", response_class=Png)
def figure_png(send: Send, kind: Kind = "bars", stage: str | None = None) -> Response:
    return send(Png, Export(kind, stage=stage, format="png"))


@router.get("/model.celltally", response_class=Zip)
def model_file(send: Send) -> Response:
    """The model behind the counts, for another project's import."""
    return send(Zip, Export("model"))


@router.get("/crops.zip", response_class=Zip)
def crops_zip(send: Send, stage: str | None = None) -> Response:
    """A TIFF for each cell, in a folder per stage. With `stage`: only it and those under it."""
    return send(Zip, Export("crops", stage=stage))


@router.get("/qupath.zip", response_class=Zip)
def qupath_zip(send: Send) -> Response:
    """A GeoJSON file for each field, with every cell's outline, stage and source."""
    return send(Zip, Export("qupath"))


@router.get("/rois.zip", response_class=Zip)
def rois_zip(send: Send) -> Response:
    """A set of ImageJ ROIs for each field, with every cell's outline, stage and source."""
    return send(Zip, Export("rois"))


@router.get("/masks.zip", response_class=Zip)
def masks_zip(send: Send, nuclei: bool = False) -> Response:
    """A label image for each field: of the whole cells, or of their nuclei."""
    return send(Zip, Export("nucleus-masks" if nuclei else "masks"))

"""The report: one HTML file that needs no script, no other file and no server."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment, FileSystemLoader, Template

from celltally.formats import wording
from celltally.resources import TEMPLATES
from celltally.services import examples, figures, methods
from celltally.services.results import Results

PARTS_AT_ONCE = 20


def report(results: Results) -> Iterator[str]:
    """In pieces, since the figures of many stages take a while."""

    def figure(kind: str, stage: str | None = None) -> str | None:
        results.progress.advance()
        if not figures.has_content(results, kind, stage):
            return None
        return _address(figures.figure(results, kind, stage, "svg"), "image/svg+xml")

    results.progress.expect(3 * (1 + len(results.stages)))  # of figures, at most
    pieces = _template().stream(
        results=results,
        figure=figure,
        examples=cache(lambda: examples.examples(results)),
        provenance=methods.provenance(results),
        cautions=list(methods.cautions(results)),
        settled=methods.is_settled(results),
        methods=lambda: " ".join(methods.sentences(results)),
    )
    pieces.enable_buffering(PARTS_AT_ONCE)
    return pieces


def _address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        address=_address,
        counted=wording.counted,
        number=wording.number,
        percent=wording.percent,
        significant=wording.significant,
        threshold=wording.threshold,
    )
    return templates.get_template("report/report.html")

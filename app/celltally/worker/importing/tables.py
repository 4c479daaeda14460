"""An import of a feature table. Its cells join the project at once, when all are saved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from celltally.compute.tabulating import Span, Tabulated, tabulate
from celltally.db.batches import in_batches
from celltally.db.tables import Block, Cell, Image
from celltally.errors import InputError
from celltally.formats.folders.fields import SourceFile
from celltally.services import accounts, imports, labels, points, samples, stages, tables
from celltally.services.images import in_project
from celltally.services.imports import ImportOptions, Note
from celltally.worker.importing.files import drop_unfinished
from celltally.worker.run import Run

ROWS_AT_ONCE = 20_000  # in one transaction, which holds up everyone's labels
_NO_PIXELS: dict[str, Any] = {"width": 0, "height": 0, "channels": [], "colour": False, "dtype": ""}
_NO_PIXELS |= {"pixels_offset": 0, "one_cell": False, "survey": {}, "outline_origin": "table"}
REPEATED = "are in the project already, and would count twice. Import only the new rows."
REGROUPED = (
    "Its cells are in the project already, in another order or under other images or wells, "
    "so nothing was taken from it."
)


def import_table(run: Run, import_id: int, file: SourceFile, options: ImportOptions) -> None:
    """A table with a fault in it is named in the report, and none of it is used."""
    drop_unfinished(run, keep=None)
    run.begin_step(f"Reading {file.name}")
    try:
        with run.read() as session:
            held = tables.so_far(session, run.project(session))
        table = run.call(partial(tabulate, run.folder, file.path, options.columns, held))
        notes = list(_save(run, import_id, file, table, options.plate))
    except InputError as error:
        notes = [Note("failed", file.name, str(error))]
    with run.write() as session:
        imports.add_notes(session, import_id, notes)


def _save(
    run: Run, import_id: int, file: SourceFile, table: Tabulated, plate: str | None
) -> Iterator[Note]:
    with run.read() as session:
        held = select(Image.digest, Image.id).where(in_project(run.project(session)))
        ids = dict(session.execute(held).all())
    new = [span for span in table.spans if span.digest not in ids]
    if new and table.is_copy:
        run.folder.remove("blocks", table.block.key)
        yield from (Note(kind, file.name, REGROUPED) for kind in ("duplicate", "note"))
        return
    if twice := sum(int(table.repeated[span.rows].sum()) for span in new):
        raise InputError(f"{twice:,} of its rows {REPEATED}")
    yield from (Note("note", file.name, text) for text in table.notes)
    if known := len(table.label_of) - sum(map(_size, new)):
        yield Note("duplicate", file.name, f"Rows that the project holds already: {known:,}.")
    if new:
        new = _on_plate(new, plate) if plate else new
        yield from _add(run, import_id, file, table, new, ids)
    else:
        run.folder.remove("blocks", table.block.key)
    yield from (Note("note", file.name, text) for text in _label(run, table, ids))


def _on_plate(spans: Sequence[Span], plate: str) -> list[Span]:
    if len({span.place.plate for span in spans}) > 1:
        raise InputError("Its rows are from several plates, so it takes no plate name.")
    return [replace(span, place=span.place._replace(plate=plate)) for span in spans]


def _add(
    run: Run,
    import_id: int,
    file: SourceFile,
    table: Tabulated,
    spans: Sequence[Span],
    ids: dict[str, int],
) -> Iterator[Note]:
    """Adds the new images' ids to `ids`."""
    name = file.name.rpartition("/")[2]
    with run.write() as session:
        project = run.project(session)
        stages.add_stages(session, project, _stages(table))
        places = tables.on_plates(session, project, name, [span.place for span in spans])
        named = dict(zip(tables.image_names(session, project, name, places), places, strict=True))
        well_id = cache(lambda plate, well: samples.ensure_well(session, project, plate, well).id)
        common = _NO_PIXELS | {"project_id": project.id, "import_id": import_id}
        common |= {"origin": file.path.absolute().as_uri()}
        rows = [
            common
            | {"name": image, "files": [p.image, *filter(None, [p.file])], "digest": span.digest}
            | {"sample_id": well_id(p.plate, p.well) if p.well else None}
            for (image, p), span in zip(named.items(), spans, strict=True)
        ]
        added = session.scalars(
            insert(Image).returning(Image.id, sort_by_parameter_order=True), rows
        )
        by_id = dict(zip(added, spans, strict=True))
    ids |= {span.digest: id_ for id_, span in by_id.items()}
    _add_cells(run, table, by_id)
    with run.write() as session:
        _publish(run, session, table, by_id)
        tables.add_conditions(session, run.project(session), named)
    if moved := {p.plate for p in places} - {span.place.plate for span in spans}:
        text = f"The project has these wells already, so they are on the plate “{min(moved)}”."
        yield Note("note", file.name, text)


def _add_cells(run: Run, table: Tabulated, spans: Mapping[int, Span]) -> None:
    run.begin_step("Saving the cells", sum(map(_size, spans.values())))
    records = table.block.cells(run.folder)[["number", "x", "y"]]
    rows = (
        {"image_id": id_, "position": at, "number": number, "x": x, "y": y, "on_border": False}
        for id_, span in spans.items()
        for some in in_batches(range(_size(span)))
        for at, (number, x, y) in enumerate(records[span.rows][some].tolist(), some[0])
    )
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        with run.write(advance=len(batch)) as session:
            session.connection().execute(insert(Cell), batch)


def _publish(run: Run, session: Session, table: Tabulated, spans: Mapping[int, Span]) -> None:
    project = run.project(session)
    block = Block(project_id=project.id, key=table.block.key, columns_key=table.block.columns_key)
    session.add(block)
    session.flush()
    rows = [
        {"id": id_, "block_id": block.id, "first_row": span.rows.start, "cell_count": _size(span)}
        for id_, span in spans.items()
    ]
    session.execute(update(Image), rows)
    project.from_tables = True
    if project.learner == "paper":  # it needs measurements that only images give
        project.learner = "default"


def _label(run: Run, table: Tabulated, ids: Mapping[str, int]) -> Iterator[str]:
    """Also of cells that were there before: a person may have filled in the column since."""
    total = int((table.label_of >= 0).sum())
    run.begin_step("Saving the labels", total)
    with run.write() as session:
        stages.add_stages(session, run.project(session), _stages(table))
    answers, corrected = _answers(run, table, ids), 0
    while batch := dict(islice(answers, ROWS_AT_ONCE // 2)):
        with run.write(advance=len(batch)) as session:
            old = labels.corrected_since(session, batch)
            new = {cell: stage for cell, stage in batch.items() if cell not in old}
            who = run.project(session), accounts.importer(session)
            labels.record(session, *who, new, more=True, reason="import")
        corrected += len(old)
    if total:
        yield f"{total:,} of {len(table.label_of):,} rows have a label."
    if corrected:
        yield f"Labels that a person has corrected since, and that stay so: {corrected:,}."


def _answers(run: Run, table: Tabulated, ids: Mapping[str, int]) -> Iterator[tuple[int, str]]:
    for span in table.spans:
        if (codes := table.label_of[span.rows]).max() >= 0:
            with run.read() as session:
                query = select(Cell.id).filter_by(image_id=ids[span.digest]).order_by(Cell.position)
                cells = session.scalars(query).all()
            pairs = zip(cells, codes.tolist(), strict=True)
            yield from ((cell, table.labels[code].label) for cell, code in pairs if code >= 0)


def _stages(table: Tabulated) -> list[stages.StageSpec]:
    """In the table's order, unless they are numbers."""
    specs = points.stage_specs(table.labels)
    numbered = all(spec.name.isdecimal() for spec in specs)
    return sorted(specs, key=lambda spec: int(spec.name)) if numbered else specs


def _size(span: Span) -> int:
    return int(span.rows.stop - span.rows.start)

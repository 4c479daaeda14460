"""A project's results as figures. Each says under itself what its marks mean."""

from collections import defaultdict
from functools import partial
from typing import Literal

import numpy as np

from celltally.formats.exports import figures, time_figure
from celltally.formats.exports.figure_files import Drawing, Format, figure_file
from celltally.formats.wells import plate_shape, position
from celltally.formats.wording import counted, significant
from celltally.services import methods
from celltally.services.dose_curves import DoseCurve
from celltally.services.results import Results
from celltally.services.well_counts import Well

Kind = Literal["bars", "replicates", "heatmap", "doses", "time"]
OF_A_STAGE = ("replicates", "heatmap", "doses")
Plan = tuple[Drawing, str] | str  # with its footnote; or why there is nothing to draw
NO_STAGES = "No cell has a stage yet."


def figure(results: Results, kind: str, stage: str | None, format_: Format) -> bytes:
    """With nothing to draw, the file says why."""
    if (kind, stage, format_) not in results.drawn:
        plan = _plan(results, kind, stage)
        draw, note = (partial(figures.message, text=plan), "") if isinstance(plan, str) else plan
        footnote = "\n".join(filter(None, [note, *methods.cautions(results, kind == "time")]))
        results.drawn[kind, stage, format_] = figure_file(draw, format_, footnote)
    return results.drawn[kind, stage, format_]


def has_content(results: Results, kind: str, stage: str | None) -> bool:
    return not isinstance(_plan(results, kind, stage), str)


def _plan(results: Results, kind: str, stage: str | None) -> Plan:
    if kind == "time":
        return _time(results)
    if stage is None and kind == "heatmap":
        return _heatmap(results, None)
    if results.overall[0].fraction is None:
        return NO_STAGES
    if stage is None:
        return _bars(results)
    plan = {"replicates": _replicates, "heatmap": _heatmap, "doses": _doses}[kind]
    return plan(results, results.stage_names.index(stage))


def _bars(results: Results) -> Plan:
    """A parent's own part is what its sub-stages leave, so that a bar adds up to 100%."""
    shares = np.array([[row.fraction or 0 for row in rows] for rows in results.groups], float)
    own, series = [], []
    for column, stage in enumerate(results.stages):
        under = [n for n, other in enumerate(results.stages) if other.parent_id == stage.id]
        left = shares[:, column] - shares[:, under].sum(axis=1)
        if not stage.built_in and (not under or left.max() > 1e-9):
            own.append(left.clip(0))
            series.append(
                figures.Series(stage.name + " (no sub-stage)" * bool(under), stage.colour)
            )
    if not series:
        return NO_STAGES
    draw = partial(
        figures.stacked_bars, groups=_groups(results), stages=series, shares=np.transpose(own)
    )
    return draw, "Shares are corrected for the model's mistakes." if results.model else ""


def _replicates(results: Results, column: int) -> Plan:
    points = {each.name: each.fractions[:, column].tolist() for each in results.treatments}
    rows = [rows[column] for rows in results.groups]
    estimates = [figures.Estimate(r.fraction, r.low, r.high, points.get(r.group, [])) for r in rows]
    note = "Line: the estimate and its 95% interval."
    if points:
        note += " Points: replicates."
    if any((row.replicates or 0) < 2 for row in rows):
        note += " With fewer than two replicates, the interval is for the imaged cells only."
    shown = {"groups": _groups(results), "stage": _series(results, column), "estimates": estimates}
    return partial(figures.replicate_points, **shown), note  # type: ignore[arg-type]


def _heatmap(results: Results, column: int | None) -> Plan:
    wells = defaultdict(list)
    for well in results.wells:
        wells[well.sample.plate].append(well)
    if not wells:
        return "No image belongs to a well of a plate."
    plates = [_plate(name, own, column) for name, own in wells.items()]
    stage = None if column is None else _series(results, column)
    note = "White: not imaged. Crossed: excluded." + " Grey: no cell with a stage." * bool(stage)
    return partial(figures.plate_heatmap, plates=plates, stage=stage), note


def _plate(name: str, wells: list[Well], column: int | None) -> figures.Plate:
    named = {well.sample.well or "": well for well in wells}
    values = {
        position(place): well.rows[0].total if column is None else well.rows[column].fraction
        for place, well in named.items()
    }
    excluded = [position(place) for place, well in named.items() if well.sample.excluded]
    return figures.Plate(name, plate_shape(named), values, excluded)


def _doses(results: Results, column: int) -> Plan:
    stage = _series(results, column)
    found = [] if results.stages[column].built_in else results.of_stage(column).curves
    if not found:
        return "There is no dose series for this stage."
    draw = partial(figures.dose_curves, curves=list(map(_curve, found)), stage=stage)
    return (
        draw,
        "Points: replicates. Dotted: no dose. Dashed and shaded: the EC50 and its 95% interval.",
    )


def _curve(curve: DoseCurve) -> figures.Curve:
    points = [(point.dose, point.share) for point in curve.points if point.dose]
    untreated = [point.share for point in curve.points if not point.dose]
    baseline, unit = float(np.mean(untreated)) if untreated else None, curve.unit or ""
    name = f"{curve.compound}, {counted(sum(point.cells for point in curve.points), 'cell')}"
    if (fit := curve.fit) is None:
        title = f"{name}\nNo EC50. {curve.reason}"
        return figures.Curve(title, unit, points, baseline, [], None)
    doses = np.geomspace(min(points)[0], max(points)[0], 100)
    ec50, low, high = map(significant, (fit.ec50, fit.low, fit.high))
    title = f"{name}\nEC50 {ec50} {unit} ({low} to {high})"
    line = list(zip(doses.tolist(), fit.at(doses).tolist(), strict=True))
    return figures.Curve(title, unit, points, baseline, line, (fit.ec50, fit.low, fit.high))


def _time(results: Results) -> Plan:
    if not results.time_point:
        return "The images are all of one time point."
    (title, places), courses = results.timeline.axis(), results.courses
    panels = [
        time_figure.Panel(stage.name, True, [c.shares(column, places) for c in courses])
        for column, stage in enumerate(results.stages)
        if not stage.built_in and any(course.known(column) for course in courses)
    ]
    panels.append(time_figure.Panel("Cells per image", False, [c.cells(places) for c in courses]))
    note = "Each time point is counted by itself."
    if len(courses) <= len(time_figure.COLOURS):
        note += " Shaded: its 95% interval, which with one replicate is for the imaged cells only."
    return partial(time_figure.over_time, panels=panels, time_title=title), note


def _groups(results: Results) -> list[figures.Group]:
    return [figures.Group(rows[0].group, rows[0].total) for rows in results.groups]


def _series(results: Results, column: int) -> figures.Series:
    return figures.Series(results.stages[column].name, results.stages[column].colour)

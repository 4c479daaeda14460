"""The methods paragraph. A sentence is there only if this project did what it says."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version

from sqlalchemy import select

from celltally.db.tables import Cell, Image, ImageSet, Label, Vote
from celltally.formats.wording import counted, percent
from celltally.services import jobs, labels, positives, timeline
from celltally.services.images import in_project
from celltally.services.results import Results
from celltally.statistics.proportions import Proportion

OUTLINES = {
    "fluorescent": "found automatically with the method for fluorescent cells",
    "stained": "found automatically with the method for stained cells",
    "paper": "found automatically with the thresholding method of He et al.",
    "mask": "taken from imported masks",
    "edited": "corrected by hand",
}
LEARNERS = {
    "default": "classifiers on several views of each cell ({views}), combined by a weighted form "
    "of the rule of He et al. and calibrated on held-out labels",
    "hierarchical": "the hierarchical multiple classifier of Chou and Shapiro, calibrated on "
    "held-out labels",
    "paper": "two logistic regressions, on shape and on grey-level features, combined by the rule "
    "of He et al.",
}


def provenance(results: Results) -> dict[str, str]:
    made, model = datetime.fromtimestamp(results.moment, UTC), results.model
    return {
        "Project": results.project.name,
        "Snapshot": results.snapshot or "none: later labels may change these numbers",
        "State of": f"{made:%Y-%m-%d %H:%M} UTC",
        "Model": f"version {model.version} ({model.learner})" if model else "none",
        "Software": f"celltally {version('celltally')}",
    }


def cautions(results: Results, over_time: bool = False) -> Iterator[str]:
    """What a reader must know, even of one figure alone."""
    if results.project.simulated:
        yield "This plate is simulated: its cells were drawn by a program."
    if not over_time:
        yield from time_cautions(results)
    if left := results.overall[0].unclassified:
        yield (
            f"No stage yet for {left:,} of {counted(results.cells, 'cell')}: "
            "shares describe only the others."
        )


def time_cautions(results: Results) -> Iterator[str]:
    if point := results.time_point:
        yield f"Unless shown over time, the numbers are of time point {point.name} alone."
        yield from timeline.cautions(results.timeline, point.time_point)


def is_settled(results: Results) -> bool:
    """Whether no job that changes the numbers was waiting or running."""
    latest = jobs.list_jobs(results.session, results.project)
    harmless = ("snapshot", "compare", "sketch")
    return all(job.kind in harmless for job in latest if job.state in jobs.OPEN)


def sentences(results: Results) -> list[str]:
    parts = (_images, _time, _labels, _model, _shares, _comparisons, _assay)
    return [sentence for part in parts for sentence in part(results)]


def _images(results: Results) -> Iterator[str]:
    sets = results.session.scalars(select(ImageSet).filter_by(project_id=results.project.id))
    methods: dict[int | None, str | None] = {each.id: each.recipe.get("method") for each in sets}
    made = select(Image.outline_origin, Image.set_id)
    rows = results.session.execute(made.where(in_project(results.project))).all()
    kind = "simulated image" if results.project.simulated else "image"
    tabular = results.project.from_tables
    subject = "Measurements from a table were" if tabular else _were(len(rows), kind)
    yield f"{subject} analysed with celltally {version('celltally')}."
    ways = Counter(methods.get(set_id) if origin == "found" else origin for origin, set_id in rows)
    told = [
        f"{text} ({counted(ways[way], 'image')})" for way, text in OUTLINES.items() if ways[way]
    ]
    if told:
        yield f"Cell outlines were {_listed(told)}."
    levels = Counter(exclusion.level for exclusion in results.exclusions)
    if levels:
        excluded = _listed(counted(number, level) for level, number in levels.items())
        yield f"{excluded} {'was' if levels.total() == 1 else 'were'} excluded."
    border = "including" if results.project.count_border else "leaving out"
    edge = "" if tabular else f", {border} those that touch the edge of an image"
    when = f" at time point {results.time_point.name}" if results.time_point else ""
    yield f"{_were(results.cells, 'cell')} counted{when}{edge}."
    if debris := results.overall[-1].count:
        yield f"{_were(debris, 'further outline')} classed as not a cell."


def _time(results: Results) -> Iterator[str]:
    if point := results.time_point:
        yield (
            f"Each of the {len(results.timeline.points):,} time points was counted by itself: "
            "they were neither pooled nor taken as replicates, and cells were not tracked."
        )
        yield (
            f"Shares and comparisons are of time point {point.name}, from "
            f"{counted(point.images, 'image')}; over time, each interval is for its own time point."
        )
        yield from timeline.cautions(results.timeline, point.time_point)


def _labels(results: Results) -> Iterator[str]:
    total = labels.count_labelled(results.session, results.project)
    if not total:
        yield "No cell was labelled."
        return
    votes = select(Vote.cell_id, Label.reason).join(Label, Label.id == Vote.label_id)
    standing = votes.join(Cell, Cell.id == Vote.cell_id).where(
        Vote.project_id == results.project.id,
        Vote.stage_id.is_not(None),
        Cell.position.is_not(None),
    )
    reasons = dict(results.session.execute(standing.order_by(Vote.label_id)).all())
    imported = sum(reason == "import" for reason in reasons.values())
    source = f", {'all' if imported == total else f'{imported:,} of them'} from imported files"
    yield f"{_were(total, 'cell')} labelled{source if imported else ''}."


def _model(results: Results) -> Iterator[str]:
    if (found := results.accuracy) is None:
        yield "There was no model, so only labelled cells have a stage."
        return
    learner = LEARNERS[found.learner].format(views=", ".join(view.name for view in found.views))
    yield (
        f"Unlabelled cells were classified by model {found.version}, which learned from "
        f"{counted(found.labels, 'label')}: {learner.removesuffix('.')}."
    )
    if found.inherited:
        source = results.project.inherited["source"]
        yield f"{found.inherited:,} of those labels were of other images, and came from {source}."
    if any(view.name.startswith("pretrained") for view in found.views):
        yield "The pretrained views use ConvNeXt-Atto (Liu et al. 2022), trained on ImageNet-1k."
    if found.held_out.share is not None:
        yield f"The model's accuracy on held-out labels was {_accuracy(found.held_out)}."
    if found.audited.share is not None:
        yield f"On random audit cells, labelled blind, it was {_accuracy(found.audited)}."
    else:
        yield f"{'Too few' if found.audited.of else 'No'} audit cells checked its accuracy."
    if found.unpredictable:
        yield f"It could not predict {_listed(found.unpredictable)}."
    if coarse := found.labels - found.held_out.of:
        yield f"{coarse:,} of its labels named only a parent stage, and are not in its accuracy."
    screened = positives.screening(results.session, results.folder, results.project)
    point = None if found.too_few_images else screened.chosen
    if point and point.sensitivity.share and point.specificity.share:
        yield (
            f"Cells were called {screened.stage} from a score of {point.working_point:g}, where "
            f"held-out sensitivity was {_accuracy(point.sensitivity)} "
            f"and specificity {_accuracy(point.specificity)}."
        )


def _shares(results: Results) -> Iterator[str]:
    if results.model:
        yield (
            "Shares were corrected for misclassification by estimating each group's mix of stages "
            "with the EM algorithm (Saerens et al. 2002), from probabilities that were checked "
            "against the labels; their 95% intervals include the uncertainty of that correction."
        )
    sizes = [len(treatment.replicates) for treatment in results.treatments]
    if several := [size for size in sizes if size > 1]:
        span = " to ".join(map(str, sorted({min(several), max(several)})))
        yield (
            f"For {counted(len(several), 'treatment')} with {span} replicates, the share is the "
            "mean over replicates, and its interval includes their spread (Lord et al. 2020)."
        )
    if single := sizes.count(1):
        yield (
            f"For {counted(single, 'treatment')} with one replicate, the share and its interval "
            "describe the imaged cells only."
        )


def _comparisons(results: Results) -> Iterator[str]:
    made = [each for stage in results.findings.stages for each in stage.comparisons]
    if tests := sorted({each.test for each in made if each.p is not None}):
        named = " or ".join("a paired t-test" if t == "paired" else "Welch's t-test" for t in tests)
        widened = ", widened by the model's error" if results.model else ""
        yield (
            f"Treatments were compared with their control by {named} on the replicates{widened} "
            "and never narrower than counting the cells allows; "
            "p-values are two-sided and corrected by Holm's method within each stage."
        )


def _assay(results: Results) -> Iterator[str]:
    stages = results.findings.stages
    if any(curve.fit for stage in stages for curve in stage.curves):
        yield "Each EC50 is from a four-parameter logistic curve, fitted by weighted least squares."
    if any(assay.z_prime is not None for stage in stages for assay in stage.assays):
        yield "Z′ was computed from each plate's control wells (Zhang et al. 1999)."


def _accuracy(found: Proportion) -> str:
    interval = f"95% interval {percent(found.low)} to {percent(found.high)}"
    return f"{percent(found.share)} ({found.right:,} of {found.of:,}; {interval})"


def _were(number: int, noun: str) -> str:
    return f"{counted(number, noun)} {'was' if number == 1 else 'were'}"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last

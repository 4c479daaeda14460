"""Last step of an import: labels from files, or from the folders that crops are sorted into."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from celltally.errors import InputError
from celltally.formats.folders.listing import SourceFile, find_files
from celltally.formats.labels.crop_files import folder_marks
from celltally.formats.labels.label_files import LabelFile, may_hold_labels, read_label_file
from celltally.formats.labels.points import DETECTED, Marks, NotLabelsError, Point
from celltally.formats.wording import counted
from celltally.services import imports, points
from celltally.services.imports import ImportOptions, Note
from celltally.services.points import Matches
from celltally.worker.run import Run

MOST_LISTED = 1_000  # of one file's points that missed for one reason
CRASHED = "Reading it ended the worker process: it is damaged, or too large for this computer."
BY_HAND = 500  # detections. QuPath does not say who classified them, but a classifier does them all
WHO_CLASSIFIED = (
    "So many QuPath detections were probably classified by a model, so their classes are no "
    "labels. If a person classified them all, tick that box, or give --detection-labels."
)


def import_labels(
    run: Run,
    import_id: int,
    options: ImportOptions,
    given: Sequence[SourceFile],
    images: Sequence[SourceFile],
) -> None:
    """A file with a fault in it is named in the report, and none of it is used."""
    files = _read(run, given, options)
    detected = sum(
        p.detected for _, marks in files if isinstance(marks, Marks) for p in marks.points
    )
    if detected > BY_HAND and not options.detection_labels:
        files = [LabelFile(name, _without_detections(marks)) for name, marks in files]
    if options.folder_labels and images:
        files.append(LabelFile("The folders' names", folder_marks(images, options.paths)))
    if not files:
        return
    read = [(name, marks) for name, marks in files if isinstance(marks, Marks)]
    run.begin_step("Matching labels to cells")
    with run.read() as session:
        matcher = points.Matcher(session, run.folder, run.project(session), import_id)
        matched = [matcher.match(name, marks, is_alone=len(read) == 1) for name, marks in read]
    points.drop_namesakes([(name, m) for (name, _), m in zip(read, matched, strict=True)])
    points.drop_conflicts(matched)
    for (name, marks), matches in zip(read, matched, strict=True):
        _save(run, import_id, name, marks, matches)
    with run.write() as session:
        imports.add_notes(session, import_id, _unread(files, any_read=bool(read)))


def _read(run: Run, given: Sequence[SourceFile], options: ImportOptions) -> list[LabelFile]:
    files = [file for file in given if not file.path.is_dir()]
    for folder in (file for file in given if file.path.is_dir()):
        if not (inside := [f for f in find_files([folder.path]) if may_hold_labels(f.name)]):
            return [LabelFile(folder.name, InputError("The folder holds no files of labels."))]
        files += inside
    beside = defaultdict(list)
    for file in {f.path: f for f in (*_siblings(options), *files)}.values():
        beside[file.name.rpartition("/")[0]].append(file)
    if files:
        run.begin_step("Reading labels", len(files))
    batches = (files[start : start + 50] for start in range(0, len(files), 50))
    results = run.map_batches(partial(_read_all, dict(beside)), batches, _crashed)
    return list(chain.from_iterable(result for _, result in results))


def _without_detections(marks: Marks | InputError) -> Marks | InputError:
    if isinstance(marks, InputError) or not (count := sum(p.detected for p in marks.points)):
        return marks
    if not (drawn := [point for point in marks.points if not point.detected]):
        return InputError(WHO_CLASSIFIED)
    marks.passed_over[DETECTED] = count
    return replace(marks, points=drawn, remark=WHO_CLASSIFIED)


def _siblings(options: ImportOptions) -> list[SourceFile]:
    """Where a training set's tables are, if it alone was named."""
    if options.labels is None or options.labels.is_dir():
        return []
    try:
        paths = sorted(options.labels.parent.iterdir())
    except OSError:
        return []
    return [SourceFile(path, path.name) for path in paths if may_hold_labels(path.name)]


def _read_all(beside: dict[str, list[SourceFile]], files: Sequence[SourceFile]) -> list[LabelFile]:
    read = (read_label_file(file, beside[file.name.rpartition("/")[0]]) for file in files)
    return list(chain.from_iterable(read))


def _crashed(file: SourceFile) -> list[LabelFile]:
    return [LabelFile(file.name, InputError(CRASHED))]


def _save(run: Run, import_id: int, name: str, marks: Marks, matches: Matches) -> None:
    try:
        with run.write() as session:
            points.save(session, run.project(session), matches)
            notes = [Note("unmatched", name, miss) for miss in _misses(marks, matches)]
            notes.append(Note("note", name, _summary(marks, matches)))
            imports.add_notes(session, import_id, notes)
    except InputError as error:
        with run.write() as session:
            imports.add_notes(session, import_id, [Note("failed", name, str(error))])


def _unread(files: Sequence[LabelFile], any_read: bool) -> Iterator[Note]:
    """Beside labels, a file of another kind is no failure."""
    for name, error in files:
        if isinstance(error, NotLabelsError) and any_read:
            yield Note("note", name, f"No labels were taken from it. {error}")
        elif isinstance(error, InputError):
            yield Note("failed", name, str(error))


def _summary(marks: Marks, matches: Matches) -> str:
    noun = "point" if marks.item == "line" else marks.item
    left = "; ".join(f"{count:,} {why}" for why, count in marks.passed_over.items() if count)
    told = f"{len(matches.hits):,} of {counted(len(marks.points), noun)} became labels."
    return " ".join(filter(None, (told, left and f"Passed over: {left}.", marks.remark)))


def _misses(marks: Marks, matches: Matches) -> Iterator[str]:
    counts: dict[str, int] = defaultdict(int)
    for point, why in sorted(matches.misses, key=lambda miss: miss[0].line):
        counts[why] += 1
        if counts[why] <= MOST_LISTED:
            yield f"{_where(marks, point)}: {why}."
    for why, count in counts.items():
        if count > MOST_LISTED:
            yield f"{count - MOST_LISTED:,} more: {why}."


def _where(marks: Marks, point: Point) -> str:
    if marks.item == "crop":
        return marks.aliases[point.image][0]
    image = point.image or ("image {}, object {}".format(*point.key) if point.key else "")
    place = "" if math.isnan(point.x) else f" ({point.x:g}, {point.y:g})"
    return f"{marks.item[0].upper()}{marks.item[1:]} {point.line}{image and ', '}{image}{place}"

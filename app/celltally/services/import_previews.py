"""What an import would find, before anything is read or sent."""

from collections.abc import Sequence
from pathlib import Path

from celltally.formats.folders.folder_preview import Preview, preview
from celltally.formats.folders.grouping import group_fields
from celltally.formats.folders.listing import SourceFile, find_files, split_outside
from celltally.services.imports import ImportOptions
from celltally.services.uploads import shown


def of_paths(options: ImportOptions) -> Preview:
    files, outside = split_outside(find_files(options.paths), options.within)
    grouping = group_fields(files, options.pattern, bool(options.swap_wells), "head")
    grouping.problems.extend(outside)
    return preview(grouping, options.pattern, bool(options.swap_wells))


def of_names(names: Sequence[str], options: ImportOptions) -> Preview:
    """These files are still on the person's computer, so not even an index is read."""
    nowhere = Path()
    files = [SourceFile(nowhere, name) for name in dict.fromkeys(map(shown, names))]
    grouping = group_fields(files, options.pattern, bool(options.swap_wells), "none")
    return preview(grouping, options.pattern, bool(options.swap_wells))

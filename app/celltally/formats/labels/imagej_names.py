"""An ImageJ ROI has a name and no class, so people put the class in the name."""

import re
from collections import Counter
from collections.abc import Sequence

from celltally.formats.file_names import escaped, unescaped
from celltally.formats.labels.points import tidy

_PREDICTED = " (predicted)"
_NAMELESS = re.compile(r"(?i)(roi|cell|nucleus|nuclei|object|label|point|region)?[\d\W_]*")
_SERIAL = re.compile(r"[ _]\d+$")


def roi_name(stage: str | None, is_predicted: bool, cell: int) -> str:
    """It is the ROI's file name too. ImageJ's own way to tell equal names apart is `-1`, `-2`."""
    return f"{escaped((stage or 'cell')[:50])}{_PREDICTED * is_predicted}-{cell}"


def is_prediction(name: str) -> bool:
    return _PREDICTED in name


def stages_in(names: Sequence[str]) -> list[str]:
    """The stage in each of one file's ROI names; empty for those that a program gave."""
    bare = [re.sub(r"(-\d+)+$", "", tidy(name[:300])) for name in names]
    uses = Counter(bare)
    series = Counter(_SERIAL.sub("", name) for name in uses if _SERIAL.search(name))
    # `dead_1`, `dead_2`, `dead_3` count cells, but `type 1` is a class once it comes twice.
    counts_cells = max(series.values(), default=0) > 2 and max(uses.values()) == 1
    stages = (_SERIAL.sub("", name) if counts_cells else name for name in bare)
    return ["" if _NAMELESS.fullmatch(stage) else unescaped(stage) for stage in stages]


def is_title(label: str) -> bool:
    return bool(re.search(r"(?i)\.(tiff?|png|jpe?g|bmp|czi|nd2|lif|lsm|oib)\b|:\d+-\d+", label))


def split_label(label: str) -> tuple[str, str]:
    """The `Label` of a measurement is `image:ROI:slice`. Gives the first two."""
    title, _, rest = label.partition(":")
    name = rest.partition(":")[0]
    return title, "" if re.fullmatch(r"[czt]", name) or is_title(name) else name

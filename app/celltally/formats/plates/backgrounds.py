"""What a treatment was given to, such as a cell line. Two of those are never counted together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from celltally.formats.plates.conditions import Condition, background_of
from celltally.formats.plates.plate_headings import key_of
from celltally.formats.plates.plate_sheets import Key

_KNOWN = re.compile(
    r"(cell|cellline|celltype|line|strain|genotype|clone|sirna|shrna|sgrna|medium|media)(name|id)?"
)
_RECORD_KEEPING = re.compile(
    r"note|comment|remark|flag|status|quality|operator|user|person|initials|experimenter"
    r"|technician|scientist|researcher|date|batch|edge|position|location|^qc|(unit|by|qc)s?$"
)


def with_backgrounds(layout: Mapping[Key, Condition]) -> dict[Key, Condition]:
    """`Noc` becomes `Noc [HeLa]` where the layout has other cell lines too."""
    headings, spellings = background_columns(layout), dict[str, str]()
    if not headings:
        return dict(layout)

    def named(condition: Condition) -> Condition:
        text = ", ".join(filter(None, map(condition.extra.get, headings)))
        text = spellings.setdefault(text.casefold(), text)
        if not (text and condition.treatment) or background_of(condition.treatment) == text:
            return condition
        return replace(condition, treatment=f"{condition.treatment} [{text}]")

    return {key: named(condition) for key, condition in layout.items()}


def background_columns(layout: Mapping[Key, Condition]) -> list[str]:
    """Those of the other columns that part the wells of a treatment by design."""
    treated = {key: condition for key, condition in layout.items() if condition.treatment}
    headings = dict.fromkeys(heading for each in treated.values() for heading in each.extra)
    return [heading for heading in headings if _is_background(treated, heading)]


def _is_background(layout: Mapping[Key, Condition], heading: str) -> bool:
    """Failing a known heading: words that meet several treatments, side by side in a replicate.

    They must be about equally common. So notes, ids, counts and what changes with the replicate,
    such as the date, are not.
    """
    wells = [
        (c.extra.get(heading, "").casefold(), c.name, c.replicate or key.plate)
        for key, c in layout.items()
    ]
    if _KNOWN.fullmatch(key_of(heading)):
        return max(_variety((name, value) for value, name, _ in wells if value), default=0) > 1
    sizes = Counter(value for value, *_ in wells).values()
    return (
        not _RECORD_KEEPING.search(key_of(heading))
        and 2 * min(sizes) >= max(sizes)
        and all(re.search(r"[^\W\d_]", value) for value, *_ in wells)
        and min(_variety((value, name) for value, name, _ in wells)) > 1
        and max(_variety(((name, repeat), value) for value, name, repeat in wells)) > 1
    )


def _variety(pairs: Iterable[tuple[object, object]]) -> list[int]:
    """For each first thing, how many second things go with it."""
    seconds = defaultdict(set)
    for first, second in pairs:
        seconds[first].add(second)
    return [len(each) for each in seconds.values()]

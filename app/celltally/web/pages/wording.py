"""Numbers and times as the pages write them. Each function is a template filter."""

import time

from celltally.formats.wording import counted as counted
from celltally.formats.wording import number as number
from celltally.formats.wording import percent as percent
from celltally.formats.wording import threshold as threshold


def whole_percent(fraction: float) -> str:
    """For estimates, where a decimal would claim too much."""
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def points(fraction: float) -> str:
    """A difference between two shares."""
    return f"{100 * fraction:+z.1f}".replace("-", "−")


def p_value(p: float) -> str:
    """Never rounded across 0.05."""
    if p < 0.001:
        return "<0.001"
    return "0.049" if 0.049 < p < 0.05 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def dose(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def ago(moment: float) -> str:
    """Relative, since the server does not know the reader's time zone."""
    span = _span(time.time() - moment)
    return f"{span} ago" if span else "just now"


def ahead(moment: float) -> str:
    return f"in {_span(moment - time.time() + 60) or 'a moment'}"  # a new week's link has 7 days


def _span(seconds: float) -> str | None:
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return counted(int(seconds // length), unit)
    return None

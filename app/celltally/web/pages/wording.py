"""Numbers and times as the pages write them. Each function is a template filter."""

import time


def number(value: int) -> str:
    return f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def percent(fraction: float | None) -> str:
    """Never rounds a few cells to none, or nearly all to all."""
    if fraction is None:
        return "–"
    if 0 < fraction < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < fraction < 1 else f"{fraction:.1%}"


def whole_percent(fraction: float) -> str:
    """For estimates, where a decimal would claim too much."""
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def threshold(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def ago(moment: float) -> str:
    """Relative, since the server does not know the reader's time zone."""
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"

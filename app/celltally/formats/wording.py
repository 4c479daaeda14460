"""Numbers as people read them, on the pages and in the report."""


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


def threshold(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit in which to give this time, and its seconds."""
    return ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)


def duration(seconds: float) -> str:
    unit, size = time_unit(seconds)
    return f"{significant(seconds / size)} {unit}"


def significant(value: float) -> str:
    """Three digits: 1234.5 is 1230."""
    return f"{float(f'{value:.3g}'):g}"

"""Pixel sizes and times, from the units that files state them in."""

from math import isfinite

MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
}
SECONDS = {
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
CREDIBLE_UM = (0.001, 100.0)


def micrometres(size: float | str | None, unit: object) -> float | None:
    value = _scaled(size, unit, MICROMETRES)
    return value if value and CREDIBLE_UM[0] <= value <= CREDIBLE_UM[1] else None


def seconds(time: float | str | None, unit: object) -> float | None:
    return _scaled(time, unit, SECONDS)


def _scaled(number: float | str | None, unit: object, factors: dict[str, float]) -> float | None:
    """Metadata that makes no sense is no reason to refuse the pixels."""
    try:
        value = float("nan" if number is None else number) * factors[str(unit).strip().lower()]
    except (KeyError, TypeError, ValueError):
        return None
    return value if isfinite(value) else None

"""Narrow the learner `paper` down to the seven features that the paper itself names."""

from collections.abc import Sequence


def seven_features(names: Sequence[str], channel: int) -> tuple[str, ...]:
    """The learner picks columns by name, so blanking a name hides its column."""
    grey = (f"intensity.cell.c{channel}.mean", f"intensity.cell.c{channel}.sd")
    return tuple(name if name.startswith("shape.cell.") or name in grey else "" for name in names)

"""The stages as the labelling desk offers them: nested, and each with a key while keys last."""

from collections.abc import Sequence
from dataclasses import dataclass

from celltally.db.tables import Stage

SPARE_KEYS = "qwertyuiopasdfghjklzxcvbnm"


@dataclass(frozen=True)
class Choice:
    name: str
    colour: str
    key: str | None
    parts: list["Choice"]


def palette(stages: Sequence[Stage]) -> list[Choice]:
    keys = _keys(stages)

    def under(parent_id: int | None) -> list[Choice]:
        own = [stage for stage in stages if stage.parent_id == parent_id]
        return [Choice(s.name, s.colour, s.key or keys.get(s.id), under(s.id)) for s in own]

    return under(None)


def _keys(stages: Sequence[Stage]) -> dict[int, str]:
    """The oldest first, so that adding or moving a stage changes no key that fingers know."""
    taken = {stage.key for stage in stages}
    keyless = sorted(stage.id for stage in stages if not stage.key)
    return dict(zip(keyless, (key for key in SPARE_KEYS if key not in taken), strict=False))

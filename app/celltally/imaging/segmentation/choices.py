"""The few settings that a person may change. The defaults leave everything to the images."""

from dataclasses import dataclass
from typing import Literal

from celltally.errors import InputError

Method = Literal["auto", "fluorescent", "stained", "paper"]
SMALLEST_SIZE, LARGEST_SIZE = 0.25, 4.0


@dataclass(frozen=True)
class Choices:
    """A recipe is estimated for the first two; the others adjust it when it is used.

    They decide doubtful cases, so a clear cell that lies alone keeps its outline.
    """

    method: Method = "auto"
    nucleus_channel: int | None = None  # from 0
    size: float = 1.0  # times the cell size that was estimated
    sensitivity: float = 0.0  # from -1, only the clearest cells, to 1, the faintest too
    splitting: float = 0.0  # from -1, hardly ever, to 1, at the slightest neck

    def __post_init__(self) -> None:
        if not SMALLEST_SIZE <= self.size <= LARGEST_SIZE:
            raise InputError(f"The size must be from {SMALLEST_SIZE} to {LARGEST_SIZE}.")
        if not (-1 <= self.sensitivity <= 1 and -1 <= self.splitting <= 1):
            raise InputError("Sensitivity and splitting must be from -1 to 1.")

"""The names that people give to projects, stages and accounts."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count

from celltally import limits
from celltally.errors import InputError


def clean_name(text: str, thing: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not name:
        raise InputError(f"The {thing} needs a name.")
    if len(name) > limits.NAME_LENGTH:
        raise InputError(f"The {thing}'s name is longer than {limits.NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"The {thing}'s name holds a control character.")
    return name


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or how accents are encoded."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def numbered(names: Sequence[str], taken: set[str]) -> Iterator[str]:
    """Each name, with a number behind it if it is taken. They are added to `taken`."""
    for name in names:
        candidates = (name if n == 1 else f"{name} ({n})" for n in count(1))
        taken.add(free := next(candidate for candidate in candidates if candidate not in taken))
        yield free

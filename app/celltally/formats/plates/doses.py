"""Doses as people write them, and their units."""

import re
from collections import Counter
from collections.abc import Sequence

_POWERS = {"": 0, "m": -3, "µ": -6, "n": -9, "p": -12, "f": -15}
# For each unit: what it measures, and its power of ten.
_SCALES = {
    **{f"{prefix}M": ("molar", power) for prefix, power in _POWERS.items()},
    **{f"{prefix}g/mL": ("mass", power) for prefix, power in _POWERS.items()},
    **{f"{prefix}g/L": ("mass", power - 3) for prefix, power in _POWERS.items()},
    **{f"{prefix}g/µL": ("mass", power + 3) for prefix, power in _POWERS.items()},
    **{unit: (unit, 0) for unit in ("%", "Gy", "U/mL", "IU/mL")},
}
_NUMBER = r"(?:[0-9]{1,3}(?:[ '’][0-9]{3})+(?![0-9])|[.,]?[0-9])[0-9.,]*(?:e[-+]?[0-9]+)?"
# What is left of µ in a table from DOS, Greece, Japan, China, Korea or Taiwan, in UTF-8 that
# Windows or a Mac took for its own encoding, and where a program gave up.
_GARBLED = r"æ|ì|ƒÊ|¦Ì|¥ì|£g|Âµ|Î¼|¬µ|Œº|ï¿½|\ufffd|\?\??"
_UNIT = rf"(?:[munpfµμ]|{_GARBLED})?(?:M|mol/l|g/(?:[muµμ]|{_GARBLED})?l)|%|Gy|I?U/ml"
_AMOUNT = re.compile(rf"({_NUMBER})\s*([^\d\s.,:;/<>–-].*)?", re.IGNORECASE)
_IN_NAME = re.compile(
    rf"(?<![^\s_(\[@:])([.]?[0-9][0-9.,]*(?:e[-+]?[0-9]+)?)[ _]?({_UNIT})(?![^\s_)\],])"
    r"(?<![\d _](?-i:m))",  # `30m` is minutes
    re.IGNORECASE,
)


def _key(unit: str) -> str:
    plain = re.sub(rf"(?i)(?:[µμ]|{_GARBLED})(?=\s?[mgl])", "u", unit)
    key = re.sub(r"[\s_]", "", plain.casefold())
    for long, short in (("micro", "u"), ("nano", "n"), ("milli", "m"), ("pico", "p")):
        key = key.replace(long, short)
    return re.sub(r"mol(?:ar|/l|es?perlit(?:er|re))$", "m", key)


_SPELLINGS = {_key(unit): unit for unit in _SCALES}


def known_unit(text: str) -> str | None:
    """`uM`, `μM`, `um` and `µmol/L` are all `µM`."""
    return _SPELLINGS.get(_key(text))


def clean_unit(text: str) -> str | None:
    return known_unit(text) or text.strip() or None


def split_amount(text: str) -> tuple[str, str]:
    """The number and the unit of `100 nM`. What is no amount is all given as the number."""
    match = _AMOUNT.fullmatch(text)
    return (match[1], match[2] or "") if match else (text, "")


def split_name(text: str) -> tuple[str, str, str]:
    """The name, number and unit of `Noc 100 nM`. A mixture keeps its doses in its name."""
    found = list(_IN_NAME.finditer(text))
    if len(found) != 1 or " + " in text:
        return text, "", ""
    before, after = text[: found[0].start()], text[found[0].end() :]
    name = f"{before.rstrip(' _,(@:[')} {after.lstrip(' _,)]')}".strip()
    return (name, found[0][1], found[0][2]) if name else (text, "", "")


def without_dose(text: str, number: str, unit: str) -> tuple[str, str]:
    """The name and the unit, where the name may repeat a dose that is given beside it."""
    name, own_number, own_unit = split_name(text)
    try:
        doses = [float(each.replace(",", ".")) for each in (own_number, number)]
    except ValueError:
        return text, unit
    common = in_common_unit(doses, [clean_unit(own_unit), clean_unit(unit or own_unit)])
    return (name, unit or own_unit) if common and len({*common[0]}) == 1 else (text, unit)


def measure(unit: str | None) -> str | None:
    """Equal for units that can be converted into each other."""
    return _SCALES.get(unit or "", (unit, 0))[0]


def in_common_unit(
    doses: Sequence[float], units: Sequence[str | None]
) -> tuple[list[float], str | None] | None:
    """The doses in the unit that most of them have; None if the units do not convert."""
    used = Counter(unit for dose, unit in zip(doses, units, strict=True) if dose)
    if len(set(map(measure, used))) > 1:
        return None
    common = max(used, key=lambda unit: (used[unit], _power(unit)), default=None)
    given = list(zip(doses, units, strict=True))
    scaled = {
        (d, u): float(f"{d * 10.0 ** (_power(u) - _power(common)):.10g}") for d, u in {*given}
    }
    return [scaled[each] for each in given], common


def _power(unit: str | None) -> int:
    return _SCALES.get(unit or "", (unit, 0))[1]

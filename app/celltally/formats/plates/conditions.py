"""What was done to a well, and when two wells had the same done to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from celltally.formats.plates.doses import in_common_unit, measure

UNTREATED = "untreated"
_NOTHING = re.compile(r"none|untreated|notreatment|nodrug|nocompound")
_SOLVENT = r"dmso|vehicle|veh|mock|untreated|pbs|water|h2o|medium|media"
_NEGATIVE = re.compile(
    rf"(?:{_SOLVENT}|neg|negative)(?:control|ctrl|con|only)?|(?:control|ctrl|ctl)(?:{_SOLVENT})?"
    rf"|{_NOTHING.pattern}"
)
_POSITIVE = re.compile(r"(?:pos|positive)(?:control|ctrl|con)")
_BACKGROUND = re.compile(r" \[([^\[]+)\]$")
_ROLE_WORDS = {
    "negative": rf"{_NEGATIVE.pattern}|nc|neg.*|controlneg.*",
    "positive": r"pc|pos.*|controlpos.*",
    "dose": r"dose.*|treat(?:ed|ment)|trt|sample|test|compound|drug|exp.*",
}


@dataclass(frozen=True)
class Condition:
    treatment: str | None = None
    dose: float | None = None
    unit: str | None = None
    role: str | None = None  # negative, positive or dose
    replicate: str | None = None
    extra: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str | None:
        return treatment_name(self.treatment, self.dose, self.unit)


def treatment_name(compound: str | None, dose: float | None, unit: str | None) -> str | None:
    """Each dose is a treatment of its own."""
    if compound is None or dose is None or (dose == 0 and _NEGATIVE.fullmatch(_word(compound))):
        return compound
    return f"{compound} {dose:g} {unit or ''}".strip()


def background_of(treatment: str | None) -> str:
    """What stands in square brackets at its end, such as the cell line."""
    return match[1] if (match := _BACKGROUND.search(treatment or "")) else ""


def without_background(condition: Condition) -> Condition:
    return replace(condition, treatment=_BACKGROUND.sub("", condition.treatment or "") or None)


def of_another_background(
    control: str | None, treatment: str | None, treated: Iterable[str | None]
) -> bool:
    """Brackets may hold anything, such as `DMSO [0.1%]`. A background is one that was treated."""
    its, own = background_of(control), background_of(treatment)
    return bool(its and own) and its != own and its in map(background_of, treated)


def role_named(text: str) -> str | None:
    if sign := re.fullmatch(r"(?i)(?:control|ctrl)? ?([-+])(?:ve)? ?(?:control|ctrl)?", text):
        return "positive" if sign[1] == "+" else "negative"
    return next((r for r, words in _ROLE_WORDS.items() if re.fullmatch(words, _word(text))), None)


def with_role(given: Condition) -> Condition:
    """Fill in the role, and the name of a control that has none."""
    role = _role(_word(given.treatment or ""), given.dose, given.role)
    unnamed = {"negative": UNTREATED, "positive": "positive control"}.get(role or "")
    unit = given.unit if given.dose is not None else None
    return replace(given, role=role, treatment=given.treatment or unnamed, unit=unit)


def _role(word: str, dose: float | None, stated: str | None) -> str | None:
    if dose == 0 and (stated != "positive" or _NOTHING.fullmatch(word)):
        return "negative"
    if stated:
        return None if stated == "dose" and not dose else stated
    if _NEGATIVE.fullmatch(word) and not (dose and _NOTHING.fullmatch(word)):
        return "negative"
    if _POSITIVE.fullmatch(word):
        return "positive"
    return "dose" if dose and word else None


def harmonised(conditions: Sequence[Condition]) -> list[Condition]:
    """With one spelling for each name, and one unit for each compound's doses."""
    compounds = _usual_spellings(c.treatment for c in conditions)
    replicates = _usual_spellings(c.replicate for c in conditions)
    result = {  # by identity, as thousands of crops share a few conditions
        own: replace(c, treatment=compounds[c.treatment], replicate=replicates[c.replicate])
        for own, c in {id(c): c for c in conditions}.items()
    }
    series: dict[object, list[int]] = defaultdict(list)
    for own, count in Counter(map(id, conditions)).items():
        if result[own].dose is not None:
            series[result[own].treatment, measure(result[own].unit)] += [own] * count
    for ids in series.values():
        members = [result[own] for own in ids]
        common = in_common_unit([c.dose or 0 for c in members], [c.unit for c in members])
        doses, unit = common or ([], None)
        for own, dose in dict(zip(ids, doses, strict=True)).items():
            result[own] = replace(result[own], dose=dose, unit=unit if dose else None)
    return [result[id(c)] for c in conditions]


def _usual_spellings(names: Iterable[str | None]) -> dict[str | None, str | None]:
    counts = Counter(filter(None, names))
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(name.casefold(), name)
    return {None: None, **{name: usual[name.casefold()] for name in counts}}


def _word(text: str) -> str:
    return re.sub(r"[\W_]", "", _BACKGROUND.sub("", text).casefold())

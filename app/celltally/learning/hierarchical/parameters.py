"""What the hierarchical classifier's parameters may be. scikit-learn's own checker is private."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

Rule = tuple[str, Callable[[Any], Any]]  # in words, and as a test


def _or_none(rule: Rule) -> Rule:
    return f"{rule[0]}, or None", lambda value: value is None or rule[1](value)


def _are_counts(value: Any) -> bool:
    return np.size(value) > 0 and all(map(_COUNT[1], np.ravel(value).tolist()))


def _are_levels(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(v, list | tuple) and v for v in value)


_COUNT: Rule = "a positive integer", lambda v: isinstance(v, Integral) and int(v) > 0
_SHARE: Rule = "from 0 to 1", lambda v: isinstance(v, Real) and 0 <= float(v) <= 1
_LEARNER: Rule = "a classifier", lambda v: hasattr(v, "fit") and hasattr(v, "predict")
_RULES: dict[str, Rule] = {
    "component": _or_none(_LEARNER),
    "super_classifier": _or_none(_LEARNER),
    "n_clusters": _or_none(_COUNT),
    "top_k": ("one or more positive integers", _are_counts),
    "further_levels": _or_none(("lists of classifiers", _are_levels)),
    "target": ("'class' or 'subclass'", lambda v: v in ("class", "subclass")),
    "n_subclasses": _COUNT,
    "n_features": _or_none(_COUNT),
    "error_classifier": ("True or False", lambda v: isinstance(v, bool | np.bool_)),
    "border": ("an integer from 0", lambda v: isinstance(v, Integral) and int(v) >= 0),
    "threshold": _or_none(("0 or more", lambda v: isinstance(v, Real) and float(v) >= 0)),
    "compactness": _SHARE,
    "association": _SHARE,
    "min_size": _COUNT,
    "n_jobs": _or_none(("an integer", lambda v: isinstance(v, Integral))),
}


def check_parameters(given: Mapping[str, Any]) -> None:
    for name, (words, holds) in _RULES.items():
        if not holds(given[name]):
            raise ValueError(f"{name} must be {words}; got {given[name]!r}.")

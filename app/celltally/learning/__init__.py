"""Classifiers and the choice of cells to label."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from celltally.learning.bayes_combiner import BayesCombiner
    from celltally.learning.hierarchical.classifier import HierarchicalClassifier

__all__ = ["BayesCombiner", "HierarchicalClassifier"]

_MODULES = {"BayesCombiner": "bayes_combiner", "HierarchicalClassifier": "hierarchical.classifier"}


def __getattr__(name: str) -> object:
    # scikit-learn takes a second to import, and the web server never needs it.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

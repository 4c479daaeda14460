"""The views of the default learner."""

import numpy as np

from celltally.learning import members
from celltally.learning.calibrated import Layout, View
from celltally.learning.discriminant import Discriminant


def default_views(layout: Layout) -> dict[str, View]:
    count, seed, others = layout.count, layout.seed, layout.unlabelled
    views = {
        "trees": View(members.trees(seed), layout.measured, 0.7),
        "linear": View(Discriminant(others[:, layout.measured], count), layout.measured, 0.12),
        "kernel": View(members.kernel(seed), layout.measured, 0.12),
    }
    if others.shape[1] > count:
        complete = others[~np.isnan(others[:, -1]), layout.both]
        views["pretrained linear"] = View(Discriminant(complete, count), layout.both, 0.25)
        views["pretrained kernel"] = View(members.KernelRidge(seed), layout.described, 0.08)
    return views

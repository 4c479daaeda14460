"""Whether more labelling will help, in plain words."""

from collections.abc import Mapping, Sequence

import numpy as np

TOO_FEW = 10  # labels in a stage
EARLY = 60  # labels in all; a curve through fewer is mostly noise
WORTHWHILE = 0.01  # the gain in accuracy from doubling of the labels
OFTEN_CONFUSED = 0.2  # of two stages' labels


def advise(
    confusion: Mapping[str, Sequence[int]],
    unseen: Sequence[str],
    curve: Sequence[tuple[int, float]],
) -> list[str]:
    """`confusion` has each stage's held-out labels, counted by the stage that was predicted."""
    names, matrix = list(confusion), np.array(list(confusion.values()))
    thin = [name for name, row in confusion.items() if sum(row) < TOO_FEW]
    sentences = [_trend(int(matrix.sum()), curve)]
    if unseen:
        sentences.append(f"No label yet, so never predicted: {_listed(unseen)}.")
    if thin:
        sentences.append(f"Fewer than {TOO_FEW} labels: {_listed(thin)}. The queue looks for more.")
    sizes = matrix.sum(axis=1)
    mixed = np.triu(matrix + matrix.T, 1) / (sizes[:, None] + sizes)
    mixed *= np.minimum(sizes[:, None], sizes) >= TOO_FEW
    if mixed.max() > OFTEN_CONFUSED:
        one, other = np.unravel_index(mixed.argmax(), mixed.shape)
        sentences.append(
            f"“{names[one]}” and “{names[other]}” are mixed up most. Look at the labels that the "
            "model doubts; if you cannot tell the two apart either, merge them."
        )
    return sentences


def _trend(labels: int, curve: Sequence[tuple[int, float]]) -> str:
    """Judged over the last two doublings of the labels: one alone is within the noise."""
    if labels < EARLY or len(curve) < 3:
        return "It is early: more labels will almost surely help."
    gain = (curve[-1][1] - curve[-3][1]) / 2
    if gain > WORTHWHILE:
        return f"More labels should help: each doubling has added about {100 * gain:.0f} points."
    return "More labels of the same kind may help little: the last doublings changed little."


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)

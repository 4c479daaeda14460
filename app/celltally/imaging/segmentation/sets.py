"""Decide which images are measured with the same ruler.

Brightness and the number of cells play no part, because treatments change them. Images part only
if their ground differs, or their objects differ more in size than a treatment would make them.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import inf, log
from statistics import median
from typing import Any

Profile = dict[str, Any]  # the keys of a survey: frame, size, larger and ground

SAME_FRAME_RATIO = 2.2  # the most that sizes may differ from their set's, with one camera
OTHER_FRAME_RATIO = 1.3  # and with frames of another size, which may be cut-outs


def assign_sets(
    surveys: Sequence[Profile], plates: Sequence[str | None], known: Sequence[Profile]
) -> tuple[list[int], list[Profile]]:
    """Each image's index among the known sets followed by the new ones, and the new profiles."""
    profiles, indices = list(known), [0] * len(surveys)
    groups = [
        (members, _profile([surveys[i] for i in members])) for members in _groups(surveys, plates)
    ]
    # The largest groups found the sets, and those that show least choose last.
    groups.sort(key=lambda group: (not group[1]["size"], not group[1]["ground"], -len(group[0])))
    for members, profile in groups:
        distance, index = min(
            ((_distance(profile, other), index) for index, other in enumerate(profiles)),
            default=(inf, 0),
        )
        if distance == inf:
            index = len(profiles)
            profiles.append(profile)
        for member in members:
            indices[member] = index
    return indices, profiles[len(known) :]


def _groups(surveys: Sequence[Profile], plates: Sequence[str | None]) -> list[list[int]]:
    """Images that cannot be parted: a plate, or those that look the same."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, (survey, plate) in enumerate(zip(surveys, plates, strict=True)):
        size = survey["size"] and round(2 * log(survey["size"], 2))
        larger = survey["larger"] and round(2 * log(survey["larger"], 2))
        look = (tuple(survey["frame"] or ()), size, larger, survey["ground"])
        groups[look if plate is None else plate].append(index)
    return list(groups.values())


def _profile(surveys: Sequence[Profile]) -> Profile:
    sizes = [survey["size"] for survey in surveys if survey["size"]]
    grounds = Counter(survey["ground"] for survey in surveys if survey["ground"])
    return {
        "frame": surveys[0]["frame"],
        "size": median(sizes) if sizes else None,
        "larger": surveys[0]["larger"],
        "ground": grounds.most_common(1)[0][0] if grounds else None,
    }


def _distance(profile: Profile, other: Profile) -> float:
    """Below 1 for the same frame, from 1 for another, and infinite if they must stay apart."""
    if profile["ground"] and other["ground"] not in (profile["ground"], None):
        return inf
    same_frame = profile["frame"] == other["frame"]
    if not profile["size"]:
        return (not same_frame) + 0.5 * (not other["size"])
    if not other["size"]:
        return inf  # empty fields say nothing about the cells that come later
    if not same_frame and (profile["larger"] or other["larger"]):
        return inf
    share = min(
        abs(log(size / other["size"])) for size in (profile["size"], profile["larger"]) if size
    )
    share /= log(SAME_FRAME_RATIO if same_frame else OTHER_FRAME_RATIO)
    return (not same_frame) + share if share < 1 else inf

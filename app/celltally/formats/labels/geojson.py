"""QuPath's objects as GeoJSON, in and out."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any
from uuid import NAMESPACE_OID, uuid5

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from celltally.errors import InputError
from celltally.formats.labels.drawn_cells import CORNER, DrawnCell, Rings, outlined, places
from celltally.formats.labels.points import (
    DETECTIONS,
    NO_SHAPE,
    NO_STAGE,
    NOWHERE,
    PREDICTED,
    PREDICTED_SOURCES,
    Marks,
    NotLabelsError,
    Point,
    tidy,
)

# It marks a prediction too: every QuPath keeps measurements, but only new ones keep metadata.
CONFIDENCE = "celltally confidence"
Json = dict[str, Any]


def read_geojson(text: str) -> Marks:
    """A collection, a list of features or one feature."""
    marks, count = Marks("object"), 0

    def take(found: Json) -> Json | None:
        """Each feature is let go as soon as it is parsed, which keeps a large file small."""
        nonlocal count
        if found.get("type") != "Feature":
            return found
        count += 1
        _add(marks, count, found)
        return None

    try:
        rest = json.loads(text, object_hook=take)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}: the JSON is damaged or incomplete.") from error
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as e:
        raise InputError(f"Object {count} is not as GeoJSON and QuPath write one.") from e
    if not count and not (isinstance(rest, dict) and rest.get("features") == []):
        raise NotLabelsError("It is JSON, but holds no GeoJSON features.")
    return marks


def geojson(cells: Iterable[DrawnCell]) -> bytes:
    features = b",\n".join(to_json(_feature(cell), ensure_ascii=True) for cell in cells)
    return b'{"type":"FeatureCollection","features":[\n%b\n]}\n' % features


def _add(marks: Marks, number: int, feature: Json) -> None:
    properties = feature.get("properties") or {}
    facts = properties.get("metadata") or {}
    if facts.get("celltally source") in PREDICTED_SOURCES or _has_confidence(properties):
        marks.passed_over[PREDICTED] += 1
    elif not (label := _class_of(properties)):
        marks.passed_over[NO_STAGE] += 1
    elif points := list(_placed(_named(number, label, facts), feature.get("geometry") or {})):
        is_ours = facts.get("celltally source") == "human" and _is_unchanged(label, facts)
        detected = _is_detection(feature, properties) and not is_ours
        marks.points += (replace(point, detected=detected) for point in points)
    else:
        marks.passed_over[NO_SHAPE] += 1


def _is_detection(feature: Json, properties: Json) -> bool:
    """QuPath has kept an object's kind in three places."""
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return str(kind).casefold() in DETECTIONS


def _is_unchanged(label: str, facts: Json) -> bool:
    """Since we wrote it. QuPath respaces colons."""
    return str(facts.get("celltally stage")).replace(" ", "") == label.replace(" ", "")


def _has_confidence(properties: Json) -> bool:
    """Before 0.4, QuPath wrote measurements as a list."""
    measured = properties.get("measurements") or {}
    return CONFIDENCE in (measured if isinstance(measured, dict) else [m["name"] for m in measured])


def _class_of(properties: Json) -> str:
    found = properties.get("classification") or ""
    if isinstance(found, dict):
        found = found.get("name") or found.get("names") or ""
    return tidy(": ".join(found) if isinstance(found, list) else found)


def _named(number: int, label: str, facts: Json) -> Point:
    """Our own objects spell their stage out, unless their class has been changed since."""
    ours = {
        key.removeprefix("celltally "): str(v) for key, v in facts.items() if "celltally " in key
    }
    point = Point(number, ours.get("image", ""), NOWHERE, NOWHERE, label)
    if not _is_unchanged(label, facts):
        return point
    parent, grandparent = ours.get("parent"), ours.get("grandparent")
    return replace(point, label=ours["stage"], parent=parent, grandparent=grandparent)


def _placed(point: Point, geometry: Json) -> Iterator[Point]:
    kind, given = geometry.get("type", ""), geometry.get("coordinates")
    parts = (given if kind.startswith("Multi") else [given]) if given else []
    if parts and kind.endswith("Point"):
        yield from (replace(point, x=x, y=y) for x, y in (places(parts) - CORNER).tolist())
    elif parts and kind.endswith("Polygon"):
        yield outlined(point, [places(ring) for polygon in parts for ring in polygon])
    for member in geometry.get("geometries", ()):
        yield from _placed(point, member)


def _feature(cell: DrawnCell) -> Json:
    metadata = {f"celltally {key}": value for key, value in cell.facts.items()}
    properties: Json = {"objectType": "cell" if cell.nucleus else "detection", "metadata": metadata}
    if cell.lineage:
        colour = list(bytes.fromhex(cell.colour[1:]))
        properties["classification"] = {"name": cell.lineage[0], "color": colour}
    if cell.is_predicted:
        properties["measurements"] = {CONFIDENCE: round(float(cell.confidence or 0), 7)}
    return {
        "type": "Feature",
        "id": str(uuid5(NAMESPACE_OID, f"{cell.image}/{cell.id}")),
        "geometry": _geometry(cell.outline),
        **({"nucleusGeometry": _geometry(cell.nucleus)} if cell.nucleus else {}),
        "properties": properties,
    }


def _geometry(rings: Rings) -> Json:
    polygons = [[_closed(ring) for ring in polygon] for polygon in _polygons(rings)]
    if len(polygons) == 1:
        return {"type": "Polygon", "coordinates": polygons[0]}
    return {"type": "MultiPolygon", "coordinates": polygons}


def _closed(ring: NDArray[Any]) -> list[list[float]]:
    corners: list[list[float]] = (ring + CORNER).tolist()
    return corners + corners[:1]


def _polygons(rings: Rings) -> list[list[NDArray[Any]]]:
    """Each piece with its holes. A ring inside an odd number of others is a hole."""
    if len(rings) == 1:
        return [list(rings)]
    from skimage.measure import points_in_poly  # slow to import

    starts = np.array([ring[0] for ring in rings])
    holds = np.array([points_in_poly(starts, ring) for ring in rings])
    np.fill_diagonal(holds, False)
    depth = holds.sum(axis=0)
    holes = holds & (depth == depth[:, None] + 1)
    pieces = (at for at in range(len(rings)) if depth[at] % 2 == 0)
    return [[rings[at], *compress(rings, holes[at])] for at in pieces]

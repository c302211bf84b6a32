"""Points placed by hand, for a photo in which no nose and mouth are found."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cutis.cleft.frame import EYES_MM, SIDE_MM, Placement
from cutis.errors import PhotoError, UsageError
from cutis.face.window import Window
from cutis.formats import check_version

VERSION = 1


class Point(NamedTuple):
    x_mm: float  # From the window's centre, on average over the training faces
    y_mm: float
    hint: str


POINTS = {
    "nose_tip": Point(0, -19, "The tip of the nose"),
    "right_mouth_corner": Point(-26, 12.5, "The person's right corner of the mouth"),
    "left_mouth_corner": Point(26, 12.5, "The person's left corner of the mouth"),
    "right_nose_wing": Point(-21, -17, "The outer edge of the person's right nostril"),
    "left_nose_wing": Point(21, -17, "The outer edge of the person's left nostril"),
    "right_eye": Point(EYES_MM[0, 0], EYES_MM[0, 1], "The middle of the person's right eye"),
    "left_eye": Point(EYES_MM[1, 0], EYES_MM[1, 1], "The middle of the person's left eye"),
}
FEWEST = 3
LARGEST_MISFIT_MM = 12.0  # Root mean square. A scream or a broad smile leaves about 8.

HandPoints: TypeAlias = Mapping[str, Sequence[float]]  # x and y in the pixels of the upright photo


def checked(points: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(points, Mapping):
        raise UsageError('points are given by name, as in {"nose_tip": [x, y], ...}')
    clean = {}
    for written, place in points.items():
        name = "_".join(str(written).lower().replace("-", " ").split())
        if name not in POINTS:
            raise UsageError(f"unknown point {written!r}: use {', '.join(POINTS)}")
        try:
            x, y = np.asarray_chkfinite(
                (place["x"], place["y"]) if isinstance(place, Mapping) else place, float
            )
            clean[name] = float(x), float(y)
        except (TypeError, ValueError, KeyError, OverflowError) as error:
            raise UsageError(f"the point {name} must be two numbers, x and y") from error
    if len(clean) < FEWEST or all("nose" in name for name in clean):
        raise UsageError("give at least three points, such as nose_tip and both mouth corners")
    return clean


def place_by_points(points: HandPoints, size: tuple[int, int]) -> Placement:
    """Fits the mean face to the points by a least-squares similarity. Left and right may be swapped."""
    points = checked(points)
    for name, place in points.items():
        if not all(-1 <= value <= edge for value, edge in zip(place, size, strict=True)):
            raise PhotoError(
                "bad_points", f"{name} lies outside the {size[0]} x {size[1]} px of the upright photo"
            )
    # As complex numbers, a similarity is a straight line.
    given = np.array([complex(*place) for place in points.values()])
    mean = np.array([complex(*POINTS[name][:2]) for name in points])
    fits = [np.polyfit(each, given, 1, full=True)[:2] for each in (mean, -mean.conj())]
    (turn, centre), squares = min(fits, key=lambda fit: fit[1].sum())
    if abs(turn) < 1e-6 or np.sqrt(squares.sum() / len(given)) > LARGEST_MISFIT_MM * abs(turn):
        raise PhotoError("bad_points", "the points do not lie as a face's do: check their order, and x and y")
    return Placement(Window(centre.real, centre.imag, SIDE_MM * abs(turn), float(np.angle(turn))), "points")


def other_orders(points: HandPoints, size: tuple[int, int]) -> Iterator[Placement]:
    """The placements that three points would give under each other's names.

    The tip of the nose and the corners of the mouth are so nearly equilateral that they fit in any order.
    With more points, a wrong order shows as a misfit.
    """
    places = list(points.values())
    for shift in (1, 2) if len(points) == FEWEST else ():
        with suppress(PhotoError):
            yield place_by_points(dict(zip(points, places[shift:] + places[:shift], strict=True)), size)


def implied_points(placement: Placement, size: tuple[int, int], mirrored: bool) -> HandPoints:
    """The three main points, where the mean face has them, for the user to correct."""
    names = list(POINTS)[:FEWEST]
    means = np.array([POINTS[name][:2] for name in names]) * (-1 if mirrored else 1, 1)
    places = placement.to_photo(means).clip(0, np.array(size) - 1)
    return dict(zip(names, places.tolist(), strict=True))


def read_points(path: Path | None, photos: Sequence[Path]) -> dict[Path, HandPoints]:
    """Reads a JSON file or a table of points, and returns those that belong to `photos`, by photo."""
    if path is None:
        return {}
    if not path.is_file():
        raise UsageError(f"{path} is not a file")
    named = _from_json(path.read_bytes(), path.name) if path.suffix.lower() == ".json" else _from_table(path)
    if "" in named:
        if len(photos) > 1 or len(named) > 1:
            raise UsageError(f"{path.name} must say which photo each of its points belongs to")
        return {photos[0]: checked(named[""])}
    by_path = {photo.resolve(): photo for photo in photos}
    by_name: dict[str, list[Path]] = {}
    for photo in photos:
        by_name.setdefault(photo.name.casefold(), []).append(photo)
    found: dict[Path, HandPoints] = {}
    for name, points in named.items():
        exact = [
            by_path[each]
            for each in ((path.parent / name).resolve(), Path(name).resolve())
            if each in by_path
        ]
        meant = exact[:1] or by_name.get(name.casefold(), [])
        if len(meant) > 1:
            raise UsageError(f"{path.name}: {len(meant)} photos are called {name}: give its folder too")
        if meant:
            found[meant[0]] = checked(points)
    if not found:
        raise UsageError(f"{path.name} names none of these photos")
    return found


def parse_points(content: bytes | str) -> HandPoints:
    """One photo's points from their JSON."""
    named = _from_json(content, "the text of the points")
    if len(named) > 1:
        raise UsageError("the points are of several photos: give those of this one")
    return checked(*named.values())


def _from_json(text: bytes | str, source: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid JSON: {error}") from error
    if not isinstance(content, dict):
        return {"": content}
    if not isinstance(version := content.pop("schema", VERSION), int):
        raise UsageError(f"the schema of {source} must be a whole number")
    check_version(version, VERSION, source)
    by_photo = all(isinstance(each, dict) and "x" not in each for each in content.values())
    return content if content and by_photo else {"": content}


def _from_table(path: Path) -> dict[str, Any]:
    from cutis.tables import read_table  # It brings pandas.

    table = read_table(path, ["point", "x", "y"], {"name": "point", "landmark": "point", "file": "photo"})
    photos, names, x, y = table.text("photo"), table.text("point"), table.numbers("x"), table.numbers("y")
    table.reject("point", (photos + "/" + names).duplicated(), "is given twice")
    table.check()
    named: dict[str, Any] = {}
    for photo, name, *place in zip(photos, names, x, y, strict=True):
        named.setdefault(photo, {})[name] = place
    return named

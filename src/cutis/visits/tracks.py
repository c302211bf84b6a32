"""Joins the lesions of one subject's visits, each followed from the baseline, into tracks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from cutis.face.regions import CELL_MM
from cutis.visits.lesions import REMAINS, Followed, LesionChange

Visit = TypeVar("Visit")

TRACK_COLUMNS = ("track", "visit", "status", "feature", "kind", "region", "x", "y", "area_mm2", "redness")
SAME_TRACK_MM = 2.5  # Two later photos, each registered to the baseline, put one lesion this close together.


@dataclass
class _Track:
    first: LesionChange
    gain: float  # Over the baseline, when it was first listed
    listed: dict[int, LesionChange] = field(default_factory=dict)  # By the number of the visit


def link_tracks(visits: Mapping[Visit, Followed], baseline: Visit) -> list[dict[str, Any]]:
    """Rows of `TRACK_COLUMNS`: one for each lesion at each visit that shows it or first shows it gone.

    `visits` is in order of time. A row's `status` is `baseline`, or says what became of the lesion since the
    last visit that showed its place. `x` and `y` are in the baseline photo's pixels.
    """
    tracks: list[_Track] = []
    for number, followed in enumerate(visits.values()):
        for index, track in _continued(tracks, followed):
            if track is None:
                tracks.append(track := _Track(followed.lesions[index], followed.gains[index]))
            track.listed[number] = followed.lesions[index]
    return [
        dict(zip(TRACK_COLUMNS, (number, *row), strict=True))
        for number, track in enumerate(tracks, 1)
        for row in _rows(track, visits, baseline)
    ]


def _continued(tracks: list[_Track], followed: Followed) -> Iterator[tuple[int, _Track | None]]:
    """Each lesion's index with the track that it continues, the nearest paired first."""
    places = [
        np.array([complex(each.x, each.y) for each in lesions])
        for lesions in (followed.lesions, [track.first for track in tracks])
    ]
    gaps_mm = np.abs(places[0][:, None] - places[1]) * followed.mm_per_px
    near = np.argwhere(gaps_mm <= SAME_TRACK_MM)
    paired: dict[int, int] = {}
    for index, other in near[np.argsort(gaps_mm[*near.T], kind="stable")].tolist():
        lesion, first = followed.lesions[index], tracks[other].first
        # A lesion that the baseline lacks is not the one beside it that the baseline has.
        alike = (lesion.status == "new") == (first.status == "new")
        if alike and index not in paired and other not in paired.values():
            paired[index] = other
    return (
        (index, tracks[paired[index]] if index in paired else None) for index in range(len(followed.lesions))
    )


def _rows(track: _Track, visits: Mapping[Visit, Followed], baseline: Visit) -> Iterator[tuple[Any, ...]]:
    first = track.first

    def row(visit: Visit, status: str, kind: str, area_mm2: float, redness: float) -> tuple[Any, ...]:
        return visit, status, first.feature, kind, first.region, first.x, first.y, area_mm2, redness

    was_there = first.status != "new"
    if was_there:
        yield row(baseline, "baseline", first.kind, first.area_before_mm2, first.redness_before)
    for number, (visit, followed) in enumerate(visits.items()):
        if lesion := track.listed.get(number):
            is_there = lesion.status != "resolved"
            values = lesion.kind, lesion.area_after_mm2, lesion.redness_after
        elif first.status == "new" and (seen := _unlisted(track, followed)) is not None:
            is_there, values = seen, (first.kind, math.nan if seen else 0.0, math.nan)
        else:
            continue
        if is_there or was_there:
            yield row(visit, "resolved" if not is_there else "persistent" if was_there else "new", *values)
        was_there = is_there


def _unlisted(track: _Track, followed: Followed) -> bool | None:
    """Whether a lesion that the baseline lacks is there at a visit that does not list it. None is unknown."""

    def gaps_mm(rows: list[list[float]]) -> Any:
        x, y = (np.array([row[axis] for row in rows]) for axis in (0, 1))
        return np.hypot(x - track.first.x, y - track.first.y) * followed.mm_per_px

    if track.first.feature not in followed.features or not (gaps_mm(followed.shared) <= CELL_MM).any():
        return None
    gains = np.array([gain for _, _, gain in followed.traces])
    return bool((gains[gaps_mm(followed.traces) <= SAME_TRACK_MM] >= REMAINS * abs(track.gain)).any())

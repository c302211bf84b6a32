"""Joins the lesions of one subject's visits, each followed from the baseline, into tracks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutis.face.regions import CELL_MM
from cutis.visits.lesions import REMAINS, Followed, LesionChange

TRACK_COLUMNS = ("track", "visit", "status", "feature", "kind", "region", "x", "y", "area_mm2", "redness")
SAME_TRACK_MM = 2.5  # Two later photos, each registered to the baseline, put one lesion this close together.
# By whether the lesion was there when its place was last seen, if ever, and whether it is there now.
_STATUS = {
    (None, True): "baseline",
    (False, True): "new",
    (True, True): "persistent",
    (True, False): "resolved",
}


@dataclass
class _Track:
    first: LesionChange
    gain: float  # Over the baseline, when it was first listed
    indices: dict[float, int] = field(default_factory=dict)  # By day, its place in `Followed.lesions`


def link_tracks(visits: Mapping[float, Followed], baseline: float) -> list[dict[str, Any]]:
    """Rows of `TRACK_COLUMNS`: one for each lesion at each visit that shows it or first shows it gone.

    `visits` is by day, and `baseline` is the day of the photo that they were followed from, which need not be
    the first. A row's `status` says what became of the lesion since the last visit that showed its place, or
    is `baseline` if none did. `x` and `y` are in the baseline photo's pixels.
    """
    tracks: list[_Track] = []
    for day, followed in sorted(visits.items()):
        for index, track in _continued(tracks, followed):
            if track is None:
                tracks.append(track := _Track(followed.lesions[index], followed.gains[index]))
            track.indices[day] = index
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


def _rows(track: _Track, visits: Mapping[float, Followed], baseline: float) -> Iterator[tuple[Any, ...]]:
    first, was_there, has_resolved = track.first, None, False
    for day in sorted([baseline, *visits]):
        kind, is_listed = first.kind, False
        if day == baseline:
            is_there = is_listed = first.status != "new"
            values = first.area_before_mm2, first.redness_before
        elif (index := track.indices.get(day)) is not None:
            lesion, is_listed = visits[day].lesions[index], visits[day].listed[index]
            is_there, kind = lesion.status != "resolved", lesion.kind
            values = lesion.area_after_mm2, lesion.redness_after
        elif first.status == "new" and (seen := _unlisted(track, visits[day])) is not None:
            is_there, values = seen, (math.nan if seen else 0.0, math.nan)
        else:
            continue
        if has_resolved and not is_listed:  # A fading mark hovers about half its contrast for weeks.
            continue
        if status := _STATUS.get((was_there, is_there)):
            yield day, status, first.feature, kind, first.region, first.x, first.y, *values
        was_there, has_resolved = is_there, status == "resolved"


def _unlisted(track: _Track, followed: Followed) -> bool | None:
    """Whether a lesion that the baseline lacks is there at a visit that does not list it. None is unknown."""

    def gaps_mm(rows: list[list[float]]) -> Any:
        x, y = (np.array([row[axis] for row in rows]) for axis in (0, 1))
        return np.hypot(x - track.first.x, y - track.first.y) * followed.mm_per_px

    if track.first.feature not in followed.features or not (gaps_mm(followed.shared) <= CELL_MM).any():
        return None
    gains = np.array([gain for _, _, gain in followed.traces])
    return bool((gains[gaps_mm(followed.traces) <= SAME_TRACK_MM] >= REMAINS * abs(track.gain)).any())

"""Real follow-up photos beside simulated ones, for subjects whom the forecast has not seen."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.arrays import Affine, Array, Mask
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.regions import REGIONS
from cutis.face.view import warp_mask
from cutis.face.window import compose, transform
from cutis.features.kinds import Feature
from cutis.photo.encode import to_uint8
from cutis.simulation.course import Course, simulate_course
from cutis.simulation.fit import FEWEST_SUBJECTS, fit_forecast, window_changes
from cutis.simulation.forecast import Forecast
from cutis.study.result import StudyResult

PATCH_MM = 45.0  # About a cheek. On a whole face, pores are too small to judge.
PATCH_PX = 450
GUIDING_LANDMARKS = 60


@dataclass(frozen=True)
class FollowUp:
    title: str
    day: int  # Of the real photo.
    real: Array
    simulated: Array


@dataclass(frozen=True)
class Person:
    """Every picture shows the same patch of skin, in 8-bit sRGB."""

    subject: str
    side: str
    baseline: Array
    found: dict[Feature, Mask]
    pairs: list[FollowUp]
    changed: tuple[Feature, ...]


def left_out_people(
    study: StudyResult,
    arm: str,
    count: int,
    options: Options,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Person]:
    """Picks up to `count` subjects of `arm` at random, and simulates them by a forecast fitted without them.

    The list is empty if the study's photos are missing, or too few subjects would remain for the fit.
    """
    photos = study["photos"]
    if photos.empty:
        return []
    photos = photos[(photos["status"] == "used") & (photos["arm"] == arm)]
    if "view" in photos:  # One view of each subject, so that a follow-up shows the skin that is simulated.
        ordered = photos.sort_values("view", key=lambda views: views != "front", kind="stable")
        first = ordered.groupby(["subject", "side"], observed=True)["view"].transform("first")
        photos = ordered[ordered["view"] == first].sort_index()
    changes = window_changes(study)
    spare = (
        changes["subject"][(changes["arm"] == arm) & (changes["baseline"] > 0)].nunique() - FEWEST_SUBJECTS
    )
    anchors = photos[photos["is_anchor"].astype(bool)].drop_duplicates("subject")
    anchors = anchors[anchors["subject"].isin(photos["subject"][photos["visit"] != 0])]
    chosen = anchors.sample(frac=1, random_state=0).head(max(min(count, spare), 0)).to_dict("records")
    if not chosen:
        return []
    try:
        forecast = fit_forecast(study, leave_out=[row["subject"] for row in chosen])
        forecast.choose_arm(arm)
    except UsageError:
        return []
    people = []
    for done, anchor in enumerate(chosen):
        progress(done, len(chosen))
        own = photos[(photos["subject"] == anchor["subject"]) & (photos["side"] == anchor["side"])]
        with suppress(PhotoError):  # Moved since the study, or too coarse for what it forecasts.
            people.append(_person(anchor, own, forecast, arm, options))
    progress(len(chosen), len(chosen))
    return [person for person in people if person.pairs]


def _person(
    anchor: dict[Any, Any], own: pd.DataFrame, forecast: Forecast, arm: str, options: Options
) -> Person:
    course = simulate_course(anchor["photo"], forecast, arm, _options_of(anchor, options))
    prepared, size = course.prepared, (PATCH_PX, PATCH_PX)
    to_photo = _busiest_patch(course, anchor["side"])
    pairs = []
    for step, row in _follow_ups(course, forecast, own, anchor["time_of_day"]):
        later = open_face(row["photo"], _options_of(row, options))
        real = later.photo.sample(compose(_between(prepared.face, later, to_photo), to_photo), size)
        simulated = course.steps[step].simulation.photo.sample(to_photo, size)
        pairs.append(FollowUp(course.steps[step].title, row["day"], to_uint8(real), to_uint8(simulated)))
    from_photo, layers = cv2.invertAffineTransform(to_photo), prepared.analysis.masks.layers
    found = {
        name: warp_mask(layers[name].image, compose(from_photo, layers[name].to_photo), size)
        for name in prepared.features
        if name in layers
    }
    baseline = to_uint8(prepared.face.photo.sample(to_photo, size))
    return Person(anchor["subject"], anchor["side"], baseline, found, pairs, prepared.features)


def _options_of(row: dict[Any, Any], options: Options) -> Options:
    flags: dict[str, Any] = {name: bool(row[name]) for name in ("closeup", "mirrored", "chart")}
    return replace(options, mm_per_px=None if pd.isna(row["mm_per_px"]) else row["mm_per_px"], **flags)


def _follow_ups(
    course: Course, forecast: Forecast, own: pd.DataFrame, time_of_day: str
) -> Iterator[tuple[int, dict[Any, Any]]]:
    """For each step, the photo nearest the middle of its window, at the baseline's time of day if any is."""
    windows = {window.last_day: window for window in forecast.windows}
    for number, step in enumerate(course.steps):
        window = windows[step.day or 0]
        within = own["day"].between(window.first_day, window.last_day) & (own["visit"] != 0)
        if window.first_day == window.last_day:
            within |= own["visit"] == window.last_day
        middle = (window.first_day + window.last_day) / 2
        if rows := own[within].to_dict("records"):
            yield (
                number,
                min(rows, key=lambda row: (row["time_of_day"] != time_of_day, abs(row["day"] - middle))),
            )


def _busiest_patch(course: Course, side: str) -> Affine:
    """From a patch's pixels to the photo's, where the most features were found on the treated side."""
    prepared = course.prepared
    face, layers = prepared.face, prepared.analysis.masks.layers
    shape = face.skin.shape
    busy = (face.skin > 0.5) / np.float32(1e6)
    for name in prepared.features:
        amount = layers[name].image if name in layers else np.abs(prepared.tints[name].density[..., 1])
        found = cv2.resize(amount.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
        busy += found / found.sum()
    if side and face.mesh is not None:
        treated = [label for label, name in enumerate(REGIONS) if name.startswith(side)]
        busy *= np.isin(prepared.analysis.region_map.image, treated)
    span = min(round(PATCH_MM / MAP_MM), *shape)
    sums = cv2.boxFilter(busy, -1, (span, span), anchor=(0, 0))[: shape[0] - span + 1, : shape[1] - span + 1]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    return compose(face.to_photo, np.array([[span / PATCH_PX, 0, left], [0, span / PATCH_PX, top]]))


def _between(first: AlignedFace, later: AlignedFace, patch: Affine) -> Affine:
    """Maps the first photo to the later one near the patch, by landmarks or by the skin's centre."""
    if first.landmarks is None or later.landmarks is None:
        shift = np.subtract(later.skin.shape, first.skin.shape)[::-1] / 2
        to_later = compose(later.to_photo, np.column_stack([np.eye(2), shift]))
        return compose(to_later, cv2.invertAffineTransform(first.to_photo))
    centre = transform(patch, np.full((1, 2), PATCH_PX / 2))
    near = np.argsort(np.linalg.norm(first.landmarks - centre, axis=1))[:GUIDING_LANDMARKS]
    known = np.column_stack([first.landmarks[near], np.ones(len(near))])
    return np.linalg.lstsq(known, later.landmarks[near])[0].T

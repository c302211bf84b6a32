"""The HTML report of one photo."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np

from cutis.analysis.result import Analysis, Layer
from cutis.arrays import Array
from cutis.face.aligned import MAP_MM
from cutis.face.regions import REGIONS
from cutis.face.view import warp_mask
from cutis.face.window import compose, transform
from cutis.features.kinds import kind_of
from cutis.measures.catalogue import CATALOGUE, catalogue_with, find_measure
from cutis.photo.encode import data_uri, jpeg_bytes, png_bytes
from cutis.report.overlays import PIGMENT_RAMP, REDNESS_RAMP, edges, pigment_maps, tint
from cutis.report.page import render_page
from cutis.youthfulness.index import INDEX

HEADLINES = (
    "acne_count",
    "inflamed_count",
    "acne_grade",
    "spot_count",
    "wrinkle_score",
    "pore_count",
    "ita",
    "redness",
    "unevenness",
    "shine",
)
REGION_COLOUR = (255, 255, 255)
FOLD_COLOUR = (150, 90, 230)
DRAWN_PX = 900  # Masks are drawn up to this size, so that their edges are smooth on a screen.


@dataclass(frozen=True)
class Overlay:
    name: str
    colour: tuple[int, ...]
    shown: bool
    source: str | None = None
    circles: list[tuple[Any, ...]] | None = None  # x, y and radius in the picture's pixels, and the kind


def analysis_page(analysis: Analysis) -> str:
    given = {name for values in analysis.regions.values() for name in values}
    notes, marks = _notes(analysis)
    asked = given | {name for _, name in marks}
    groups = defaultdict(list)
    for measure in catalogue_with(analysis.lesions).values():
        if measure.name in given - {INDEX}:  # The index has a section, and the notes list the rest.
            groups[measure.group].append(measure)
    return render_page(
        "analysis.html",
        name=PurePath(analysis.photo).name if analysis.photo else "Photo",
        analysis=analysis,
        picture=data_uri(jpeg_bytes(analysis.picture.image)),
        size=analysis.picture.image.shape[1::-1],
        overlays=[*_surface_overlays(analysis), *_feature_overlays(analysis)],
        headlines=[CATALOGUE[name] for name in HEADLINES if name in asked],
        catalogue=CATALOGUE,
        groups=groups,
        asked=asked - {INDEX},
        notes=notes,
        marks=marks,
    )


def _notes(analysis: Analysis) -> tuple[list[dict[str, Any]], dict[tuple[str, str], int]]:
    """One numbered note for each reason, and the note's number for each withheld region and measure."""
    notes: dict[str, dict[str, Any]] = {}
    marks: dict[tuple[str, str], int] = {}
    for each in analysis.withheld:
        note = notes.setdefault(
            each.reason, {"number": len(notes) + 1, "reason": each.reason, "regions": {}, "measures": {}}
        )
        note["regions"] |= dict.fromkeys(each.regions)
        note["measures"] |= dict.fromkeys(find_measure(name).title for name in each.measures)
        marks |= {(region, name): note["number"] for region in each.regions for name in each.measures}
    return list(notes.values()), marks


def _overlay(name: str, colour: tuple[int, ...], rgba: Array, shown: bool = False) -> Overlay:
    return Overlay(name, colour, shown, data_uri(png_bytes(rgba)))


def _drawn(analysis: Analysis, layer: Layer) -> Array:
    """A mask over the picture's box."""
    picture = analysis.picture
    height, width = picture.image.shape[:2]
    zoom = max(DRAWN_PX // max(height, width), 1)
    to_picture = compose(cv2.invertAffineTransform(picture.to_photo), layer.to_photo)
    enlarge = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2]])
    return warp_mask(layer.image, compose(enlarge, to_picture), (width * zoom, height * zoom))


def _surface_overlays(analysis: Analysis) -> list[Overlay]:
    skin = analysis.masks.layers["skin"].image
    overlays = []
    if not analysis.capture.greyscale:
        small = cv2.resize(analysis.picture.image, skin.shape[::-1], interpolation=cv2.INTER_AREA)
        redness, pigment = pigment_maps(small, skin, MAP_MM)
        overlays += [
            _overlay("redness map", REDNESS_RAMP[-1], redness),
            _overlay("pigment map", PIGMENT_RAMP[-1], pigment),
        ]
    outside = ~_drawn(analysis, analysis.masks.layers["skin"])
    overlays.append(_overlay("skin mask", (20, 24, 32), tint(outside, (20, 24, 32), 0.6), shown=True))
    if len(analysis.regions) > 1:
        measured = np.isin(analysis.region_map.image, [REGIONS.index(name) for name in analysis.regions])
        labels = cv2.resize(
            analysis.region_map.image * measured, outside.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        overlays.append(_overlay("regions", REGION_COLOUR, tint(edges(labels) & ~outside, REGION_COLOUR)))
    return overlays


def _feature_overlays(analysis: Analysis) -> list[Overlay]:
    overlays = []
    to_picture = cv2.invertAffineTransform(analysis.picture.to_photo)
    for kind in (kind_of(name) for name in analysis.masks if name not in ("skin", *analysis.lesions)):
        mask = _drawn(analysis, analysis.masks.layers[kind.name])
        if kind.shape == "lines" and analysis.folds:
            folds = _drawn(analysis, analysis.folds)
            mask &= ~folds
            overlays.append(_overlay("folds", FOLD_COLOUR, tint(folds, FOLD_COLOUR, 0.65), True))
        overlays.append(_overlay(kind.name, kind.colour, tint(mask, kind.colour, 0.65), True))
    for name, lesions in analysis.lesions.items():
        table = np.reshape([(each.x, each.y, each.radius) for each in lesions], (-1, 3))
        circles = np.column_stack(
            [transform(to_picture, table[:, :2]) + 0.5, table[:, 2] * np.hypot(*to_picture[0, :2])]
        )
        drawn = [
            (*circle, each.kind) for circle, each in zip(circles.round(1).tolist(), lesions, strict=True)
        ]
        overlays.append(Overlay(name, kind_of(name).colour, True, circles=drawn))
    return overlays

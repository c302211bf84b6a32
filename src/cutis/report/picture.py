"""The picture in a photo's report: the skin, what lies over it for each concern, and its regions."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.analysis.result import Analysis, Layer
from cutis.arrays import Map, Mask, ramp
from cutis.face.regions import REGIONS
from cutis.face.view import SkinView, warp_mask
from cutis.face.window import compose, transform
from cutis.features.encoding import skin_mean
from cutis.features.kinds import Colour, kind_of
from cutis.measures.contrast import ROUGHNESS_MM, band_contrast, smooth_parts
from cutis.measures.dark_circles import UNDER_EYES
from cutis.measures.redness import find_red_areas
from cutis.measures.shine import highlights
from cutis.photo.colour import to_lab
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.report.maps import map_levels, map_png, skin_view
from cutis.report.overlays import tint
from cutis.scores.concerns import CONCERNS

DRAWN_PX = 900  # Masks are drawn up to this size, so that their edges are smooth on a screen.
LAYERS = ("redness-map", "pigment-map", "skin-mask", "your-regions")  # Each can be shown with any concern.
FOLD_COLOUR = (150, 90, 230)
DRAWN_COLOUR = (255, 255, 255)
NOT_SKIN_COLOUR = (20, 24, 32)
WASH_COLOURS = {
    "redness": (225, 0, 85),
    "dark_circles": (70, 50, 220),
    "texture": (0, 190, 190),
    "shine": (40, 150, 255),
}
WASH_GRAIN_MM = 1.5
DARK_CIRCLE_RAMP = (0.0, 20.0)  # Per cent darker than the cheek
HIGHLIGHT_RAMP = (0.08, 0.25)
ROUGH_RAMP = (0.7, 2.0)  # Times the median of this skin
OUTLINE_TOLERANCE_PX = 1.5


@dataclass(frozen=True)
class Overlay:
    """It is shown with its `topic`: a concern, a lab's own class, or one of `LAYERS`."""

    topic: str
    name: str
    source: str | None = None
    colour: Colour | None = None
    circles: list[tuple[float, float, float, str]] | None = None  # x, y and radius in pixels, and the kind


@dataclass(frozen=True)
class Outline:
    """The largest piece of a region."""

    box: list[float]  # Left, top, width and height, in per cent of the picture
    corners: list[list[float]]  # In per cent of the box


@dataclass(frozen=True)
class Picture:
    source: str
    size: tuple[int, int]
    overlays: list[Overlay]
    outlines: dict[str, Outline]


def draw_picture(analysis: Analysis) -> Picture:
    image, view = analysis.picture.image, skin_view(analysis)
    overlays = [*_layers(analysis, view), *_washes(analysis, view), *_marks(analysis)]
    size = image.shape[1], image.shape[0]
    return Picture(data_uri(jpeg_bytes(image)), size, overlays, dict(_outlines(analysis, view.skin)))


def _drawn(analysis: Analysis, layer: Layer) -> Mask:
    """A mask over the picture's box."""
    picture = analysis.picture
    height, width = picture.image.shape[:2]
    zoom = max(DRAWN_PX // max(height, width), 1)
    to_picture = compose(cv2.invertAffineTransform(picture.to_photo), layer.to_photo)
    enlarge = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2]])
    return warp_mask(layer.image, compose(enlarge, to_picture), (width * zoom, height * zoom))


def _layers(analysis: Analysis, view: SkinView) -> Iterator[Overlay]:
    for name, levels in map_levels(analysis).items():
        yield Overlay(f"{name}-map", f"{name}-map", data_uri(map_png(name, levels * view.skin)))
    outside = ~_drawn(analysis, analysis.masks.layers["skin"])
    yield Overlay("skin-mask", "skin-mask", data_uri(tint(outside, NOT_SKIN_COLOUR, 0.6)))
    if own := [_drawn(analysis, each) & ~outside for each in analysis.drawn.layers.values()]:
        yield Overlay("your-regions", "your-regions", data_uri(tint(np.any(own, axis=0), DRAWN_COLOUR, 0.35)))


def _washes(analysis: Analysis, view: SkinView) -> Iterator[Overlay]:
    """The concerns that are spread over the skin, wherever they were measured."""
    labels = analysis.region_map.image
    for name, colour in WASH_COLOURS.items():
        measured = [CONCERNS[name].measure in analysis.regions.get(region, {}) for region in REGIONS]
        if any(measured):
            amount = _amount(name, analysis, view) * (view.skin & np.take(measured, labels))
            yield Overlay(name, name, data_uri(tint(amount, colour, 0.55)), colour)


def _amount(concern: str, analysis: Analysis, view: SkinView) -> Map:
    labels, grain = analysis.region_map.image, WASH_GRAIN_MM / view.mm_per_px
    amount = np.zeros(view.skin.shape, np.float32)
    if concern == "redness":
        return find_red_areas(view, labels).cover
    if concern == "shine":
        amount[view.skin] = ramp(highlights(view), HIGHLIGHT_RAMP)
    elif concern == "texture":
        counted = smooth_parts(view, labels)
        rough = skin_mean(band_contrast(view, to_lab(view.rgb)[..., 0], ROUGHNESS_MM), counted, grain)
        amount = ramp(rough / max(np.median(rough[view.skin]), 1e-3), ROUGH_RAMP) * counted
    else:
        for region in UNDER_EYES:
            amount[labels == REGIONS.index(region)] = analysis.regions.get(region, {}).get(concern, 0)
        amount = ramp(cv2.GaussianBlur(amount, (0, 0), grain), DARK_CIRCLE_RAMP)
    return amount


def _marks(analysis: Analysis) -> Iterator[Overlay]:
    for kind in (kind_of(name) for name in analysis.masks if name not in ("skin", *analysis.lesions)):
        mask = _drawn(analysis, analysis.masks.layers[kind.name])
        if kind.shape == "lines" and analysis.folds:
            folds = _drawn(analysis, analysis.folds)
            mask &= ~folds
            yield Overlay(kind.name, "folds", data_uri(tint(folds, FOLD_COLOUR, 0.65)), FOLD_COLOUR)
        yield Overlay(kind.name, kind.name, data_uri(tint(mask, kind.colour, 0.65)), kind.colour)
    to_picture = cv2.invertAffineTransform(analysis.picture.to_photo)
    for name, lesions in analysis.lesions.items():
        table = np.reshape([(each.x, each.y, each.radius) for each in lesions], (-1, 3))
        circles = np.column_stack(
            [transform(to_picture, table[:, :2]) + 0.5, table[:, 2] * np.hypot(*to_picture[0, :2])]
        )
        drawn = [
            (x, y, r, each.kind) for (x, y, r), each in zip(circles.round(1).tolist(), lesions, strict=True)
        ]
        yield Overlay(name, name, colour=kind_of(name).colour, circles=drawn)


def _outlines(analysis: Analysis, skin: Mask) -> Iterator[tuple[str, Outline]]:
    """Largest first, so that a small region is not covered by one that surrounds it."""
    pieces = {}
    areas = {region: analysis.region_map.image == REGIONS.index(region) for region in REGIONS[1:]}
    for region, area in (areas | {name: each.image for name, each in analysis.drawn.layers.items()}).items():
        if analysis.regions.get(region):
            inside = skin & area
            found, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            if found:
                pieces[region] = max(found, key=cv2.contourArea)
    for region in sorted(pieces, key=lambda region: -cv2.contourArea(pieces[region])):
        corners = cv2.approxPolyDP(pieces[region], OUTLINE_TOLERANCE_PX, True)[:, 0]
        box = np.reshape(cv2.boundingRect(corners), (2, 2))
        shares = (box / skin.shape[::-1]).ravel(), (corners + 0.5 - box[0]) / box[1]
        yield region, Outline(*((100 * each).round(1).tolist() for each in shares))

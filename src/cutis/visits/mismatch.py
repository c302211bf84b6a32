"""The differences in capture that cannot be corrected, and the measures that each would move."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, marked
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.expression import read_expression
from cutis.face.quality import CLIPPED, SAMPLE_EVERY
from cutis.face.regions import REGIONS
from cutis.face.window import transform
from cutis.measures.measure import Measure, Need
from cutis.photo.colour import to_linear
from cutis.visits.capture import MatchedCapture
from cutis.visits.carry import shared_skin
from cutis.visits.exposure import DARKEST, agreed

SLOPE_SQUARE_MM, SLOPE_SQUARES = 4.0, 2  # The light's slope is read between squares that are so many apart.
SLOPE_SLACK = 2.0  # Hollows slope the other way, so the usual slope need show only half of a change of light.
RELIEF: tuple[Need, ...] = ("tone", "texture", "wrinkles")  # What shadows and folds of the skin move.
INDEX_NEEDS: tuple[Need, ...] = ("colour", *RELIEF)  # The youthfulness index has these through its parts.
ABOVE_EYES = ("forehead", "glabella")
# A study also names a region without its side.
BELOW_BROWS = {
    name for region in set(REGIONS) - {"face", *ABOVE_EYES} for name in (region, region.removeprefix("left_"))
}


@dataclass(frozen=True)
class Mismatch:
    """One way in which a later photo can differ from its baseline.

    Attributes:
        code: The kind of difference, in flags and cautions.
        limit: Beyond this, a difference that the photos of a visit share can pass for an effect.
        moves: The needs of the measures that it moves. None means every need of fine detail.
        sentence: Says what differs, from the `size` of the difference and one of `ways`.
        ways: The words for a difference below zero and above it.
        advice: How to avoid it.
        spares: The regions that it leaves alone.
        on_skin: It is read from the skin's colour, which a product may also change. So it cannot show that
            two arms of a study were photographed differently.
        sided: It moves the two halves of a face in opposite ways.
        pair_limits: Between two single photos it is less exactly known, so it counts only at so many limits.
    """

    code: str
    limit: float
    moves: Collection[Need] | None
    sentence: str
    ways: tuple[str, str]
    advice: str
    spares: Collection[str] = ()
    on_skin: bool = False
    sided: bool = False
    pair_limits: float = 2.0

    @property
    def pair_limit(self) -> float:
        return self.pair_limits * self.limit

    def reason(self, amount: float) -> str:
        return self.sentence.format(size=abs(amount), way=self.ways[bool(amount > 0)])

    def hits(self, measure: Measure, region: str) -> bool:
        needs = set(measure.needs or INDEX_NEEDS)
        moved = needs - {"colour", "scale", "landmarks"} if self.moves is None else needs & set(self.moves)
        return bool(moved) and region not in self.spares


def _colour(source: str, opening: str) -> dict[str, Mismatch]:
    """0.05 stops move the melanin index by about 3%, and half that of colour moves a* or b* as much."""
    kinds = {
        "exposure": (0.05, ("darker", "brighter")),
        "red": (0.025, ("greener", "redder")),
        "blue": (0.025, ("yellower", "bluer")),
    }
    sentence, advice = opening + " {size:.2f} stops {way} than at baseline", "put a colour chart in frame"
    return {
        f"{source}_{kind}": Mismatch("light", limit, ["colour"], sentence, ways, advice, (), source == "skin")
        for kind, (limit, ways) in kinds.items()
    }


_LIGHT, _POSE = "keep the lamps where they were", "use a chin rest, or line up with the baseline photo"
_RELAX, _SHADED = "ask for a relaxed face at every visit", ("colour", *RELIEF)
_FROM_SIDE = "the light comes more from the {way} than at baseline"
_FROM_TOP = "the light comes more from {way} than at baseline"
# The limits of the light's direction, pose and expression are round figures, at which each begins to show.
MISMATCHES = {
    **_colour("eyes", "even with the light corrected, the brows and eyes are"),
    **_colour("skin", "there is only skin to judge the light by, and it is"),
    # On real close-ups, 0.25 px² moved the pores' area by up to 12%. Equal focus reads 0.06 at most.
    "focus": Mismatch("focus", 0.15, None,
                      "there is only skin to judge the focus by, and it is {way} than at baseline",
                      ("sharper", "softer"), "fix the focus, or have the brows and eyes in frame",
                      pair_limits=1),
    # On one London face, clipping a fifth of the skin took 3% from its roughness, and nearly half took 12%.
    "clipping": Mismatch("light", 0.1, None, "{size:.0%} {way} of the skin is overexposed than at baseline",
                         ("less", "more"), "lower the exposure, and keep it fixed"),
    "side_light": Mismatch("light", 0.18, _SHADED, _FROM_SIDE, ("right", "left"), _LIGHT, sided=True),
    "skin_side_light": Mismatch("light", 0.18, _SHADED, _FROM_SIDE, ("right", "left"), _LIGHT, on_skin=True),
    "top_light": Mismatch("light", 0.25, _SHADED, _FROM_TOP, ("below", "above"), _LIGHT),
    "skin_top_light": Mismatch("light", 0.25, _SHADED, _FROM_TOP, ("below", "above"), _LIGHT, on_skin=True),
    "yaw": Mismatch("pose", 5.0, _SHADED,
                    "the head is turned {size:.0f} degrees more to the {way} than at baseline",
                    ("right", "left"), _POSE, sided=True),
    "pitch": Mismatch("pose", 5.0, _SHADED, "the chin is {size:.0f} degrees {way} than at baseline",
                      ("lower", "higher"), _POSE),
    "smile": Mismatch("expression", 0.12, _SHADED, "the face smiles {way} than at baseline",
                      ("less", "more"), _RELAX, ABOVE_EYES),
    "brows": Mismatch("expression", 1.0, RELIEF, "the brows are {size:.1f} mm {way} than at baseline",
                      ("lower", "higher"), _RELAX, BELOW_BROWS),
}  # fmt: skip


def measure_mismatches(matched: MatchedCapture) -> dict[str, float]:
    """The size of each of `MISMATCHES` that can be told for this pair."""
    baseline, later, exposure = matched.baseline, matched.later, matched.exposure
    skin, side, top, top_by_slope = _skin_stops(matched)
    source, (red, green, blue) = (
        ("skin", skin) if exposure.remaining is None else ("eyes", exposure.remaining)
    )
    found = {f"{source}_exposure": green, f"{source}_red": red - green, f"{source}_blue": blue - green}
    found["clipping"] = _clipped_share(later) - _clipped_share(baseline)
    # A product can lighten the forehead alone, which makes one step. A lamp makes a slope everywhere.
    found |= {"skin_top_light": top, "top_light": agreed(top, SLOPE_SLACK * top_by_slope)}
    if np.isnan(exposure.brow_side_stops):
        found["skin_side_light"] = side
    else:  # A product on one half of the face leaves the brows alike.
        found["side_light"] = agreed(side, exposure.brow_side_stops)
    if matched.detail.softer_px2 is not None:
        found["focus"] = matched.detail.softer_px2
    if (then := baseline.pose) and (now := later.pose):
        found |= {"yaw": now.yaw - then.yaw, "pitch": now.pitch - then.pitch}
    if baseline.mesh is not None and later.mesh is not None:
        before, after = read_expression(baseline.mesh), read_expression(later.mesh)
        found |= {"smile": after.smile - before.smile, "brows": after.brow_height_mm - before.brow_height_mm}
    return {name: round(float(amount), 4) for name, amount in found.items()}


def plain_mismatches(amounts: dict[str, float]) -> dict[str, float]:
    """Those that are large enough to count between two single photos."""
    return {name: size for name, size in amounts.items() if abs(size) > MISMATCHES[name].pair_limit}


def _clipped_share(face: AlignedFace) -> float:
    """The share of the skin at which the file has run out of range. No correction brings its detail back."""
    points = np.column_stack(marked(face.skin > 0.5))[::SAMPLE_EVERY]
    x, y = np.rint(transform(face.to_photo, points)).astype(int).clip(0, np.subtract(face.photo.size, 1)).T
    pixels = face.photo.pixels
    return float(np.mean(pixels[y, x].max(axis=1) >= CLIPPED * np.iinfo(pixels.dtype).max))


def _skin_stops(matched: MatchedCapture) -> tuple[Array, float, float, float]:
    """How much the shared skin brightened: in each channel, on the left against the right, and on top.

    The last is given twice: as the two halves show it, and as the usual slope of the skin's light implies.
    """
    baseline, later = matched.baseline, matched.later
    columns, rows = (along[::SAMPLE_EVERY] for along in marked(shared_skin(later, baseline)))
    if not len(rows):
        return np.zeros(3), 0.0, 0.0, 0.0
    then = cv2.remap(baseline.rgb, later.positions, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    before, after = (to_linear(rgb[rows, columns]) + DARKEST for rgb in (then, later.rgb))
    stops = np.log2(after / before)

    x, y = later.positions[rows, columns].T
    green = stops[:, 1]
    by_slope = _usual_slope(green, x, -y) * _excess(-y, -y)
    return np.median(stops, axis=0), _excess(green, x), _excess(green, -y), by_slope


def _excess(values: Array, position: Array) -> float:
    """The median of the half with the higher `position`, less that of the other half."""
    half = position > np.median(position)
    return float(np.median(values[half]) - np.median(values[~half])) if half.any() else 0.0


def _usual_slope(values: Array, x: Array, y: Array) -> float:
    """The median rise along `y`, per pixel of the map, between squares of skin that lie near one another."""
    side = SLOPE_SQUARE_MM / MAP_MM
    edges = [np.arange(each.min(), each.max() + side + 1, side) for each in (y, x)]
    totals, counts = (np.histogram2d(y, x, edges, weights=each)[0] for each in (values, None))
    means = totals / np.where(counts, counts, np.nan)
    rises = means[SLOPE_SQUARES:] - means[:-SLOPE_SQUARES]
    return 0.0 if np.isnan(rises).all() else float(np.nanmedian(rises)) / (SLOPE_SQUARES * side)

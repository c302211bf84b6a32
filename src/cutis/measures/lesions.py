"""The measures of acne, spots, and any class of lesion that a lab's own model brings."""

from functools import partial

import numpy as np

from cutis.arrays import marked
from cutis.face.aligned import MAP_MM
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import skin_mean_at
from cutis.features.kinds import KINDS, FeatureKind
from cutis.features.lesions import lesion_of
from cutis.measures.acne import INFLAMED_REDNESS, acne_sums
from cutis.measures.cells import Cells, Columns
from cutis.measures.measure import Measure, count, percent_of_skin, ratio, total
from cutis.photo.colour import to_lab

LESION_SURROUND_MM = 3.0
TRACKED = {"new": "lower", "resolved": "higher"}  # With the better direction
LEAST_SCORE = 0.02  # Lower scores cover most of the skin and add almost nothing to the load.


def lesion_column(kind: FeatureKind, name: str) -> str:
    """The name of a tallied sum. A lab's own class has a colon, so it can never replace a sum of cutis's."""
    return f"{kind.prefix}{'_' if kind.name in KINDS else ':'}{name}"


def lesion_sums(kind: FeatureKind, view: SkinView, found: Detection, cells: Cells) -> Columns:
    """A lesion is tallied whole in the cell of its centre, so a region with none listed has no area."""
    cover = found.counted
    x, y = marked(covered := cover > 0)
    around = skin_mean_at(view.rgb, view.skin & ~covered, LESION_SURROUND_MM / view.mm_per_px, x, y)
    contrast = np.linalg.norm(to_lab(view.rgb[y, x]) - to_lab(around), axis=1)
    owners, add = lesion_of(found.lesions, x, y), cells.adder(view, *found.lesions[:, :2].T)
    pixels, contrasts = (
        np.bincount(owners, cover[y, x] * each, len(found.lesions)) for each in (1, contrast)
    )
    area_mm2 = pixels * view.mm_per_px**2 * cells.stretch_at(view, *found.lesions[:, :2].T)
    sums = {"count": None, "pixels": pixels, "area_mm2": area_mm2, "contrast": contrasts}
    columns = {lesion_column(kind, name): add(values) for name, values in sums.items()}
    if found.redness is not None:
        columns |= acne_sums(view, found.lesions, found.redness, area_mm2, cells)
    if kind.name == SPOT_LOAD.group:
        x, y = marked(found.score > LEAST_SCORE)
        map_pixels = (view.mm_per_px / MAP_MM) ** 2
        columns["spot_load"] = cells.add_at(view, x, y, found.score[y, x] ** 2 * map_pixels)
    return columns


def lesion_kinds(kind: FeatureKind, found: Detection) -> list[str]:
    if found.redness is None:
        return [kind.prefix] * len(found.lesions)
    return ["inflamed" if each > INFLAMED_REDNESS else "comedone" for each in found.redness]


def lesion_measures(kind: FeatureKind) -> list[Measure]:
    prefix, feature, what = kind.prefix, kind.name, kind.description
    title, column = prefix.replace("_", " ").capitalize(), partial(lesion_column, kind)
    return [
        Measure(f"{prefix}_count", f"{title} count", "", f"Number of {what}.",
                feature, (feature,), count(column("count")), "lower"),
        Measure(f"{prefix}_area_mm2", f"{title} area", "mm²",
                f"Total area of {what}. Faint ones are partly counted.",
                feature, (feature, "scale"), total(column("area_mm2")), "lower"),
        Measure(f"{prefix}_area_percent", f"{title} share", "%", f"Share of the skin under {what}.",
                feature, (feature,), percent_of_skin(column("area_mm2")), "lower"),
        Measure(f"{prefix}_contrast", f"{title} contrast", "ΔE",
                f"Mean CIE76 colour difference between {what} and the skin around them.",
                feature, (feature,), ratio(column("contrast"), column("pixels")), "lower"),
    ]  # fmt: skip


SPOT_LOAD = Measure(
    "spot_load", "Spot load", "",
    "Overall amount of pigmented spots, including freckles too faint to be listed. It is the mean square of "
    "the spot detector's score, in per cent.",
    "spots", ("spots",), ratio("spot_load", "pixels", 100**2), "lower",
)  # fmt: skip


def track_measures(kind: FeatureKind) -> list[Measure]:
    """The counts of new and resolved lesions. They need a baseline, so only a study gives them."""
    names = {status: f"{status}_{kind.prefix}_count" for status in TRACKED}
    return [
        Measure(name, name.replace("_", " ").capitalize(), "",
                f"Number of {kind.description} that are {status} since the baseline, on shared skin.",
                kind.name, (kind.name,), count(name), TRACKED[status])
        for status, name in names.items()
    ]  # fmt: skip


def is_tracked(measure: str) -> bool:
    return measure.partition("_")[0] in TRACKED and measure.endswith("_count")

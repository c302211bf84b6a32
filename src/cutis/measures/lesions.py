"""The measures of acne, spots, and any class of lesion that a lab's own model brings."""

import numpy as np

from cutis.arrays import marked
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import skin_mean_at
from cutis.features.kinds import FeatureKind
from cutis.measures.cells import Cells, Columns
from cutis.measures.measure import Measure, percent_of_skin, ratio, total
from cutis.photo.colour import to_lab

LESION_SURROUND_MM = 3.0


def lesion_sums(kind: FeatureKind, view: SkinView, found: Detection, cells: Cells) -> Columns:
    prefix = kind.prefix
    cover = found.counted
    x, y = marked(covered := cover > 0)
    around = skin_mean_at(view.rgb, view.skin & ~covered, LESION_SURROUND_MM / view.mm_per_px, x, y)
    contrast = np.linalg.norm(to_lab(view.rgb[y, x]) - to_lab(around), axis=1)
    pixels = cells.add_at(view, x, y, cover[y, x])
    return {
        f"{prefix}_count": cells.add_at(
            view, *(found.lesions[:, :2] if found.shares is None else found.shares).T
        ),
        f"{prefix}_pixels": pixels,
        f"{prefix}_area_mm2": pixels * view.mm_per_px**2,
        f"{prefix}_contrast": cells.add_at(view, x, y, contrast * cover[y, x]),
    }


def lesion_measures(kind: FeatureKind) -> list[Measure]:
    prefix, feature, what = kind.prefix, kind.name, kind.description
    title, area = prefix.replace("_", " ").capitalize(), f"{prefix}_area_mm2"
    return [
        Measure(f"{prefix}_count", f"{title} count", "", f"Number of {what}. Doubtful ones add up.",
                feature, (feature,), total(f"{prefix}_count"), "lower"),
        Measure(area, f"{title} area", "mm²", f"Total area of {what}. A doubtful one counts in part.",
                feature, (feature, "scale"), total(area), "lower"),
        Measure(f"{prefix}_area_percent", f"{title} share", "%", f"Share of the skin under {what}.",
                feature, (feature,), percent_of_skin(area), "lower"),
        Measure(f"{prefix}_contrast", f"{title} contrast", "ΔE",
                f"Mean CIE76 colour difference between {what} and the skin around them.",
                feature, (feature,), ratio(f"{prefix}_contrast", f"{prefix}_pixels"), "lower"),
    ]  # fmt: skip

"""Where the labels lie, on the face and among skin tones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.regions import REGIONS
from cutis.face.window import transform
from cutis.features.kinds import FEATURES, LESIONS, Feature
from cutis.features.skeleton import skeleton
from cutis.training.labels.dataset import Sample
from cutis.training.labels.painting import blob_circles
from cutis.training.labels.place import Marks
from cutis.training.run import Run
from cutis.training.survey import labelled_marks
from cutis.training.tones import TONES, tone_of, tone_order, typology_angle

OTHER = "other"  # Skin of no named region, and whatever lies off the skin.
# Left and right teach the same, since training mirrors the photos.
_AREA_OF = [OTHER, *(region.removeprefix("left_").removeprefix("right_") for region in REGIONS[1:])]
AREAS = (*dict.fromkeys(_AREA_OF[1:]), OTHER)
UNITS: dict[Feature, str] = {"pores": "pores", "acne": "lesions", "spots": "lesions", "wrinkles": "mm"}


@dataclass(frozen=True)
class Content:
    """One photo's skin tone, and how much of each feature lies in each area, in `UNITS`."""

    tone: str
    amounts: dict[Feature, Counter[str]]


def labelled_content(samples: Sequence[Sample], options: Options, run: Run) -> list[Content]:
    return [
        content for _, content in run.each("Reading labels", partial(_labelled, options=options), samples)
    ]


def _labelled(sample: Sample, options: Options) -> Content:
    subject = open_face(sample.path, options)
    return content_of(sample, subject, labelled_marks(sample, subject.photo.size))


def content_of(sample: Sample, subject: AlignedFace, marks: Mapping[Feature, Marks]) -> Content:
    view = subject.view(MAP_MM)
    regions = np.pad(subject.regions(view) * view.skin, 1)
    amounts: dict[Feature, Counter[str]] = {}
    for feature, own in marks.items():
        if feature == "wrinkles":
            points, each = np.argwhere(skeleton(own.mask))[:, ::-1], subject.mm_per_px
        else:
            points, each = (own.lesions if feature in LESIONS else blob_circles(own.mask))[:, :2], 1
        on_view = transform(cv2.invertAffineTransform(view.to_photo), points).round().astype(int)
        x, y = (on_view.clip(-1, view.size) + 1).T
        amounts[feature] = Counter()
        for label, count in zip(*np.unique(regions[y, x], return_counts=True), strict=True):
            amounts[feature][_AREA_OF[label]] += count.item() * each
    return Content(tone_of(sample, typology_angle(subject)), amounts)


def balance(contents: Sequence[Content]) -> list[dict[str, Any]]:
    """For each feature, a row for each area and each skin tone, empty ones too."""
    present = {content.tone for content in contents}
    tones = sorted(present | ({*TONES} if present <= {*TONES} else set()), key=tone_order)
    rows = []
    for feature in FEATURES:
        own = [content for content in contents if feature in content.amounts]
        total = sum(content.amounts[feature].total() for content in own)
        groups = {("region", area): [content.amounts[feature][area] for content in own] for area in AREAS}
        groups |= {("skin tone", t): [c.amounts[feature].total() for c in own if c.tone == t] for t in tones}
        for (by, group), amounts in groups.items() if own else ():
            rows.append(
                {"feature": feature, "by": by, "group": group, "photos": len(amounts)}
                | {"marked": sum(amount > 0 for amount in amounts), "amount": round(sum(amounts))}
                | {"unit": UNITS[feature], "share": sum(amounts) / total if total else np.nan}
            )
    return rows

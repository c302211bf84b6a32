"""How labels are spread over regions and skin tones, and which photos would fill the gaps."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.face.aligned import MAP_MM
from cutis.face.regions import REGIONS
from cutis.face.window import transform
from cutis.features.kinds import Feature, kind_of
from cutis.features.skeleton import skeleton
from cutis.training.labels.classes import in_order
from cutis.training.labels.dataset import Sample
from cutis.training.labels.place import blob_circles
from cutis.training.photos import (
    TONES,
    Run,
    detector_for,
    found_marks,
    labelled_marks,
    resolvable_features,
    tone_of,
    tone_order,
    typology_angle,
)

OTHER = "other"  # Skin of no named region, and whatever lies off the skin.
# Left and right are pooled, because training mirrors the photos.
_AREA_OF = [OTHER, *(region.removeprefix("left_").removeprefix("right_") for region in REGIONS[1:])]
AREAS = (*dict.fromkeys(_AREA_OF[1:]), OTHER)


@dataclass(frozen=True)
class Content:
    """One photo's skin tone, and how much of each feature lies in each area: a count, or mm of lines."""

    tone: str
    amounts: dict[Feature, Counter[str]]


def contents(
    samples: Sequence[Sample], options: Options, run: Run, predict: Sequence[Feature] = ()
) -> list[tuple[Sample, Content]]:
    """What each photo's labels hold or, if `predict` names features, what the detector finds of them."""
    if predict:
        detector_for(options, predict)
    stage = "Looking" if predict else "Reading labels"
    return run.each(stage, partial(_content, options=options, predict=predict), samples)


def _content(sample: Sample, options: Options, predict: Sequence[Feature]) -> Content:
    face = open_face(sample.path, options)
    if predict:
        marks = found_marks(detector_for(options), face, resolvable_features(face, predict))
    else:
        marks = labelled_marks(sample, face.photo.size)
    view = face.view(MAP_MM)
    regions = np.pad(face.regions(view) * view.skin, 1)
    amounts: dict[Feature, Counter[str]] = {}
    for feature, own in marks.items():
        shape = kind_of(feature).shape
        if shape == "lines":
            points, each = np.argwhere(skeleton(own.mask))[:, ::-1], face.mm_per_px
        else:
            points, each = (own.lesions if shape == "lesions" else blob_circles(own.mask))[:, :2], 1
        on_view = transform(cv2.invertAffineTransform(view.to_photo), points).round().astype(int)
        x, y = (on_view.clip(-1, view.size) + 1).T
        amounts[feature] = Counter()
        for label, count in zip(*np.unique(regions[y, x], return_counts=True), strict=True):
            amounts[feature][_AREA_OF[label]] += count.item() * each
    return Content(tone_of(sample, typology_angle(face)), amounts)


def balance(photos: Sequence[Content]) -> list[dict[str, Any]]:
    """For each feature, a row for each area and each skin tone, empty ones too."""
    present = {content.tone for content in photos}
    tones = sorted(present | ({*TONES} if present <= {*TONES} else set()), key=tone_order)
    rows = []
    for feature in in_order(feature for content in photos for feature in content.amounts):
        unit = {"lines": "mm", "lesions": "lesions"}.get(kind_of(feature).shape, feature)
        own = [content for content in photos if feature in content.amounts]
        total = sum(content.amounts[feature].total() for content in own)
        groups = {("region", area): [content.amounts[feature][area] for content in own] for area in AREAS}
        groups |= {("skin tone", t): [c.amounts[feature].total() for c in own if c.tone == t] for t in tones}
        for (by, group), amounts in groups.items():
            rows.append(
                {"feature": feature, "by": by, "group": group, "photos": len(amounts)}
                | {"marked": sum(amount > 0 for amount in amounts), "amount": round(sum(amounts))}
                | {"unit": unit, "share": sum(amounts) / total if total else np.nan}
            )
    return rows


# A region counts as one full example once it has this many marks, or mm of lines. Fewer may be false.
ONE_EXAMPLE = {"dots": 50, "lesions": 3, "lines": 30}
REASONS_SHOWN = 3


@dataclass(frozen=True)
class Pick:
    sample: Sample
    reason: str


def pick_next(labelled: Sequence[Content], pool: Sequence[tuple[Sample, Content]], count: int) -> list[Pick]:
    """The photos of `pool` that add most where examples are fewest, best first.

    An example is worth 1 / (1 + those already there), so each pick makes similar photos less useful.
    """
    if not pool:
        return []
    held: dict[tuple[Feature, str], float] = defaultdict(float)
    for content in labelled:
        for key, share in _examples(content).items():
            held[key] += share
    offers = [_examples(content) for _, content in pool]
    keys = sorted({key for offer in offers for key in offer})
    shares = np.array([[offer.get(key, 0) for key in keys] for offer in offers], float)
    have = np.array([held[key] for key in keys])
    free = np.ones(len(pool), bool)
    picks = []
    for _ in range(min(count, len(pool))):
        best = int(np.where(free, shares @ (1 / (1 + have)), -1).argmax())
        gains = shares[best] / (1 + have)
        top = [keys[index] for index in np.argsort(-gains, kind="stable")[:REASONS_SHOWN] if gains[index]]
        reason = ", ".join(f"{feature} on {place.replace('_', ' ')}" for feature, place in top)
        picks.append(Pick(pool[best][0], reason or "nothing found"))
        have += shares[best]
        free[best] = False
    return picks


def _examples(content: Content) -> dict[tuple[Feature, str], float]:
    """The photo's weight as an example, from 0 to 1, for each feature in each area and skin tone."""
    shares = {}
    for feature, amounts in content.amounts.items():
        places = {area: amount for area, amount in amounts.items() if area != OTHER}
        for place, amount in (places | {f"{content.tone} skin": amounts.total()}).items():
            shares[feature, place] = min(1, amount / ONE_EXAMPLE[kind_of(feature).shape])
    return shares

"""Which photos to label next: those that would fill the regions and skin tones with fewest labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.features.kinds import Feature
from cutis.training.labelling.balance import OTHER, Content, content_of
from cutis.training.labels.dataset import Sample
from cutis.training.run import Run
from cutis.training.survey import detector_for, found_marks, resolved

# With this much in a region, a photo is one whole example of it. A lone mark may well be a false one.
ONE_EXAMPLE: dict[Feature, float] = {"pores": 50, "acne": 3, "spots": 3, "wrinkles": 30}
REASONS_SHOWN = 3


@dataclass(frozen=True)
class Pick:
    sample: Sample
    reason: str


def predicted_content(
    samples: Sequence[Sample], features: Sequence[Feature], options: Options, run: Run
) -> list[tuple[Sample, Content]]:
    detector_for(options, features)
    predict = partial(_predicted, features=features, options=options)
    return run.each("Looking", predict, samples)


def pick_next(labelled: Sequence[Content], pool: Sequence[tuple[Sample, Content]], count: int) -> list[Pick]:
    """The photos of `pool` that add most where examples are fewest, best first.

    An example is worth 1 / (1 + those already there), so each pick lowers the worth of photos like it.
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


def _predicted(sample: Sample, features: Sequence[Feature], options: Options) -> Content:
    subject = open_face(sample.path, options)
    return content_of(
        sample, subject, found_marks(detector_for(options), subject, resolved(subject, features))
    )


def _examples(content: Content) -> dict[tuple[Feature, str], float]:
    """How much of an example the photo is, from 0 to 1, for each feature in each area and skin tone."""
    shares = {}
    for feature, amounts in content.amounts.items():
        places = {area: amount for area, amount in amounts.items() if area != OTHER}
        for place, amount in (places | {f"{content.tone} skin": amounts.total()}).items():
            shares[feature, place] = min(1, amount / ONE_EXAMPLE[feature])
    return shares

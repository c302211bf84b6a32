"""The scores of one feature, on one photo or pooled over many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cutis.arrays import Array, Mask
from cutis.features.kinds import Feature, kind_of
from cutis.features.skeleton import skeleton
from cutis.training.labels.place import Marks, blob_circles
from cutis.training.metrics import Matches, Overlap, count_agreement, match_lesions, match_lines, overlap

HEADLINES = {"dots": "Dice", "lesions": "lesion F1", "lines": "centre-line F1"}  # For each shape of feature
RESAMPLES = 500
MIN_SUBJECTS_FOR_INTERVAL = 5


@dataclass(frozen=True)
class Scores:
    feature: Feature
    pixels: Overlap
    matches: Matches  # Of lesions or of centre lines; empty for dots.
    # Each photo's detected and labelled amount: a count, or a line length relative to its longer side.
    counts: tuple[tuple[float, float], ...]

    @property
    def shape(self) -> str:
        return kind_of(self.feature).shape

    @property
    def headline(self) -> float:
        """The main score, by which thresholds are chosen: Dice for dots, and otherwise F1."""
        return self.pixels.dice if self.shape == "dots" else self.matches.f1

    @property
    def errors(self) -> int:
        return (self.pixels if self.shape == "dots" else self.matches).errors

    def figures(self) -> dict[str, float]:
        """All scores by name. A score is NaN where it does not apply or has nothing to count."""
        agreement = count_agreement([c[0] for c in self.counts], [c[1] for c in self.counts])
        return {
            "photos": len(self.counts),
            "f1": self.matches.f1,
            "precision": self.matches.precision,
            "recall": self.matches.recall,
            "dice": self.pixels.dice,
            "iou": self.pixels.iou,
            "pixel_precision": self.pixels.precision,
            "pixel_recall": self.pixels.recall,
            "accuracy": self.pixels.accuracy,
            "count_spearman": agreement.spearman,
            "count_error": agreement.mean_absolute_error,
            "count_bias": agreement.bias,
        }


def score_photo(feature: Feature, found: Marks, labelled: Marks) -> Scores:
    """Scores the whole photo, or the regions that were labelled. A label off the skin mask is a miss."""
    regions = [marks.within for marks in (found, labelled) if marks.within is not None]
    within = np.logical_and.reduce(regions) if regions else None
    masks = [marks.mask if within is None else marks.mask & within for marks in (found, labelled)]
    shape = kind_of(feature).shape
    if shape == "lesions":
        matches = match_lesions(
            lesions_within(found.lesions, within), lesions_within(labelled.lesions, within)
        )
        counts: tuple[float, float] = matches.found, matches.labelled
    elif shape == "lines":
        matches, longer_px = match_lines(*map(skeleton, masks)), max(found.mask.shape)
        counts = matches.found / longer_px, matches.labelled / longer_px
    else:
        matches, counts = Matches(), (len(blob_circles(masks[0])), len(blob_circles(masks[1])))
    return Scores(feature, overlap(found.mask, labelled.mask, within), matches, (counts,))


def lesions_within(lesions: Array, within: Mask | None) -> Array:
    if within is None:
        return lesions
    x, y = lesions[:, :2].round().astype(int).clip(0, np.array(within.shape[::-1]) - 1).T
    return lesions[within[y, x]]


def pool(scores: Iterable[Scores]) -> Scores:
    """Adds up the counts behind the scores of one or more photos."""
    parts = list(scores)
    return Scores(
        parts[0].feature,
        sum((part.pixels for part in parts), Overlap()),
        sum((part.matches for part in parts), Matches()),
        tuple(count for part in parts for count in part.counts),
    )


def headline_interval(by_subject: Sequence[Scores]) -> tuple[float, float]:
    """The 95% bootstrap interval of the pooled main score, over subjects. NaN if there are too few."""
    if len(by_subject) < MIN_SUBJECTS_FOR_INTERVAL:
        return np.nan, np.nan
    rows = np.array([(*vars(s.pixels).values(), *vars(s.matches).values()) for s in by_subject])
    draws = np.random.default_rng(0).multinomial(len(rows), np.full(len(rows), 1 / len(rows)), RESAMPLES)
    feature = by_subject[0].feature
    values = [Scores(feature, Overlap(*t[:4]), Matches(*t[4:]), ()).headline for t in (draws @ rows).tolist()]
    if np.isnan(values).all():
        return np.nan, np.nan
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)

"""Comparing two photos of one person. A difference is called real only if it exceeds a study's noise."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import DECIMALS, SCHEMA, Analysis
from cutis.errors import PhotoError
from cutis.features.kinds import FEATURES
from cutis.measures.catalogue import find_measure
from cutis.measures.measure import Need
from cutis.photo.load import Source
from cutis.study.noise import Noise
from cutis.study.photos.compare import LEAST_SHARED, Anchor, capture_differences
from cutis.study.photos.record import Record, photo_facts
from cutis.version import __version__

# `confounded` exceeds the noise, but the photos differ in a way that would move this measure by itself.
Verdict = Literal["real", "within_noise", "confounded"]
MOVED_BY: dict[str, Collection[Need]] = {
    "light": ("colour", "tone", "texture", "wrinkles"),
    "expression": ("tone", "texture", "wrinkles"),
}
OTHER_MODELS = (
    "other_models",
    "the study's noise is that of another detector, so pores, acne, spots and wrinkles get no verdict: "
    "run the study again",
)


@dataclass(frozen=True)
class Shot:
    """One photo, measured."""

    analysis: Analysis
    record: Record = field(repr=False)


@dataclass(frozen=True)
class Difference:
    side: str  # Empty, unless the noise is that of half faces.
    region: str
    measure: str
    before: float  # Both are of the skin that the photos share, at the first one's scale.
    after: float
    change: float
    noise: float | None
    verdict: Verdict | None  # None without a noise to judge by.


@dataclass(frozen=True)
class PairComparison:
    """Two photos of one person, compared on the skin that both show.

    Attributes:
        before: The analysis of the earlier photo.
        after: That of the later one.
        shared: The share of the first photo's skin that both show.
        cautions: A code and a reason for each difference in how the photos were taken.
        judged: Whether a study's noise was given.
        differences: For each `region` and `measure`, its `before`, `after`, `change`, `noise` and `verdict`.
    """

    before: Analysis
    after: Analysis
    shared: float
    cautions: tuple[tuple[str, str], ...]
    judged: bool
    differences: tuple[Difference, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "version": __version__,
            "status": "ok",
            "before": self.before.photo,
            "after": self.after.photo,
            "models": self.before.models | self.after.models,
            "shared": round(self.shared, DECIMALS),
            "cautions": [{"code": code, "reason": reason} for code, reason in self.cautions],
            "differences": [
                {key: round(value, DECIMALS) if isinstance(value, float) else value for key, value in each}
                for each in (asdict(difference).items() for difference in self.differences)
            ],
        }


def measure_shot(source: Source, options: Options, name: str | None = None) -> Shot:
    """Measures one photo for `compare_shots`.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        options: How to measure it. Use the same for both photos.
        name: What the results call the photo.

    Returns:
        The photo's `analysis`, with what a comparison needs.

    Raises:
        PhotoError: The photo cannot be measured.

    Example:
        >>> before = cutis.measure_shot("day0.jpg", cutis.Options())
    """
    face = open_face(source, options)
    analysis = measure_face(face, options, name)
    return Shot(analysis, Record(json.loads(photo_facts(face, analysis, options)), analysis.tally))


def compare_shots(before: Shot, after: Shot, noise: Noise | None = None) -> PairComparison:
    """Compares two photos of one person on the skin that both show.

    Args:
        before: The earlier photo, from `measure_shot`.
        after: The later photo.
        noise: A study's noise, from `read_noise`. Without it, no difference gets a verdict.

    Returns:
        The `differences` for each region and measure, and `cautions` about how the photos were taken.

    Raises:
        PhotoError: The photos show too little of the same skin.

    Example:
        >>> shots = [cutis.measure_shot(photo, cutis.Options()) for photo in ("day0.jpg", "day28.jpg")]
        >>> differences = cutis.compare_shots(*shots).differences
    """
    shared = Anchor(before.record, "").compare(after.record).shared
    if shared < LEAST_SHARED:
        raise PhotoError(
            "little_shared_skin",
            f"the second photo shows {shared:.0%} of the first one's skin, and {LEAST_SHARED:.0%} is needed: "
            "take both from the same side",
        )
    cautions = tuple(capture_differences(before.record.facts, after.record.facts))
    moved = {need for code, _ in cautions for need in MOVED_BY.get(code, ())}
    unjudged: Collection[Need] = ()
    if noise and (detector := before.analysis.models.get("detector")) and not noise.suits(detector):
        cautions, unjudged = (*cautions, OTHER_MODELS), FEATURES
    by_halves = noise is not None and noise.half_faces and before.analysis.landmarks is not None
    found = []
    for side in ("left", "right") if by_halves else ("",):
        anchor = Anchor(before.record, side)
        whole = anchor.compare(before.record).values
        for (region, measure), (now, shift) in anchor.compare(after.record).values.items():
            then = whole[region, measure][0] + shift
            needs = set(find_measure(measure).needs)
            limit = None if noise is None or needs & set(unjudged) else noise.limits.get((region, measure))
            verdict = _judge(now - then, limit, confounded=bool(moved & needs))
            found.append(Difference(side, region, measure, then, now, now - then, limit, verdict))
    return PairComparison(before.analysis, after.analysis, shared, cautions, noise is not None, tuple(found))


def _judge(change: float, limit: float | None, confounded: bool) -> Verdict | None:
    if limit is None:
        return None
    return "within_noise" if abs(change) <= limit else "confounded" if confounded else "real"

"""Comparing two photos of one person. A difference is called real only if it exceeds a study's noise."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from cutis.analysis.options import Options
from cutis.analysis.own_regions import regions_for, with_regions
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import DECIMALS, SCHEMA, Analysis
from cutis.errors import PhotoError
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import FEATURES
from cutis.measures.catalogue import find_measure
from cutis.measures.lesions import is_tracked
from cutis.photo.load import Source
from cutis.study.noise import FRAMINGS, Noise
from cutis.study.photos.compare import Anchor
from cutis.study.photos.record import Pair, photo_record
from cutis.version import __version__
from cutis.visits.carry import CarriedFace
from cutis.visits.lesions import STATUSES, LesionChange
from cutis.visits.mismatch import MISMATCHES, plain_mismatches
from cutis.visits.pair import Baseline, measure_pair
from cutis.visits.pattern import skin_pattern
from cutis.visits.registration import register

# `confounded` exceeds the noise, but the photos differ in a way that would move this measure by itself.
Verdict = Literal["real", "within_noise", "confounded"]
# A change that rests on one lesion, or on a few cells by the hair, is about one standard error of its own.
LEAST_ERRORS = 4.0
OTHER_MODELS = (
    "other_models",
    "the study's noise is that of another detector, so pores, acne, spots and wrinkles get no verdict: "
    "run the study again",
)


@dataclass(frozen=True)
class Shot:
    """One photo with its face found. Its own `analysis` is made when it is first read."""

    face: AlignedFace = field(repr=False)
    options: Options
    name: str | None
    source: Source = field(repr=False)

    @cached_property
    def drawn_face(self) -> AlignedFace:
        """The face with the user's regions. A later photo gets its baseline's instead."""
        regions = regions_for(self.options.regions, [self.source], self.options.mirrored)
        return with_regions(self.face, *regions)

    @cached_property
    def analysis(self) -> Analysis:
        return measure_face(self.drawn_face, self.options, self.name)


@dataclass(frozen=True)
class Difference:
    side: str  # Empty, unless the noise is that of half faces.
    region: str
    measure: str
    before: float  # Both are of the skin that the photos share, at the first one's scale.
    after: float
    change: float
    noise: float | None  # The change beyond which it is real.
    verdict: Verdict | None  # None without a noise to judge by.


@dataclass(frozen=True)
class PairComparison:
    """Two photos of one person, compared on the skin that both show.

    Attributes:
        before: The analysis of the earlier photo, after its capture was matched to the later one's.
        after: That of the later one.
        shared: The share of the first photo's skin that both show.
        cautions: A code and a reason for each difference in capture that could not be corrected.
        judged: Whether a study's noise was given, and suits these photos.
        differences: For each `region` and `measure`, its `before`, `after`, `change`, `noise` and `verdict`.
        lesions: Each lesion on the shared skin, as new, persistent or resolved.
        corrections: What was done to the photos to match their capture.
        study: The name of the study whose noise was given.
        faces: The two faces as they were measured.
    """

    before: Analysis
    after: Analysis
    shared: float
    cautions: tuple[tuple[str, str], ...]
    judged: bool
    differences: tuple[Difference, ...] = field(repr=False)
    lesions: tuple[LesionChange, ...] = field(repr=False)
    corrections: tuple[str, ...]
    study: str | None
    faces: tuple[AlignedFace, CarriedFace] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "version": __version__,
            "status": "ok",
            "before": self.before.photo,
            "after": self.after.photo,
            "models": self.before.models | self.after.models,
            "study": self.study,
            "shared": round(self.shared, DECIMALS),
            "corrections": list(self.corrections),
            "cautions": [{"code": code, "reason": reason} for code, reason in self.cautions],
            "differences": [
                {key: round(value, DECIMALS) if isinstance(value, float) else value for key, value in each}
                for each in (asdict(difference).items() for difference in self.differences)
            ],
            "lesions": {
                status: [asdict(each) for each in self.lesions if each.status == status]
                for status in STATUSES
            },
        }


def measure_shot(source: Source, options: Options, name: str | None = None) -> Shot:
    """Finds the face in one photo, for `compare_shots`.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        options: How to measure it. Use the same for both photos.
        name: What the results call the photo.

    Returns:
        What a comparison needs, and the photo's own `analysis`.

    Raises:
        PhotoError: The photo cannot be measured.

    Example:
        >>> before = cutis.measure_shot("day0.jpg", cutis.Options())
    """
    return Shot(open_face(source, replace(options, regions=None)), options, name, source)


def compare_shots(before: Shot, after: Shot, noise: Noise | None = None) -> PairComparison:
    """Compares two photos of one person on the skin that both show.

    The photos are first brought to the same sharpness, compression, exposure and white balance.

    Args:
        before: The earlier photo, from `measure_shot`.
        after: The later photo.
        noise: A study's noise, from `read_noise`. Without it, no difference gets a verdict.

    Returns:
        The `differences` for each region and measure, the `lesions`, and `cautions` about the capture.

    Raises:
        PhotoError: The photos show different people, or too little of the same skin.

    Example:
        >>> shots = [cutis.measure_shot(photo, cutis.Options()) for photo in ("day0.jpg", "day28.jpg")]
        >>> differences = cutis.compare_shots(*shots).differences
    """
    registration = register(skin_pattern(after.face), skin_pattern(before.face))
    baseline = Baseline(before.drawn_face, before.options, lambda: before.analysis.lesions)
    matched = measure_pair(baseline, after.face, after.options, registration)
    then, now = (
        replace(matched.before or before.analysis, photo=before.name),
        replace(matched.after, photo=after.name),
    )
    pair = Pair(photo_record(then, before.options), photo_record(now, after.options))
    overlap = Anchor([pair.before], "").overlap(pair)
    if not overlap.is_enough:
        raise PhotoError("little_shared_skin", f"{overlap.reason}: take both from the same side")

    mismatches = plain_mismatches(matched.mismatches)
    cautions = [*_simulated(before, after)]
    cautions += [(MISMATCHES[name].code, MISMATCHES[name].reason(size)) for name, size in mismatches.items()]
    usable, unsuited = _suited(noise, then)
    differences = [*_differences(pair, by_halves=bool(usable and usable.half_faces))]
    return PairComparison(
        before=then,
        after=now,
        shared=overlap.share,
        cautions=(*dict.fromkeys(cautions), *unsuited),
        judged=usable is not None,
        differences=tuple(_judged(pair, differences, usable, mismatches) if usable else differences),
        lesions=matched.followed.lesions,
        corrections=tuple(matched.capture.corrections),
        study=None if noise is None else noise.study,
        faces=(matched.capture.baseline, matched.capture.later),
    )


def _simulated(before: Shot, after: Shot) -> Iterator[tuple[str, str]]:
    for which, shot in (("first", before), ("second", after)):
        if shot.face.photo.simulated:
            yield "simulated", f"the {which} picture is a simulation made by cutis, not a photograph"


def _suited(noise: Noise | None, baseline: Analysis) -> tuple[Noise | None, list[tuple[str, str]]]:
    """The part of `noise` that can speak for this photo, and a caution if some of it cannot."""
    if noise is None:
        return None, []
    framing = FRAMINGS[baseline.landmarks is not None]
    if noise.framing not in (None, framing):
        return None, [
            ("other_framing", f"the study's noise is that of {noise.framing}, so {framing} get no verdict")
        ]
    detector = baseline.models.get("detector")
    if detector is None or noise.suits(detector):
        return noise, []
    limits = {
        key: each
        for key, each in noise.limits.items()
        if set(FEATURES).isdisjoint(find_measure(key[1]).needs)
    }
    return replace(noise, limits=limits), [OTHER_MODELS]


def _differences(pair: Pair, by_halves: bool) -> Iterator[Difference]:
    for side in ("left", "right") if by_halves and pair.before.has_landmarks else ("",):
        anchor = Anchor([pair.before], side)
        for (region, measure), (then, now) in anchor.compare([pair]).values.items():
            if not is_tracked(measure):  # The lesions themselves are listed.
                yield Difference(side, region, measure, then, now, now - then, None, None)


def _judged(
    pair: Pair, differences: list[Difference], noise: Noise, mismatches: Mapping[str, float]
) -> Iterator[Difference]:
    verdicts = sum((each.region, each.measure) in noise.limits for each in differences)
    errors = {
        side: Anchor([pair.before], side).standard_errors(pair)
        for side in {each.side for each in differences}
    }
    for each in differences:
        key = each.region, each.measure
        if key not in noise.limits:
            yield each
            continue
        measure, level = find_measure(each.measure), max(each.before, each.after, key=abs)
        limit = max(noise.limit(each.region, measure, level, verdicts), LEAST_ERRORS * errors[each.side][key])
        verdict: Verdict = "within_noise"
        if abs(each.change) > limit:
            is_moved = any(MISMATCHES[name].hits(measure, each.region) for name in mismatches)
            verdict = "confounded" if is_moved else "real"
        yield replace(each, noise=limit, verdict=verdict)

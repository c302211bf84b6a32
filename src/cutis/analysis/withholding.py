"""Which faults of a photo spoil which measures, and how to retake it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cutis.analysis.result import Withheld
from cutis.face.aligned import AlignedFace
from cutis.face.quality import Capture, Exposure
from cutis.face.regions import REGIONS, facing
from cutis.face.shape import mean_face
from cutis.measures.catalogue import CATALOGUE, Need


@dataclass(frozen=True)
class Limit:
    title: str
    mm_per_px: float
    blur_mm: float
    blocking_mm: float


# Sharp photos read a blur of about one pixel, and 0.2 mm at best. On a face of 0.3 mm/px, blocking reads
# under 1 at JPEG quality 75, 2 at quality 35 and 4 at quality 15.
LIMITS: dict[Need, Limit] = {
    "pores": Limit("pores", 0.2, 0.36, 1.0),
    "texture": Limit("texture", 0.55, 0.7, 2.0),
    "wrinkles": Limit("wrinkles", 0.7, 0.85, 4.0),
    "acne": Limit("acne", 0.8, 1.0, 4.0),
    "spots": Limit("spots", 0.8, 1.0, 4.0),
    "tone": Limit("evenness of tone", 1.0, 1.2, 4.0),
}
MIN_JPEG_QUALITY = 15  # Below it, colour breaks into bands however small the blocks are.
DETAIL = tuple(LIMITS)
MAX_CLIPPED = 0.25
MAX_CRUSHED = 0.5
MIN_HIGHLIGHT = 0.38  # Dark skin is no fault: the deepest tones in studio light still reach 0.54.
MAX_SIDE_LIGHT_STOPS = 1.3
MIN_FACING = 0.45  # Of what the region shows in a front view.
MIN_REGION_MM2 = 60.0


@dataclass(frozen=True)
class Fault:
    code: str
    reason: str
    spoils: Collection[str] | None = None  # Needs, or names of measures. None is every measure.
    regions: Collection[str] = REGIONS

    @cached_property
    def measures(self) -> set[str]:
        spoils = self.spoils
        return {name for name, each in CATALOGUE.items() if spoils is None or {name, *each.needs} & {*spoils}}

    def hits(self, measure: str, region: str) -> bool:
        return region in self.regions and measure in self.measures


def framing_faults(subject: AlignedFace, area_mm2: Mapping[str, float]) -> Iterator[Fault]:
    if subject.mesh is None:
        reason = "regions need landmarks: show the whole face, from the front or three-quarters"
        yield Fault("no_landmarks", reason, regions=REGIONS[1:])
    else:
        now, square_on = facing(subject.mesh), facing(mean_face())
        away = [region for region in now if now[region] < MIN_FACING * square_on[region]]
        yield Fault("turned_away", "turned away from the camera: take a photo of that side", regions=away)
        hidden = [region for region in REGIONS[1:] if area_mm2.get(region, 0) < MIN_REGION_MM2]
        reason = "too little bare skin in view: clear hair and glasses away, and frame the whole face"
        yield Fault("hidden", reason, regions=hidden)
    if not subject.scale_known:
        yield Fault("no_scale", "the scale is unknown: measure it, and give --mm-per-px", ["scale"])


def light_faults(
    subject: AlignedFace, capture: Capture, exposures: Mapping[str, Exposure]
) -> Iterator[Fault]:
    dark = [region for region, each in exposures.items() if each.crushed > MAX_CRUSHED]
    reason = "the photo is underexposed: add light"
    yield Fault("too_dark", reason, ["colour", *DETAIL], dark)
    if subject.mesh is not None and capture.highlight < MIN_HIGHLIGHT:
        yield Fault("too_dark", reason, ["colour"])
    if capture.greyscale:
        reason = "the photo has no colour: retake it in colour, with no filter"
        yield Fault("greyscale", reason, ["colour", "acne", "spots"])
    if subject.photo.broken_profile and not subject.photo.calibrated:
        yield Fault("unknown_colour", "its colour profile cannot be read: export it as sRGB", ["colour"])
    reason = "the skin is overexposed: lower the exposure, or use softer light"
    burnt = [region for region, each in exposures.items() if each.burnt > MAX_CLIPPED]
    yield Fault("overexposed", reason, DETAIL, burnt)
    clipped = [region for region, each in exposures.items() if each.clipped > MAX_CLIPPED]
    yield Fault("overexposed", reason, ["colour"], clipped)
    if (stops := abs(capture.side_light_stops)) > MAX_SIDE_LIGHT_STOPS:
        reason = f"one side gets {2**stops:.1f} times the light of the other: face the light"
        yield Fault("uneven_light", reason, ["colour"])


def detail_faults(subject: AlignedFace, capture: Capture) -> Iterator[Fault]:
    about = "" if subject.scale_known else "about "
    banded = (subject.photo.jpeg_quality or 100) < MIN_JPEG_QUALITY
    for need, limit in LIMITS.items():
        if subject.mm_per_px > limit.mm_per_px:
            reason = (
                f"{about}{subject.mm_per_px:.3g} mm/px is too coarse for {limit.title}, "
                f"where the limit is {limit.mm_per_px}: move closer, or use more pixels"
            )
            yield Fault("too_coarse", reason, [need, "uv"] if need == "tone" else [need])
        elif capture.blur_mm > limit.blur_mm:
            reason = f"too blurred for {limit.title}: hold still, and focus on the skin"
            yield Fault("blurred", reason, [need])
        elif banded or capture.blocking_mm > limit.blocking_mm:
            reason = f"too heavily compressed for {limit.title}: use the camera's original file"
            yield Fault("compressed", reason, [need])


def apply_faults(
    faults: Sequence[Fault],
    values: Mapping[str, Mapping[str, float]],
    measures: Sequence[str],
    regions: Sequence[str],
) -> tuple[dict[str, dict[str, float]], tuple[Withheld, ...]]:
    """Gives or withholds each of `measures` in each of `regions`, for the first fault that hits it."""
    given: dict[str, dict[str, float]] = defaultdict(dict, face={})
    groups: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for region in regions:
        lost, here = defaultdict(list), [each for each in faults if region in each.regions]
        for measure in measures:
            if fault := next((each for each in here if measure in each.measures), None):
                lost[fault.code, fault.reason].append(measure)
            elif measure in values.get(region, {}):
                value = values[region][measure]
                given[region][measure] = round(value) if measure.endswith("_count") else value
            else:
                lost["none_found", "none were found here, so there is nothing to average"].append(measure)
        for (code, reason), names in lost.items():
            groups[code, reason, tuple(names)].append(region)
    withheld = (
        Withheld(names, tuple(where), code, reason) for (code, reason, names), where in groups.items()
    )
    return dict(given), tuple(withheld)

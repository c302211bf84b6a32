"""Judges a photo: which faults it has, which measures they spoil, and how to retake it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutis.analysis.options import Options
from cutis.face.aligned import AlignedFace
from cutis.face.complexion import SWAPPED_ADVICE, TINTED_SKIN_HUES, is_skin_colour, looks_swapped
from cutis.face.quality import MIN_HIGHLIGHT, Capture, Exposure, assess_capture, assess_exposure
from cutis.face.regions import REGIONS, facing, in_drawn, region_of
from cutis.face.shape import mean_face
from cutis.features.kinds import FEATURES, CaptureLimit, Feature, kind_of
from cutis.measures.acne import shows_half_a_face
from cutis.measures.cells import SkinMap
from cutis.measures.measure import Need
from cutis.measures.tally import Tally, region_sums
from cutis.measures.withholding import Fault
from cutis.threads import start

SURFACE_LIMITS = {"texture": CaptureLimit(0.55, 0.7, 2.0), "tone": CaptureLimit(1.0, 1.2, 4.0)}
MIN_JPEG_QUALITY = 15  # Below it, colour breaks into bands however small the blocks are.
MAX_CLIPPED = 0.25
# Red clips first, and skin with clipped red passes for a white highlight. Within these limits, a third of a
# stop moved no shine score by over 5 points on eval/ages. The face's gloss rests on its brightest 60% or so.
MAX_CLIPPED_FOR_GLOSS = dict.fromkeys(REGIONS, 0.05) | {"face": 0.03}
MAX_CRUSHED = 0.5
MAX_SIDE_LIGHT_STOPS = 1.3
MIN_FACING = 0.45  # Of what the region shows in a front view.
MIN_REGION_MM2 = 60.0
MIN_DRAWN_MM2 = 4.0  # A user may outline a single mark.
MOST_SPOILT_SHARE = 0.25  # Of the skin of a user's region


def capture_limits(features: Iterable[Feature] = FEATURES) -> dict[Need, CaptureLimit]:
    """The limit of every need that rests on detail, the most demanding first."""
    limits = {feature: kind_of(feature).limit for feature in features} | SURFACE_LIMITS
    return dict(sorted(limits.items(), key=lambda each: each[1].mm_per_px))


def need_title(need: Need) -> str:
    return "evenness of tone" if need == "tone" else need.replace("_", " ")


def judge_photo(face: AlignedFace, skin: SkinMap, options: Options) -> tuple[Capture, list[Fault]]:
    """The faults come in order of precedence: a measure is withheld for the first one that spoils it."""
    assessing = start(lambda: assess_capture(face, skin.view, skin.lab))
    totals = region_sums(Tally(skin.cells.keys, skin.area_sums))
    areas = {key: each["pixels"] * skin.view.mm_per_px**2 for key, each in totals.items()}  # As they are seen
    faults, exposures = [*framing_faults(face, areas)], assess_exposure(face.photo, skin.view, skin.labels)
    capture = assessing()
    faults += light_faults(face, capture, exposures, options.features)
    faults += detail_faults(face, capture, options.features)
    if options.closeup or not shows_half_a_face(face, skin):
        reason = "the grade needs most of one side of the face: frame it from forehead to chin, uncovered"
        faults.append(Fault("part_face", reason, ["acne_grade"]))
        faults.append(Fault("part_face", reason.replace("the grade", "an age"), ["apparent_age"]))
    if options.uv is None:
        faults.append(Fault("no_uv", "this needs a UV photo: give one with --uv", ["uv"]))
    return capture, faults


def framing_faults(face: AlignedFace, area_mm2: Mapping[str, float]) -> Iterator[Fault]:
    if face.mesh is None:
        reason = "regions need landmarks: show the whole face, from the front or three-quarters"
        if not face.has_regions:
            yield Fault("no_landmarks", reason, regions=REGIONS[1:])
        yield Fault("no_landmarks", reason.replace("regions need", "this needs"), ["landmarks"])
    else:
        now, square_on = facing(face.mesh), facing(mean_face())
        away = [region for region in now if now[region] < MIN_FACING * square_on[region]]
        yield Fault("turned_away", "turned away from the camera: take a photo of that side", regions=away)
        under_cover = face.covered_mm2()
        covered = [region for region in REGIONS[1:] if under_cover[region] > area_mm2[region]]
        yield Fault("hidden", "something covers most of it: uncover the skin", regions=covered)
    if face.has_regions:
        hidden = [region for region in REGIONS[1:] if area_mm2[region] < MIN_REGION_MM2]
        reason = "too little bare skin in view: clear hair and glasses away, and frame the whole face"
        yield Fault("hidden", reason, regions=hidden)
    if not face.scale_known:
        yield Fault("no_scale", "the scale is unknown: measure it, and give --mm-per-px", ["scale"])


def with_drawn_regions(faults: Iterable[Fault], tally: Tally) -> Iterator[Fault]:
    """`faults`, each extended to those of the user's regions that lie largely in the regions it spoils."""
    areas = {
        name: np.bincount(region_of(tally.keys), tally.area_mm2 * in_drawn(tally.keys, index), len(REGIONS))
        for index, name in enumerate(tally.drawn)
    }
    reason = "this photo shows almost no bare skin inside the outline: uncover it, or draw it elsewhere"
    yield Fault("hidden", reason, regions=[name for name, mm2 in areas.items() if mm2.sum() < MIN_DRAWN_MM2])
    for fault in faults:
        spoilt = [region in fault.regions for region in REGIONS]
        hit = [name for name, mm2 in areas.items() if mm2[spoilt].sum() > MOST_SPOILT_SHARE * mm2.sum()]
        yield replace(fault, regions=[*fault.regions, *hit])


def light_faults(
    face: AlignedFace, capture: Capture, exposures: Mapping[str, Exposure], features: Sequence[Feature]
) -> Iterator[Fault]:
    detail = list(capture_limits(features))
    dark = [region for region, each in exposures.items() if each.crushed > MAX_CRUSHED]
    reason = "the photo is underexposed: add light"
    yield Fault("too_dark", reason, ["colour", *detail], dark)
    if face.mesh is not None and capture.highlight < MIN_HIGHLIGHT:
        yield Fault("too_dark", reason, ["colour"])
    reason = "the skin is overexposed: lower the exposure, or use softer light"
    burnt = [region for region, each in exposures.items() if each.burnt > MAX_CLIPPED]
    yield Fault("overexposed", reason, detail, burnt)
    clipped = [region for region, each in exposures.items() if each.clipped > MAX_CLIPPED]
    yield Fault("overexposed", reason, ["colour"], clipped)
    yield from colour_faults(face, capture, features)
    if (stops := abs(capture.side_light_stops)) > MAX_SIDE_LIGHT_STOPS:
        reason = f"one side gets {2**stops:.1f} times the light of the other: face the light"
        yield Fault("uneven_light", reason, ["colour"])
    glaring = [region for region, each in exposures.items() if each.clipped > MAX_CLIPPED_FOR_GLOSS[region]]
    reason = "the brightest skin is overexposed, and would pass for shine: lower the exposure a little"
    yield Fault("overexposed", reason, ["gloss"], glaring)


def colour_faults(face: AlignedFace, capture: Capture, features: Sequence[Feature]) -> Iterator[Fault]:
    all_by_colour = ["colour", "apparent_age", *(each for each in features if kind_of(each).needs_colour)]
    if capture.greyscale:
        yield Fault(
            "greyscale", "the photo has no colour: retake it in colour, with no filter", all_by_colour
        )
    elif not is_skin_colour(face.colour):
        advice = SWAPPED_ADVICE if looks_swapped(face.colour) else "use white light, and no filter"
        # Marks are found by their contrast with the skin around them, which survives a mild tint.
        spoils = ["colour"] if is_skin_colour(face.colour, TINTED_SKIN_HUES) else all_by_colour
        yield Fault("impossible_colour", f"no skin has this colour; {advice}", spoils)
    if face.photo.broken_profile and not face.photo.calibrated:
        yield Fault("unknown_colour", "its colour profile cannot be read: export it as sRGB", ["colour"])


def detail_faults(face: AlignedFace, capture: Capture, features: Sequence[Feature]) -> Iterator[Fault]:
    about = "" if face.scale_known else "about "
    banded = (face.photo.jpeg_quality or 100) < MIN_JPEG_QUALITY
    for need, limit in capture_limits(features).items():
        if face.mm_per_px > limit.mm_per_px:
            reason = (
                f"{about}{face.mm_per_px:.3g} mm/px is too coarse for {need_title(need)}, "
                f"where the limit is {limit.mm_per_px}: move closer, or use more pixels"
            )
            yield Fault("too_coarse", reason, [need, "uv"] if need == "tone" else [need])
        elif capture.blur_mm > limit.blur_mm:
            reason = f"too blurred for {need_title(need)}: hold still, and focus on the skin"
            yield Fault("blurred", reason, [need])
        elif banded or capture.blocking_mm > limit.blocking_mm:
            reason = f"too heavily compressed for {need_title(need)}: use the camera's original file"
            yield Fault("compressed", reason, [need])

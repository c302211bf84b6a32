"""Whether the same skin is found again: `python benchmarks/validity/matching.py [PART...]`.

The parts are series, people, patches and lesions. It needs CUTIS_DATA.
The lesions are rendered onto real photos; all else is real.
"""

import os
import sys
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from planted_visits import choose_places, papule, spot, with_lesions

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.errors import PhotoError
from cutis.face.aligned import MAP_MM
from cutis.face.window import transform
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.visits.carry import carry, shared_skin
from cutis.visits.lesions import STATUSES, follow_lesions
from cutis.visits.pattern import skin_pattern
from cutis.visits.registration import register, register_series

DATA = Path(os.environ["CUTIS_DATA"])
LONDON = DATA / "train/london"
PEOPLE = sorted(path.name for path in (LONDON / "neutral_front").glob("*.jpg"))
SERIES = {"cheek": ("cheek/c*.jpg", False), "a": ("closeups/a*.jpg", True), "b": ("closeups/b*.jpg", True)}
OBLIQUE = ("neutral_left_3quarter", "neutral_right_3quarter")
SPOILT = {
    "blur of 4 px": lambda rgb: jpeg_bytes(cv2.GaussianBlur(rgb, (0, 0), 4), 90),
    "40% of the size": lambda rgb: jpeg_bytes(cv2.resize(rgb, None, fx=0.4, fy=0.4, interpolation=3), 75),
    "JPEG quality 20": lambda rgb: jpeg_bytes(rgb, 20),
    "smoothed skin": lambda rgb: jpeg_bytes(cv2.bilateralFilter(rgb, 9, 40, 4), 90),
}
PATCHES = {"forehead": (151, (80, 40)), "cheek": (280, (50, 50))}  # A landmark, and the size in mm
LESIONS_PLANTED, FOUND_WITHIN_MM = 18, 2.5


@cache
def pattern(path, closeup=False, spoilt=None):
    source = SPOILT[spoilt](load_photo(path).pixels) if spoilt else path
    return skin_pattern(open_face(source, Options(closeup=closeup)))


def outcome(later, earlier):
    try:
        return register(later, earlier).method
    except PhotoError as error:
        return error.code


def show(title, pairs):
    counts = Counter(outcome(*pair) for pair in pairs)
    refused = counts["different_person"] + counts["unmatched"]
    print(f"{title}: {refused} of {counts.total()} refused {dict(counts)}", flush=True)


def series():
    photos = {
        name: [pattern(path, closeup) for path in sorted((DATA / "train").glob(glob))]
        for name, (glob, closeup) in SERIES.items()
    }
    for name, patterns in photos.items():
        found = register_series(patterns, 0)
        matched = [index for index, each in enumerate(found) if index and not isinstance(each, PhotoError)]
        # A photo's way to the first one, directly and through its predecessor, should end at one place.
        gaps_mm = []
        for before, after in [*pairwise(matched)][::3]:
            step = np.array(register(patterns[after], patterns[before]).pairs)
            direct = found[after].warp()(step[:, :2])
            inside = patterns[0].from_map(direct).round().astype(int)
            inside = inside.clip(0, np.subtract(patterns[0].levels.shape[::-1], 1))
            gaps = np.linalg.norm(direct - found[before].warp()(step[:, 2:]), axis=1) * MAP_MM
            gaps_mm += list(gaps[patterns[0].levels[inside[:, 1], inside[:, 0]] > 0])
        median, worst = np.percentile(gaps_mm, (50, 95))
        print(f"Series {name}: {len(matched)} of {len(found) - 1} matched to the first;", end=" ")
        print(f"two routes differ by {median:.2f} mm (95%: {worst:.2f} mm)", flush=True)
    show(
        "Close-ups of different people",
        (
            pair
            for one, other in ("ab", ("cheek", "a"), ("b", "cheek"))
            for pair in zip(photos[one], photos[other], strict=False)
        ),
    )


def people():
    def pairs(views, shift, spoilt=None, every=1):
        return (
            (pattern(LONDON / view / later, False, spoilt), pattern(LONDON / "neutral_front" / earlier))
            for view in views
            for later, earlier in [*zip(PEOPLE, np.roll(PEOPLE, shift), strict=True)][::every]
        )

    show("Same person, smiling", pairs(["smiling_front"], 0))
    show("Same person, three-quarters", pairs(OBLIQUE, 0))
    for spoilt in SPOILT:
        show(f"Same person, smiling, {spoilt}", pairs(["smiling_front"], 0, spoilt, every=5))
    show(
        "Different people, front",
        (pair for shift in (5, 11) for pair in pairs(["neutral_front", "smiling_front"], shift)),
    )
    show("Different people, three-quarters", pairs(OBLIQUE, 5))
    wild = [pattern(path) for path in sorted((DATA / "eval/spots").glob("*.jpg"))[::3]]
    show("Different people, in the wild", pairwise(wild))
    old = [pattern(path) for path in sorted((DATA / "eval/wrinkles").rglob("*.jpg"))]
    show("Different people, old faces", pairwise(old))


def patches():
    """Parts of the smiling photo, enlarged and given as close-ups, against the whole neutral face."""
    for name, (landmark, size_mm) in PATCHES.items():
        crops, faces = [], []
        for person in PEOPLE[4::8]:
            face = open_face(LONDON / "smiling_front" / person, Options())
            size = np.rint(np.divide(size_mm, face.mm_per_px)).astype(int).tolist()
            pixels = cv2.getRectSubPix(face.photo.pixels, size, face.landmarks[landmark].tolist())
            enlarged = cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
            crops.append(skin_pattern(open_face(enlarged, Options(closeup=True))))
            faces.append(pattern(LONDON / "neutral_front" / person))
        show(f"A patch of {name} on its own face", zip(crops, faces, strict=True))
        show(f"A patch of {name} on another face", zip(crops, faces[1:], strict=False))


def carried(later, baseline):
    return carry(later, baseline, register(skin_pattern(later), skin_pattern(baseline)))


def planted_pair(baseline, later, rng):
    """How many planted lesions got each answer, and the statuses of the skin's own marks."""
    on_baseline = carried(later, baseline)
    places = choose_places(shared_skin(on_baseline, baseline), MAP_MM, LESIONS_PLANTED, rng)
    truth = np.resize(STATUSES, len(places))
    kinds = rng.choice([papule, spot], len(places), p=(0.6, 0.4))
    lesions = np.array([{"parts": kind(rng.uniform(1.1, 2.2), rng.uniform(0.12, 0.3))} for kind in kinds])
    before = transform(baseline.to_photo, on_baseline.positions[places[:, 1], places[:, 0]])
    after = transform(on_baseline.to_photo, places)

    def painted(face, at, shown):
        parts = [each["parts"] for each in lesions[shown]]
        return face.showing(load_photo(with_lesions(face.photo.pixels, face.mm_per_px, at[shown], parts)))

    baseline = painted(baseline, before, truth != "new")
    later = carried(painted(later, after, truth != "resolved"), baseline)
    listed = [measure_face(face, Options(measures="acne,spots")).lesions for face in (baseline, later)]
    changes = follow_lesions(baseline, listed[0], later, listed[1]).lesions
    answers, own = Counter(), set(changes)
    for (x, y), status in zip(before, truth, strict=True):
        near = {
            each
            for each in changes
            if np.hypot(each.x - x, each.y - y) * baseline.mm_per_px < FOUND_WITHIN_MM
        }
        own -= near
        answers[
            "missed" if not near else "right" if {each.status for each in near} == {status} else "wrong"
        ] += 1
    return answers, Counter(each.status for each in own)


def lesions():
    rng = np.random.default_rng(0)
    for view, every in (("smiling_front", 3), (OBLIQUE[0], 6)):
        answers, own = Counter(), Counter()
        for person in PEOPLE[13::every]:
            faces = (open_face(LONDON / each / person, Options()) for each in ("neutral_front", view))
            planted, real = planted_pair(*faces, rng)
            answers, own = answers + planted, own + real
        print(f"Planted, {view}: {answers['right'] / answers.total():.1%} right {dict(answers)};", end=" ")
        print(f"the skin's own marks: {dict(own)}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (series, people, patches, lesions)}
    for name in sys.argv[1:] or parts:
        parts[name]()

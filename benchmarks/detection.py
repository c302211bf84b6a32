"""Accuracy of the shipped networks and the classical filters: `python benchmarks/detection.py [PART...]`.

Each labelled set is split by turns in order of name, and the one face with pores down its middle.
`thresholds` sweeps the first half. Every other part uses the second half, or planted features.
"""

import os
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cutis.errors import PhotoError
from cutis.face.aligned import align_face
from cutis.features.choose import load_detector
from cutis.features.kinds import FEATURES
from cutis.features.postprocess import to_detection
from cutis.features.skeleton import skeleton
from cutis.photo.load import load_photo
from cutis.synthetic.camera import Camera, photograph
from cutis.synthetic.light import draw_light
from cutis.synthetic.plant import plain_skin, plant
from cutis.synthetic.scene import Texture, paint
from cutis.training.evaluation.scores import headline_interval, pool, score_photo
from cutis.training.labels.dataset import open_dataset
from cutis.training.labels.place import Marks
from cutis.training.metrics import Overlap, match_lesions, overlap
from cutis.training.photos import labelled_marks, photo_marks, typology_angle
from cutis.training.shipped.sources import CLOSEUP_MM_PER_PX

DATA = Path(os.environ["CUTIS_DATA"])
DETECTORS = {name: load_detector(name) for name in ("network", "classical")}
NETWORK = DETECTORS["network"]
TUNING, REPORTED = 0, 1
SWEEP = np.r_[0.1:0.35:0.025, 0.35:0.81:0.05]
TONES = {"light": (0.9, 0.74, 0.66), "medium": (0.74, 0.54, 0.42), "dark": (0.36, 0.24, 0.18)}
MELANIN = 0.6  # Optical density, which leaves about a quarter of the light.
EYELID_CENTRES_PX, EYELID_AXES_PX = ((384, 465), (640, 465)), (85, 55)
COARSER = {"pores": (0.12, 0.15, 0.2, 0.25), "acne": (0.4, 0.5, 0.6, 0.8), "wrinkles": (0.4, 0.6, 0.8, 1.0)}


def off_the_eyelids(size):
    """The wrinkle labels include the creases of the lids, which are not wrinkles. All faces are aligned."""
    scored = np.ones(size[::-1], np.uint8)
    for centre in EYELID_CENTRES_PX:
        cv2.ellipse(scored, centre, EYELID_AXES_PX, 0, 0, 360, 0, cv2.FILLED)
    return scored > 0


@cache
def labelled_half(feature, half, most=0):
    """For each photo: its face, or None if it was refused, and its labels. `most` thins them evenly."""
    with open_dataset([DATA / "eval" / feature]) as dataset:
        samples = dataset.samples if feature == "pores" else dataset.samples[half::2]
    photos = []
    for sample in samples[:: -(-len(samples) // (most or len(samples)))]:
        photo = load_photo(sample.path)
        labels = labelled_marks(sample, photo.size)
        if feature == "pores":
            is_right = np.arange(photo.size[0]) >= photo.size[0] // 2
            labels[feature] = replace(labels[feature], within=labels[feature].within & (is_right == half))
        if feature == "wrinkles":
            labels[feature] = replace(labels[feature], within=off_the_eyelids(photo.size))
        try:
            photos.append((align_face(photo), labels))
        except PhotoError:
            photos.append((None, labels))
    return photos


def find(detector, feature, view):
    return detector.detect(view, [feature])[feature]


def score(feature, detection, view, labels):
    size = labels[feature].mask.shape[::-1]
    return score_photo(feature, photo_marks(detection, view, size), labels[feature])


def scores_of(detector, feature, camera=None, most=0):
    """A refused photo's labels count as missed, as do those off the skin mask."""
    for face, labels in labelled_half(feature, REPORTED, most):
        if face is None:
            yield score_photo(feature, Marks(np.zeros_like(labels[feature].mask)), labels[feature])
        else:
            view = face.view(detector.mm_per_px(feature))
            view = photograph(view, camera) if camera else view
            yield score(feature, find(detector, feature, view), view, labels)


def thresholds():
    print("The headline figure on the tuning half, at thresholds of", *(f"{t:.3f}" for t in SWEEP))
    for feature in FEATURES:
        for name, detector in DETECTORS.items():
            photos = [each for each in labelled_half(feature, TUNING) if each[0] is not None]
            swept = [sweep(detector, feature, face, labels) for face, labels in photos]
            print(f"{feature:9}{name:10}", *(f"{pool(at).headline:.3f}" for at in zip(*swept, strict=True)))


def sweep(detector, feature, face, labels):
    view = face.view(detector.mm_per_px(feature))
    seen, hard = find(detector, feature, view).score, detector is not NETWORK
    return [score(feature, to_detection(feature, seen, view, t, hard=hard), view, labels) for t in SWEEP]


def labelled():
    print("The reported half, at the shipped thresholds")
    for feature in FEATURES:
        for name, detector in DETECTORS.items():
            scores = list(scores_of(detector, feature))
            figures = pool(scores).figures()
            shown = {
                "pores": ("dice", "iou", "pixel_precision", "pixel_recall", "accuracy"),
                "wrinkles": ("f1", "precision", "recall", "iou", "count_spearman"),
            }.get(feature, ("f1", "precision", "recall", "count_spearman", "count_bias"))
            interval = "{:.2f} to {:.2f}".format(*headline_interval(scores))
            print(f"{feature:9}{name:10}", *(f"{key} {figures[key]:.3f}" for key in shown), f"({interval})")
        refused = sum(face is None for face, _ in labelled_half(feature, REPORTED))
        print(f"{'':9}{len(scores)} photos, {refused} refused")


def amount(feature, detection, view):
    """Lesions, pores, or millimetres of line."""
    if feature == "wrinkles":
        return np.count_nonzero(skeleton(detection.mask)) * view.mm_per_px
    return cv2.connectedComponents(detection.mask.view(np.uint8))[0] - 1


def clear():
    print("False marks on 100 square cm of rendered clear skin (for wrinkles, mm)")
    for name, detector in DETECTORS.items():
        for feature in FEATURES:
            scale = detector.mm_per_px(feature)
            counts = defaultdict(list)
            for tone, colour in TONES.items():
                for seed in range(4):
                    view = plain_skin((round(100 / scale),) * 2, scale, colour, seed)
                    view = photograph(view, Camera(scale, noise=0.008, jpeg_quality=88, seed=seed))
                    counts[tone].append(amount(feature, find(detector, feature, view), view))
            print(f"{feature:9}{name:10}", *(f"{tone} {np.mean(each):.1f}" for tone, each in counts.items()))
    print("Acne marks on each real face of eval/spots that has no acne label (an upper bound)")
    faces = [s for s, labels in labelled_half("spots", REPORTED) if s and not len(labels["acne"].lesions)]
    for name, detector in DETECTORS.items():
        counts = [
            len(find(detector, "acne", face.view(detector.mm_per_px("acne"))).lesions) for face in faces
        ]
        print(f"{name:10} {len(faces)} faces: median {np.median(counts):.0f}, mean {np.mean(counts):.1f}")


def pores():
    print("Pores planted in real close-ups whose own pores were filled in")
    totals, areas = defaultdict(Overlap), defaultdict(float)
    scale = NETWORK.mm_per_px("pores")
    for seed, path in enumerate(sorted(DATA.glob("train/closeups/*.jpg"))[::4]):
        view = align_face(load_photo(path), closeup=True, mm_per_px=CLOSEUP_MM_PER_PX[path.name[0]]).view(
            scale
        )
        filled = cv2.morphologyEx(
            view.rgb, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
        )
        view = replace(view, rgb=cv2.GaussianBlur(filled, (0, 0), 2))
        planted = plant(view, pores_per_mm2=0.6, seed=seed)
        camera, light = Camera(scale, seed=seed), draw_light(np.random.default_rng(seed), view)
        for name, detector in DETECTORS.items():
            found = find(detector, "pores", photograph(planted.view, camera))
            totals[name] += overlap(found.mask, planted.masks["pores"])
            for share in (1.0, 0.8):
                marks = [replace(mark, radius_mm=mark.radius_mm * share**0.5) for mark in planted.marks[-2:]]
                shrunk = photograph(paint(view, marks, light), camera)
                areas[name, share] += np.count_nonzero(find(detector, "pores", shrunk).mask)
    for name, total in totals.items():
        print(
            f"{name:10} Dice {total.dice:.3f} precision {total.precision:.3f} recall {total.recall:.3f};",
            f"pores at 0.80 of their area read {areas[name, 0.8] / areas[name, 1.0]:.2f}",
        )


def planted_recall(feature, face, seed, melanin=0.0):
    """Found and planted: lesions, or pixels of line or pore."""
    scale = NETWORK.mm_per_px(feature)
    view = face.view(scale)
    if feature == "pores":  # The band below the eyes is enough, at a fraction of the time.
        rows = slice(view.size[1] // 2, view.size[1] // 2 + 200)
        view = replace(view, rgb=view.rgb[rows], skin=view.skin[rows], landmarks=None)
    if melanin:
        view = paint(view, [Texture(melanin=melanin)], draw_light(np.random.default_rng(seed), view))
    planted = plant(view, seed=seed, **({"pores_per_mm2": 0.5} if feature == "pores" else {feature: 30}))
    found = find(NETWORK, feature, photograph(planted.view, Camera(scale, seed=seed)))
    if feature in ("acne", "spots"):
        matches = match_lesions(found.lesions, planted.lesions[feature])
        return matches.labelled_found, matches.labelled
    truth = skeleton(planted.masks[feature]) if feature == "wrinkles" else planted.masks[feature]
    return np.count_nonzero(found.mask & truth), np.count_nonzero(truth)


def tones():
    print("Recall of features of equal optical density planted on the faces of eval/spots, by thirds of ITA")
    faces = [face for face, _ in labelled_half("spots", REPORTED) if face]
    angles = np.array([typology_angle(face) for face in faces])
    thirds = np.array_split(np.argsort(angles), 3)
    print("median ITA:", *(f"{np.median(angles[third]):.0f}" for third in thirds))
    for feature in FEATURES:
        # Each third is given the same seeds, and so the same sizes and densities.
        counts = [
            np.sum([planted_recall(feature, faces[i], seed) for seed, i in enumerate(t)], 0) for t in thirds
        ]
        dark, middle, light = (found / planted for found, planted in counts)
        print(f"{feature:9} dark {dark:.3f} middle {middle:.3f} light {light:.3f} ratio {dark / light:.2f}")
        # The thirds differ in exposure and texture too. Here nothing differs but the pigment.
        darkened = [planted_recall(feature, faces[i], seed, MELANIN) for seed, i in enumerate(thirds[-1])]
        print(f"{'':9} the lightest with melanin added: ratio {np.divide(*np.sum(darkened, 0)) / light:.2f}")


def resolution():
    print(
        "The reported half at coarser scales: the headline figure, and the amount found over the original's"
    )
    for feature, scales in COARSER.items():
        original = np.sum(pool(scores_of(NETWORK, feature)).counts, axis=0)[0]
        pooled = {scale: pool(scores_of(NETWORK, feature, Camera(scale, blur_px=0.3))) for scale in scales}
        print(
            f"{feature:9}",
            *(
                f"{mm} mm/px {s.headline:.2f} x{np.sum(s.counts, axis=0)[0] / original:.2f};"
                for mm, s in pooled.items()
            ),
        )


PARTS = {part.__name__: part for part in (labelled, clear, pores, tones, resolution, thresholds)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"unknown part {unknown.pop()}: use {', '.join(PARTS)}")
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
        print(flush=True)

"""The steps that training, labelling and evaluation apply to each photo.

They place its labels, run a detector on it and find its skin tone. `Run` applies them to many photos.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

import numpy as np

from cutis.analysis.features import detect_features
from cutis.analysis.options import Options
from cutis.batch.pool import attempt, run_each
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.view import SkinView
from cutis.features.choose import load_detector
from cutis.features.detection import Detection, Detector
from cutis.features.kinds import Feature, kind_of
from cutis.measures.colour import typology_degrees
from cutis.photo.colour import to_lab
from cutis.training.labels.dataset import Sample
from cutis.training.labels.place import Marks, place
from cutis.training.photocopy import PhotocopyDetector

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Run:
    """How `train` and `evaluate` work through the photos.

    Attributes:
        workers: The number of processes, or None for one on each core. With 1, no process is started.
        on_progress: Called with the name of the stage, the work done and the total.
        refused: Filled with the name of each photo that could not be used, and the reason.
    """

    workers: int | None = 1
    on_progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    refused: dict[str, str] = field(default_factory=dict)

    def each(
        self,
        stage: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        name: Callable[[Item], str] = attrgetter("name"),
    ) -> list[tuple[Item, Result]]:
        """Applies `function` to the items, and returns each usable one with its result, in order."""
        self.on_progress(stage, 0, len(items))
        in_turn = ((item, attempt(function, item)) for item in items)
        results = []
        for done, (item, result) in enumerate(
            in_turn if self.workers == 1 else run_each(function, items, self.workers), 1
        ):
            if isinstance(result, PhotoError):
                self.refused[name(item)] = result.reason
            else:
                results.append((item, result))
            self.on_progress(stage, done, len(items))
        return results


def detector_for(options: Options, features: Iterable[Feature] = ()) -> Detector:
    """The detector that `options` name, which may also be `photocopy`. It must find `features`."""
    is_weak = options.detector == "photocopy" and not options.model
    detector = (
        PhotocopyDetector() if is_weak else load_detector(options.detector, options.model, options.device)
    )
    if missing := [feature for feature in features if feature not in detector.features]:
        raise UsageError(
            f"this detector finds {', '.join(detector.features)}, but not {' or '.join(missing)}: "
            "choose among those with --feature, or give a --model that has the others"
        )
    return detector


def resolvable_features(face: AlignedFace, features: Iterable[Feature]) -> list[Feature]:
    """The features for which the photo's resolution is high enough. Raises PhotoError if there are none."""
    limits = {feature: kind_of(feature).limit.mm_per_px for feature in features}
    if not (fine := [feature for feature, limit in limits.items() if face.mm_per_px <= limit]):
        reason = f"{face.mm_per_px:.2f} mm/px is too coarse for {' and '.join(limits)}"
        raise PhotoError("too_coarse", f"{reason}, where the limit is {max(limits.values())}")
    return fine


def labelled_marks(sample: Sample, size: tuple[int, int]) -> dict[Feature, Marks]:
    return {feature: place(drawn, feature, sample.path, size) for feature, drawn in sample.labels.items()}


def photo_marks(detection: Detection, view: SkinView, size: tuple[int, int]) -> Marks:
    """`detection` in the pixels of the upright photo, whose width and height are `size`."""
    lesions = detection.lesions.astype(float)
    lesions[:, :2] = view.photo_points(lesions[:, :2])
    lesions[:, 2] *= view.mm_per_px / view.photo_mm_per_px
    return Marks(view.photo_mask(detection.mask, size), lesions)


def found_marks(detector: Detector, face: AlignedFace, features: Sequence[Feature]) -> dict[Feature, Marks]:
    detections = detect_features(face, detector, features)
    return {feature: photo_marks(found, view, face.photo.size) for feature, view, found in detections}


# The usual classes of the individual typology angle, each with its lowest angle in degrees.
TONES = {"very light": 55, "light": 41, "intermediate": 28, "tan": 10, "brown": -30, "dark": -np.inf}


def typology_angle(face: AlignedFace) -> float:
    """ITA of the mean skin colour, in degrees. It depends on the lighting as well as on the skin."""
    view = face.view(2 * MAP_MM)
    if not view.skin.any():
        raise PhotoError("no_skin", "no skin was found")
    lightness, _, yellowness = to_lab(view.rgb[view.skin]).mean(axis=0, dtype=float)
    return typology_degrees(lightness, yellowness)


def tone_of(sample: Sample, angle: float) -> str:
    """The user's own skin tone for the photo, or else the class of its typology angle."""
    return sample.skin_tone or next((tone for tone, lowest in TONES.items() if angle > lowest), "unknown")


def tone_order(tone: str) -> tuple[int, str]:
    return [*TONES, tone].index(tone), tone

"""A photo's marks, as labelled and as found, for training, labelling and evaluation alike."""

from collections.abc import Iterable, Sequence

from cutis.analysis.features import detect_features
from cutis.analysis.options import Options
from cutis.analysis.withholding import LIMITS
from cutis.errors import PhotoError
from cutis.face.aligned import AlignedFace
from cutis.face.view import SkinView
from cutis.features.choose import load_detector
from cutis.features.detection import Detection, Detector
from cutis.features.kinds import Feature
from cutis.training.labels.dataset import Sample
from cutis.training.labels.place import Marks, place
from cutis.training.photocopy import PhotocopyDetector


def detector_for(options: Options, features: Iterable[Feature] = ()) -> Detector:
    """The detector that `options` name, which here may also be `photocopy`. It must offer `features`."""
    is_weak = options.detector == "photocopy" and not options.model
    detector = (
        PhotocopyDetector() if is_weak else load_detector(options.detector, options.model, options.device)
    )
    for feature in features:
        detector.mm_per_px(feature)
    return detector


def resolved(subject: AlignedFace, features: Iterable[Feature]) -> list[Feature]:
    """Those of `features` that the photo has pixels enough for. Raises PhotoError if that is none."""
    limits = {feature: LIMITS[feature].mm_per_px for feature in features}
    if not (fine := [feature for feature, limit in limits.items() if subject.mm_per_px <= limit]):
        reason = f"{subject.mm_per_px:.2f} mm/px is too coarse for {' and '.join(limits)}"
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


def found_marks(
    detector: Detector, subject: AlignedFace, features: Sequence[Feature]
) -> dict[Feature, Marks]:
    detections = detect_features(subject, detector, features)
    return {feature: photo_marks(found, view, subject.photo.size) for feature, view, found in detections}

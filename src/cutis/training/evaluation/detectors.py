"""Runs detectors over labelled photos, and tabulates their scores overall and by skin tone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.arrays import Mask
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import MAP_MM
from cutis.features.kinds import Feature, kind_of
from cutis.photo.load import load_photo
from cutis.training.evaluation.scores import Scores, headline_interval, lesions_within, pool, score_photo
from cutis.training.labels.dataset import Sample, labelled_features
from cutis.training.labels.place import Marks
from cutis.training.metrics import overlap
from cutis.training.photos import (
    Run,
    detector_for,
    found_marks,
    labelled_marks,
    tone_of,
    tone_order,
    typology_angle,
)
from cutis.training.split import people_in, read_seen

ALL_TONES = "all"


@dataclass(frozen=True)
class PhotoResult:
    sample: Sample
    scores: dict[tuple[Feature, str], Scores]  # For each feature and detector.
    on_skin: dict[Feature, tuple[int, int]]  # Labelled lesions or pixels inside the skin mask, and in all.
    angle: float  # ITA in degrees; NaN if no skin was found.
    refusal: str = ""  # Why no skin was found. The photo's labels then count as missed.

    @property
    def tone(self) -> str:
        return tone_of(self.sample, self.angle)


@dataclass(frozen=True)
class Evaluation:
    """The scores of one or more detectors on labelled photos.

    Attributes:
        photos: Each photo's scores.
        detectors: For each detector that was compared, the name of its method and weights.
    """

    photos: list[PhotoResult]
    detectors: dict[str, str]

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features that were scored."""
        return labelled_features(photo.sample for photo in self.photos)

    def pooled(self, feature: Feature, detector: str) -> Scores:
        """One detector's scores over all photos. Their `figures()` give F1, Dice and count agreement."""
        return pool(p.scores[feature, detector] for p in self.photos if feature in p.sample.labels)

    def rows(self) -> list[dict[str, Any]]:
        """A row of figures for each feature, skin tone and detector, as in `scores.csv`."""
        rows = []
        for feature in self.features:
            photos = [photo for photo in self.photos if feature in photo.sample.labels]
            tones = _grouped(photos, lambda photo: photo.tone)
            groups = {ALL_TONES: photos} | {tone: tones[tone] for tone in sorted(tones, key=tone_order)}
            for tone, group in groups.items():
                people = _grouped(group, lambda photo: photo.sample.person).values()
                inside, labelled = np.sum([photo.on_skin[feature] for photo in group], axis=0).tolist()
                coverage = {"labels_on_skin": inside / labelled if labelled else np.nan}
                for detector in (name for name in self.detectors if (feature, name) in group[0].scores):
                    by_subject = [pool(photo.scores[feature, detector] for photo in own) for own in people]
                    low, high = headline_interval(by_subject)
                    where = {
                        "feature": feature,
                        "skin_tone": tone,
                        "detector": detector,
                        "weights": self.detectors[detector],
                    }
                    rows.append(
                        where | pool(by_subject).figures() | {"ci_low": low, "ci_high": high} | coverage
                    )
        return rows

    def photo_rows(self) -> list[dict[str, Any]]:
        """A row for each photo, feature and detector, as in `photos.csv`."""
        return [
            {"photo": photo.sample.name, "subject": photo.sample.subject, "skin_tone": photo.tone}
            | {"ita": photo.angle, "feature": feature, "detector": detector}
            | {"found": scores.counts[0][0], "labelled": scores.counts[0][1], "f1": scores.matches.f1}
            | {"dice": scores.pixels.dice, "errors": scores.errors, "refusal": photo.refusal}
            for photo in self.photos
            for (feature, detector), scores in photo.scores.items()
        ]


def _grouped(
    photos: Iterable[PhotoResult], key: Callable[[PhotoResult], str]
) -> dict[str, list[PhotoResult]]:
    groups = defaultdict(list)
    for photo in photos:
        groups[key(photo)].append(photo)
    return groups


def with_baselines(options: Options) -> dict[str, Options]:
    """The detector that `options` name, followed by the shipped and classical ones for comparison."""
    shipped = replace(options, model=None)
    named = {"model": options} if options.model else {}
    name = "shipped" if options.detector == "network" else options.detector
    return named | {name: shipped, "classical": replace(shipped, detector="classical")}


def unseen(samples: Sequence[Sample], model: Path | str | None) -> list[Sample]:
    """The photos of the people on whom the model was neither trained nor tuned."""
    seen = read_seen(Path(model) if model else None)
    known = people_in(samples, seen.trained + seen.tuned)
    fresh = [sample for sample in samples if sample.person not in known]
    if samples and not fresh:
        raise UsageError(
            "the model was trained or tuned on everyone here: give other photos, train with --test, "
            "or add --include-seen for an optimistic score"
        )
    return fresh


def evaluate(
    samples: Sequence[Sample],
    detectors: Mapping[str, Options],
    run: Run | None = None,
) -> Evaluation:
    """Scores detectors against labels, each at its own thresholds.

    Labels that lie off the skin mask, or on a photo in which no face is found, count as missed.
    Give only photos that the models were not trained on, such as `Trained.test`.

    Args:
        samples: Labelled photos from `open_dataset`.
        detectors: The options of each detector, under a name of your choice. The first says how to read
            the photos, and must find every labelled feature. The others are scored on those that they find.
        run: Sets the number of processes, reports progress and collects the refused photos.

    Returns:
        The scores of each photo, which can be pooled or tabulated by skin tone.

    Raises:
        UsageError: No sample can be scored, there is no detector, or the first lacks a labelled feature.

    Example:
        >>> with cutis.open_dataset(["labelled"]) as dataset:
        ...     evaluation = cutis.evaluate(dataset.samples, {"shipped": cutis.Options()})
        >>> f1 = evaluation.pooled("acne", "shipped").figures()["f1"]
    """
    run = run or Run()
    if not samples:
        raise UsageError("there is no labelled photo to score")
    if not detectors:
        raise UsageError("there is no detector to score")
    detector_for(next(iter(detectors.values())), labelled_features(samples))
    loaded = {name: detector_for(options) for name, options in detectors.items()}
    score = partial(score_sample, detectors=detectors)
    photos = [result for _, result in run.each("Scoring", score, samples)]
    if not photos:
        raise UsageError("no photo could be scored")
    for photo in photos:
        if photo.refusal:
            run.refused[photo.sample.name] = f"{photo.refusal} (its labels count as missed)"
    return Evaluation(photos, {name: detector.name for name, detector in loaded.items()})


def score_sample(sample: Sample, detectors: Mapping[str, Options]) -> PhotoResult:
    loaded = {name: detector_for(options) for name, options in detectors.items()}
    features = {name: [f for f in sample.labels if f in each.features] for name, each in loaded.items()}
    try:
        face = open_face(sample.path, next(iter(detectors.values())))
        size, angle, refusal = face.photo.size, typology_angle(face), ""
        found = {name: found_marks(each, face, features[name]) for name, each in loaded.items()}
        view = face.view(MAP_MM)
        skin = view.photo_mask(view.skin, size)
    except PhotoError as error:
        size, angle, refusal = load_photo(sample.path).size, np.nan, error.reason
        skin = np.zeros(size[::-1], bool)
        found = {name: dict.fromkeys(features[name], Marks(skin)) for name in detectors}
    labelled = labelled_marks(sample, size)
    scores = {
        (feature, name): score_photo(feature, found[name][feature], marks)
        for feature, marks in labelled.items()
        for name in detectors
        if feature in found[name]
    }
    on_skin = {feature: _on_skin(feature, marks, skin) for feature, marks in labelled.items()}
    return PhotoResult(sample, scores, on_skin, angle, refusal)


def _on_skin(feature: Feature, labelled: Marks, skin: Mask) -> tuple[int, int]:
    if kind_of(feature).shape == "lesions":
        lesions = lesions_within(labelled.lesions, labelled.within)
        return len(lesions_within(lesions, skin)), len(lesions)
    pixels = overlap(skin, labelled.mask, labelled.within)
    return pixels.both, pixels.both + pixels.labelled_only

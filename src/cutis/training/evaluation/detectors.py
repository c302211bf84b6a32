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
from cutis.features.kinds import FEATURES, LESIONS, Feature
from cutis.photo.load import load_photo
from cutis.training.evaluation.scores import Scores, headline_interval, lesions_within, pool, score_photo
from cutis.training.labels.dataset import Sample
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
    photos: list[PhotoResult]
    detectors: dict[str, str]  # The name of the method and weights behind each detector.

    def pooled(self, feature: Feature, detector: str) -> Scores:
        return pool(p.scores[feature, detector] for p in self.photos if feature in p.sample.labels)

    def rows(self) -> list[dict[str, Any]]:
        """For each feature, skin tone and detector: every figure, and the 95% interval of the headline."""
        rows = []
        for feature in FEATURES:
            photos = [photo for photo in self.photos if feature in photo.sample.labels]
            tones = _grouped(photos, lambda photo: photo.tone)
            groups = {ALL_TONES: photos} | {tone: tones[tone] for tone in sorted(tones, key=tone_order)}
            for tone, group in groups.items() if photos else ():
                people = _grouped(group, lambda photo: photo.sample.person).values()
                inside, labelled = np.sum([photo.on_skin[feature] for photo in group], axis=0).tolist()
                reach = {"labels_on_skin": inside / labelled if labelled else np.nan}
                for detector in self.detectors:
                    by_subject = [pool(photo.scores[feature, detector] for photo in own) for own in people]
                    low, high = headline_interval(by_subject)
                    where = {
                        "feature": feature,
                        "skin_tone": tone,
                        "detector": detector,
                        "weights": self.detectors[detector],
                    }
                    rows.append(where | pool(by_subject).figures() | {"ci_low": low, "ci_high": high} | reach)
        return rows

    def photo_rows(self) -> list[dict[str, Any]]:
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
    """The detector that `options` name, then those to compare it with: the shipped and the classical."""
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
            "or add --include-seen for a flattering score"
        )
    return fresh


def evaluate(
    samples: Sequence[Sample],
    detectors: Mapping[str, Options],
    run: Run | None = None,
) -> Evaluation:
    """Scores each detector at its own thresholds. The first one's options say how to read the photos."""
    run = run or Run()
    if not samples:
        raise UsageError("there is no labelled photo to score")
    features = {feature for sample in samples for feature in sample.labels}
    loaded = {name: detector_for(options, features) for name, options in detectors.items()}
    score = partial(score_sample, detectors=detectors)
    photos = [result for _, result in run.each("Scoring", score, samples)]
    for photo in photos:
        if photo.refusal:
            run.refused[photo.sample.name] = f"{photo.refusal} (its labels count as missed)"
    return Evaluation(photos, {name: detector.name for name, detector in loaded.items()})


def score_sample(sample: Sample, detectors: Mapping[str, Options]) -> PhotoResult:
    try:
        face = open_face(sample.path, next(iter(detectors.values())))
        size, angle, refusal = face.photo.size, typology_angle(face), ""
        found = {name: found_marks(detector_for(o), face, [*sample.labels]) for name, o in detectors.items()}
        view = face.view(MAP_MM)
        skin = view.photo_mask(view.skin, size)
    except PhotoError as error:
        size, angle, refusal = load_photo(sample.path).size, np.nan, error.reason
        skin = np.zeros(size[::-1], bool)
        found = {name: dict.fromkeys(sample.labels, Marks(skin)) for name in detectors}
    labelled = labelled_marks(sample, size)
    scores = {(f, name): score_photo(f, found[name][f], labelled[f]) for f in labelled for name in detectors}
    on_skin = {feature: _on_skin(feature, marks, skin) for feature, marks in labelled.items()}
    return PhotoResult(sample, scores, on_skin, angle, refusal)


def _on_skin(feature: Feature, labelled: Marks, skin: Mask) -> tuple[int, int]:
    if feature in LESIONS:
        lesions = lesions_within(labelled.lesions, labelled.within)
        return len(lesions_within(lesions, skin)), len(lesions)
    pixels = overlap(skin, labelled.mask, labelled.within)
    return pixels.both, pixels.both + pixels.labelled_only

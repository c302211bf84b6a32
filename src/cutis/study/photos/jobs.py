"""The two jobs that a worker does for a study. Each gives rows for the cache.

A survey finds a photo's face and its skin's pattern. Only then can its baseline be chosen, so the photo is
measured in a second job. A photo that may itself be a baseline is measured along with its survey.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cutis.analysis.options import Options
from cutis.analysis.own_regions import regions_for, with_regions
from cutis.analysis.pipeline import measure_face, open_face, open_photo
from cutis.errors import PhotoError
from cutis.face.aligned import AlignedFace
from cutis.face.models import LANDMARK_MODELS
from cutis.face.skin import skin_model_name
from cutis.face.stored import alignment_bytes, restore_face
from cutis.features.choose import load_detector
from cutis.files import file_digest
from cutis.measures.age import age_model_name
from cutis.study.photos.cache import Row, record_row
from cutis.study.photos.record import later_record, photo_record
from cutis.version import __version__
from cutis.visits.lesions import Lesions
from cutis.visits.pair import Baseline, measure_pair
from cutis.visits.pattern import Pattern, skin_pattern
from cutis.visits.registration import Registration, register

# What a row's key has after that of its photo. The photo's own record has nothing.
ALIGNMENT, PATTERN, MATCHED_BASELINE = ":alignment", ":pattern", ":baseline"
SIMULATED = "it is a simulation made by cutis, not a photograph: list the photo that was taken"


@dataclass(frozen=True)
class Source:
    key: str
    photo: Path | bytes
    options: Options

    def portable(self) -> "Source":
        """The same with its files inside it, for a machine that cannot see them."""

        def read(source: Any) -> Any:
            return source.read_bytes() if isinstance(source, Path) else source

        options = replace(self.options, parallel=read(self.options.parallel), uv=read(self.options.uv))
        return Source(self.key, read(self.photo), options)

    @property
    def measuring(self) -> Options:
        """A study works out the youthfulness index for itself."""
        return replace(self.options, measures=self.options.wanted)


@dataclass(frozen=True)
class Surveyed:
    source: Source
    alignment: bytes
    pattern: bytes

    def face(self) -> AlignedFace:
        options = self.source.options
        face = restore_face(open_photo(self.source.photo, options), self.alignment)
        return with_regions(face, *regions_for(options.regions, [self.source.photo]))


@dataclass(frozen=True)
class Done:
    rows: dict[str, Row]
    models: list[str]  # Those of the worker, which may be another machine.


@dataclass(frozen=True)
class SurveyJob:
    source: Source
    measure: bool

    @property
    def key(self) -> str:
        return self.source.key

    def run(self) -> Done:
        options = self.source.measuring
        face = open_face(self.source.photo, options)
        if face.photo.simulated:
            raise PhotoError("simulated", SIMULATED)
        facts = {"drawn": asdict(face.drawn)} | ({"yaw": face.pose.yaw} if face.pose else {})
        rows: dict[str, Row] = {
            self.key + ALIGNMENT: (json.dumps(facts), alignment_bytes(face)),
            self.key + PATTERN: ("{}", skin_pattern(face).to_bytes()),
        }
        if self.measure:
            rows[self.key] = record_row(photo_record(measure_face(face, options), options))
        return Done(rows, model_versions(options))


@dataclass(frozen=True)
class PairJob:
    key: str
    later: Surveyed
    baseline: Surveyed
    lesions: Lesions  # The baseline's
    registration: Registration | None = None  # By default the two are registered directly.

    def run(self) -> Done:
        sources = self.later, self.baseline
        registration = self.registration or register(*(Pattern.from_bytes(each.pattern) for each in sources))
        options, baseline_options = (each.source.measuring for each in sources)
        baseline = Baseline(self.baseline.face(), baseline_options, lambda: self.lesions)
        pair = measure_pair(baseline, self.later.face(), options, registration)
        rows = {self.key: record_row(later_record(pair, options, registration.scale))}
        if pair.before is not None:
            rows[self.key + MATCHED_BASELINE] = record_row(photo_record(pair.before, baseline_options))
        return Done(rows, model_versions(options))


def run_job(job: SurveyJob | PairJob) -> Done:
    return job.run()


def model_versions(options: Options) -> list[str]:
    detector = load_detector(options.detector, options.model, options.device)
    return [f"cutis {__version__}", LANDMARK_MODELS, skin_model_name(), age_model_name(), detector.name]


def cache_key(digest: str, options: Options, models: list[str]) -> str:
    """A hash of all that decides a result: the photo's content (not its path), options and models."""
    twins = [file_digest(twin) if isinstance(twin, Path) else None for twin in (options.parallel, options.uv)]
    settings: list[object] = [
        options.closeup,
        options.mm_per_px,
        options.mirrored,
        options.chart,
        options.wanted,
    ]
    settings += [options.chart_edition] * options.chart
    settings += [repr(options.regions)] * (options.regions is not None)
    return joint_key(digest, twins, settings, models)


def joint_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

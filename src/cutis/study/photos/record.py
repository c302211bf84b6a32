"""What a study keeps of one photo: its maps in face coordinates, and how it was taken."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Analysis
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.models import LANDMARK_MODELS
from cutis.face.shape import fit_mean_face
from cutis.face.skin import skin_model_name
from cutis.features.choose import load_detector
from cutis.files import file_digest
from cutis.measures.tally import Tally
from cutis.version import __version__

KEPT = ("mm_per_px", "calibrated", "polarised", "pose", "expression", "capture")


@dataclass(frozen=True)
class Job:
    key: str
    photo: Path | bytes
    options: Options

    def portable(self) -> "Job":
        """The job with its files inside it, for a machine that cannot see them."""

        def read(source: Any) -> Any:
            return source.read_bytes() if isinstance(source, Path) else source

        options = replace(self.options, parallel=read(self.options.parallel), uv=read(self.options.uv))
        return Job(self.key, read(self.photo), options)


@dataclass(frozen=True)
class Record:
    facts: dict[str, Any]  # The photo's measures and how it was taken, as stored in JSON.
    tally: Tally

    @property
    def has_landmarks(self) -> bool:
        return self.facts["face_size"] is not None


def measure_photo(job: Job) -> tuple[str, bytes]:
    """A record's facts as JSON, and its tally as bytes."""
    subject = open_face(job.photo, job.options)
    analysis = measure_face(subject, replace(job.options, measures=job.options.wanted))
    return photo_facts(subject, analysis, job.options), analysis.tally.to_bytes()


def photo_facts(subject: AlignedFace, analysis: Analysis, options: Options) -> str:
    facts = {name: getattr(analysis, name) for name in KEPT} | {
        "models": model_versions(options),
        "regions": analysis.regions,
        "withheld": [each for each in analysis.withheld if set(each.measures) & set(options.wanted)],
        # A person's face has the same size in every photo, so this carries the baseline's scale to the
        # others.
        "face_size": None if subject.mesh is None else fit_mean_face(subject.mesh).px_per_mm * MAP_MM,
    }
    return json.dumps(facts, default=asdict)


def model_versions(options: Options) -> list[str]:
    detector = load_detector(options.detector, options.model, options.device)
    return [f"cutis {__version__}", LANDMARK_MODELS, skin_model_name(), detector.name]


def cache_key(digest: str, options: Options, models: list[str]) -> str:
    """A hash of all that decides a result: the photo's content (not its path), options and models."""
    twins = [file_digest(twin) if isinstance(twin, Path) else None for twin in (options.parallel, options.uv)]
    settings = [options.closeup, options.mm_per_px, options.mirrored, options.chart, options.wanted]
    return hashlib.sha256(json.dumps([digest, twins, settings, models]).encode()).hexdigest()

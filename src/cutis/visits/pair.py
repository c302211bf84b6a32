"""Measures a later photo against its baseline: on the same skin, at one scale, and as if with one camera."""

from collections.abc import Callable
from dataclasses import dataclass

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face
from cutis.analysis.result import Analysis
from cutis.face.aligned import AlignedFace
from cutis.visits.capture import MatchedCapture, match_capture
from cutis.visits.carry import carry
from cutis.visits.lesions import Followed, Lesions, follow_lesions
from cutis.visits.mismatch import measure_mismatches
from cutis.visits.registration import Registration


@dataclass(frozen=True)
class Baseline:
    face: AlignedFace
    options: Options
    lesions: Callable[[], Lesions]  # Those of its own analysis, which is not needed if it is measured again.


@dataclass(frozen=True)
class MatchedPair:
    capture: MatchedCapture  # It holds the two faces as they were measured.
    before: Analysis | None  # None if the baseline needed no change, so that its own analysis stands.
    after: Analysis
    mismatches: dict[str, float]
    followed: Followed


def measure_pair(
    baseline: Baseline, later: AlignedFace, options: Options, registration: Registration
) -> MatchedPair:
    """`options` are those of the later photo."""
    capture = match_capture(baseline.face, carry(later, baseline.face, registration))
    before = None if capture.baseline is baseline.face else measure_face(capture.baseline, baseline.options)
    after = measure_face(capture.later, options)
    listed = baseline.lesions() if before is None else before.lesions
    followed = follow_lesions(capture.baseline, listed, capture.later, after.lesions)
    return MatchedPair(capture, before, after, measure_mismatches(capture), followed)

"""Whether two whole faces whose skin does not match are different people."""

import math

from cutis.errors import PhotoError
from cutis.face.shape import fit_mean_face
from cutis.visits.blocks import Matches
from cutis.visits.pattern import Pattern

LEAST_TRIED = 40
MOST_TURN_DEGREES = 20.0
COARSEST_MM_PER_PX = 0.6
DIFFERENT_PERSON = (
    "it seems to show a different person from the earlier photo: check that both are filed under the right "
    "subject"
)


def check_same_person(later: Pattern, earlier: Pattern, found: Matches) -> None:
    """Raises PhotoError if the skin of one person would have matched."""
    assert later.mesh is not None and earlier.mesh is not None
    now, then = (fit_mean_face(each.mesh).pose for each in (later, earlier))
    turn = math.hypot(now.yaw - then.yaw, now.pitch - then.pitch)
    fine = max(later.mm_per_px, earlier.mm_per_px) <= COARSEST_MM_PER_PX
    if fine and turn <= MOST_TURN_DEGREES and found.tried >= LEAST_TRIED:
        raise PhotoError("different_person", DIFFERENT_PERSON)

"""Whether two whole faces whose skin does not match are different people.

A match of the skin proves one person. A failure proves nothing by itself: make-up, blur or a turned head can
cause it. So a photo is refused only if the skin should have matched, and the eyes, brows and nose differ too.
The limits were chosen on the London faces; docs/validation/visits.md has the error rates.
"""

import math

import numpy as np

from cutis.errors import PhotoError
from cutis.face.aligned import MAP_MM
from cutis.face.likeness import likeness
from cutis.face.picture import Picture
from cutis.face.shape import fit_mean_face
from cutis.visits.blocks import Matches, match_blocks
from cutis.visits.pattern import Pattern

LEAST_SHARED_MM2 = 4400.0  # On the mean face, of which it is about a quarter
# Up to the first turn between the photos, the skin of one person always matched well. By the second, a few
# confirmed blocks are all that one person may have, and more than different people get.
TURN_DEGREES = (15.0, 30.0)
HINT_BLOCKS = (32, 11)  # From both directions together
LIKENESS = (0.68, 0.42)  # About one pair of different people in a hundred is more alike.
MOST_TURN_DEGREES = 55.0
# Beyond this the skin's pattern is lost. Only the features are left, and they must differ plainly.
COARSEST_MM_PER_PX, COARSE_LIKENESS = 0.8, 0.45
MIRRORED_SHARE = 0.4  # Of the blocks. A face's own symmetry confirms far fewer.
DIFFERENT_PERSON = (
    "it seems to show a different person from the earlier photo: check that both are of the same subject"
)
MIRRORED = (
    "it is a mirror image beside the earlier photo, so left and right would be swapped: flip one of them "
    "back, or mark it as mirrored"
)


def check_same_person(later: Pattern, earlier: Pattern, found: Matches) -> None:
    """Raises PhotoError if the faces must not be compared at all. `found` is their skin's failed match."""
    assert later.mesh is not None and earlier.mesh is not None
    assert later.features is not None and earlier.features is not None
    now, then = later.unwrapped(), earlier.unwrapped()
    flipped = match_blocks(Picture(now.values[:, ::-1].copy(), now.skin[:, ::-1].copy()), then)
    if flipped.proven and len(flipped) >= MIRRORED_SHARE * flipped.tried:
        raise PhotoError("unmatched", MIRRORED)

    poses = [fit_mean_face(mesh).pose for mesh in (later.mesh, earlier.mesh)]
    turn = math.hypot(poses[0].yaw - poses[1].yaw, poses[0].pitch - poses[1].pitch)
    if turn > MOST_TURN_DEGREES or np.count_nonzero(now.skin & then.skin) * MAP_MM**2 < LEAST_SHARED_MM2:
        return
    if max(later.mm_per_px, earlier.mm_per_px) > COARSEST_MM_PER_PX:
        differs = turn <= TURN_DEGREES[0] and likeness(later.features, earlier.features) < COARSE_LIKENESS
    else:
        hint, alike = (float(np.interp(turn, TURN_DEGREES, limits)) for limits in (HINT_BLOCKS, LIKENESS))
        differs = (
            likeness(later.features, earlier.features) < alike
            and len(found) + len(match_blocks(then, now)) < hint
        )
    if differs:
        raise PhotoError("different_person", DIFFERENT_PERSON)

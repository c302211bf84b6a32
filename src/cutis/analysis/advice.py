"""Advice on a camera's live picture, cheap enough to give several times a second."""

from dataclasses import dataclass

from cutis.analysis.faults import capture_limits, need_title
from cutis.errors import UsageError
from cutis.face.detector import sight_faces
from cutis.face.hints import VIEW_YAWS, Framing, Hint, distance_hint, light_hint, pose_hint
from cutis.face.landmarks import settle_mesh
from cutis.face.search import DOMINANCE, frame_sweeps
from cutis.face.shape import fit_mean_face
from cutis.photo.load import Source, load_photo


@dataclass(frozen=True)
class Advice:
    """How to improve a camera's picture. Left and right are the person's own.

    Attributes:
        distance: A hint with a `code` (`good` if there is nothing to mend) and a `text`.
        pose: The same for the turn of the head. None unless exactly one face is in view.
        light: The same for the light.
        too_coarse_for: What a photo taken now would have too few pixels for.
        framing: The face's `yaw`, `pitch` and `roll` in degrees, and its `size` over the picture's height.
    """

    distance: Hint
    pose: Hint | None = None
    light: Hint | None = None
    too_coarse_for: tuple[str, ...] = ()
    framing: Framing | None = None

    @property
    def ready(self) -> bool:
        return all(hint and hint.code == "good" for hint in (self.distance, self.pose, self.light))


def advise(
    frame: Source, full_width_px: int | None = None, *, view: str = "front", like: Framing | None = None
) -> Advice:
    """Says how to improve a live picture. It runs only the face mesh, so it suits several frames a second.

    Args:
        frame: The picture, upright and not mirrored.
        full_width_px: The width of the photo that would be taken, if `frame` is a reduced copy.
        view: `front`, or `left` or `right` for a three-quarter view that shows that cheek.
        like: The `framing` of an earlier photo. The hints then lead to its distance and pose instead.

    Returns:
        The `Advice`. Its `ready` is true when there is nothing to mend.

    Raises:
        PhotoError: The frame cannot be decoded.
        UsageError: The view is unknown.

    Example:
        >>> cutis.advise("face.jpg").distance.text
        >>> cutis.advise("face.jpg", like=cutis.advise("face.jpg").framing).pose.text
    """
    if view not in VIEW_YAWS:
        raise UsageError(f"the view is one of {', '.join(VIEW_YAWS)}, not {view!r}")
    photo = load_photo(frame)
    looks = (sight_faces(photo, window) for window in reversed(next(frame_sweeps(photo.size))))
    faces = sorted((each.window for each in next(filter(None, looks), [])), key=lambda face: -face.side)
    if len(faces) > 1 and faces[1].side * DOMINANCE > faces[0].side:
        return Advice(Hint("several_faces", "Only one face should be in view"))
    if not faces or (mesh := settle_mesh(photo, faces[0])).logit < 0:
        return Advice(Hint("no_face", "Bring your face into view"))
    fit = fit_mean_face(mesh.points)
    mm_per_px = photo.size[0] / (full_width_px or photo.size[0]) / fit.px_per_mm
    return Advice(
        distance_hint(mesh, photo.size, like),
        pose_hint(fit.pose, view, like),
        light_hint(photo, mesh),
        tuple(need_title(need) for need, limit in capture_limits().items() if mm_per_px > limit.mm_per_px),
        Framing(fit.pose.yaw, fit.pose.pitch, fit.pose.roll, mesh.window.side / photo.size[1]),
    )

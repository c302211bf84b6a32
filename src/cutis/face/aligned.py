"""The skin to measure in a photo: where it is, its scale, and its place on the face."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import cv2
import numpy as np

from cutis.arrays import SQUARE, Affine, Array, Map, Mask, Points, Rgb
from cutis.errors import PhotoError
from cutis.face.drawn import EXCLUDED, Drawn
from cutis.face.expression import read_expression
from cutis.face.locate import Located, locate_closeup, locate_face
from cutis.face.regions import FIRST_DRAWN_BIT, REGIONS, cell_keys, region_labels
from cutis.face.shape import Pose, fit_mean_face, mirror_order
from cutis.face.skin import in_frame, outlines_mask
from cutis.face.surface import face_coordinates, surface_slope
from cutis.face.trim import (
    excluded_level,
    rim_level,
    skin_level,
    with_exact_parts,
    with_rim,
    without_ear,
    without_excluded,
    without_strands,
)
from cutis.face.view import SkinView
from cutis.face.window import compose, transform
from cutis.photo.photo import Photo
from cutis.threads import start

MAP_MM = 0.5  # The scale of the skin mask and the regions.
COLOUR_SAMPLE_EVERY = 7  # Pixels of skin
CHART_BORDER = 0.25  # The card around the patches
SPAN_MM = (4.0, 1000.0)  # The skin's longer side. Outside this, the scale must be wrong.


@dataclass(frozen=True, eq=False)
class AlignedFace:
    """A photo's skin on "the map": an upright box around it, sampled at `MAP_MM`."""

    photo: Photo
    mm_per_px: float
    scale_source: str  # "given", "face" or "assumed"
    to_photo: Affine  # From the map, which is upright and never mirrored, to the photo.
    skin: Map  # On the map; skin is above one half.
    mesh: Points | None  # (468, 3) in the map's pixels.
    rgb: Rgb = field(repr=False)  # On the map
    closeup: bool = False  # It is measured as a patch of skin, not as a face.
    covered: Mask | None = field(default=None, repr=False)  # On the map of a face with a mesh
    drawn: Drawn = field(default=Drawn(), repr=False)  # The user's own regions

    @cached_property
    def colour(self) -> Array:
        """The skin's median sRGB."""
        places = np.flatnonzero(self.skin > 0.5)[::COLOUR_SAMPLE_EVERY]
        return np.median(self.rgb.reshape(-1, 3).take(places, axis=0), axis=0)

    @property
    def scale_known(self) -> bool:
        return self.scale_source != "assumed"

    @property
    def has_regions(self) -> bool:
        return self.mesh is not None

    @property
    def landmarks(self) -> Points | None:
        """(468, 2) in the photo's pixels."""
        return None if self.mesh is None else transform(self.to_photo, self.mesh[:, :2])

    @property
    def pose(self) -> Pose | None:
        """Yaw and pitch are the person's own, in a mirrored photo too."""
        if self.mesh is None:
            return None
        level = fit_mean_face(self.mesh).pose
        (a, _, _), (b, _, _) = self.to_photo * np.sign(np.linalg.det(self.to_photo[:, :2]))
        return replace(level, roll=math.degrees(math.atan2(b, a)))

    def showing(self, photo: Photo) -> Self:
        """The same skin in an edited copy of the photo."""
        return replace(self, photo=photo, rgb=photo.sample(self.to_photo, self.skin.shape[::-1]))

    def rescaled(self, mm_per_px: float) -> "AlignedFace":
        """The same skin, if each of the photo's pixels were `mm_per_px` wide."""
        step = self.mm_per_px / mm_per_px
        if math.isclose(step, 1, rel_tol=1e-6):
            return self
        size = (max(round(self.skin.shape[1] / step), 1), max(round(self.skin.shape[0] / step), 1))
        to_map, flags = _scaling(step), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

        def resized(image: Map) -> Map:
            return cv2.warpAffine(image, to_map, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

        to_photo = compose(self.to_photo, to_map)
        return replace(
            self,
            mm_per_px=mm_per_px,
            to_photo=to_photo,
            skin=resized(self.skin),
            mesh=None if self.mesh is None else (self.mesh + 0.5) / step - 0.5,
            rgb=self.photo.sample(to_photo, size),
            covered=None if self.covered is None else resized(self.covered.astype(np.float32)) > 0.5,
        )

    def with_drawn(self, drawn: Drawn) -> Self:
        """The face with a user's regions, and without the skin that they exclude."""
        if drawn == self.drawn:
            return self
        skin = self.skin * ~drawn.inside(EXCLUDED, self.face_mm)
        if not (skin > 0.5).any():
            raise PhotoError("no_skin", "your regions exclude all of its skin: draw a smaller exclusion")
        return replace(self, skin=skin, drawn=drawn)

    def face_mm_at(self, points: Points) -> Points:
        """The place on the face of each point of the photo. Points off the map move to its edge."""
        on_map = transform(cv2.invertAffineTransform(self.to_photo), points)
        places = on_map.clip(0, np.subtract(self.skin.shape[::-1], 1)).astype(np.float32)[None]
        return cv2.remap(self.face_mm.astype(np.float32), places, None, cv2.INTER_LINEAR)[0]  # type: ignore[call-overload]

    def view(self, mm_per_px: float) -> SkinView:
        step = mm_per_px / MAP_MM
        size = (round(self.skin.shape[1] / step), round(self.skin.shape[0] / step))
        to_map = _scaling(step)
        to_photo = compose(self.to_photo, to_map)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        skin = cv2.warpAffine(self.skin, to_map, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0.5
        landmarks = None if self.mesh is None else transform(_scaling(1 / step), self.mesh[:, :2])
        rgb = self.rgb if step == 1 else self.photo.sample(to_photo, size)
        smile = 0.0 if self.mesh is None else read_expression(self.mesh).smile
        photo_mm_per_px = self.mm_per_px * self.photo.detail_px
        return SkinView(rgb, skin, mm_per_px, photo_mm_per_px, to_photo, landmarks, smile)

    def regions(self, view: SkinView) -> Array:
        """Each of the view's pixels as an index into `REGIONS`, skin or not."""
        return cv2.resize(self.labels, view.size, interpolation=cv2.INTER_NEAREST_EXACT)

    def keys_at(self, points: Points) -> Array:
        """The cell of each point of the photo."""
        places = np.rint(transform(cv2.invertAffineTransform(self.to_photo), points)).astype(int)
        x, y = places.clip(0, np.subtract(self.skin.shape[::-1], 1)).T
        return self.keys[y, x]

    def covered_mm2(self) -> dict[str, float]:
        """The area of each region that lies under a covering, as the camera sees it."""
        labels = self.labels[self.covered] if self.covered is not None else np.zeros(0, int)
        return dict(
            zip(REGIONS, (np.bincount(labels, minlength=len(REGIONS)) * MAP_MM**2).tolist(), strict=True)
        )

    @cached_property
    def keys(self) -> Array:
        """On the map, the cell that each pixel is tallied in."""
        keys = cell_keys(self.face_mm, self.labels)
        for bit, name in enumerate(self.drawn.names, FIRST_DRAWN_BIT):
            keys = keys + (self.drawn.inside(name, self.face_mm).astype(np.int64) << bit)
        return keys

    @cached_property
    def slope(self) -> Array | None:
        """On the map, as in `surface_slope`. Without a mesh, the skin is taken to face the camera."""
        height, width = self.skin.shape
        return None if self.mesh is None else surface_slope(self.mesh, (width, height))

    @cached_property
    def face_mm(self) -> Array:
        """On the map, each pixel's place on the mean face or, without a mesh, from the map's centre."""
        height, width = self.skin.shape
        if self.mesh is None:
            return (
                np.dstack(np.meshgrid(np.arange(width) - width / 2, np.arange(height) - height / 2)) * MAP_MM
            )
        return face_coordinates(self.mesh, (width, height))

    @cached_property
    def labels(self) -> Array:
        return region_labels(self.face_mm) if self.has_regions else np.zeros(self.skin.shape, np.uint8)


def _scaling(step: float) -> Affine:
    """From pixels `step` times as wide to pixels of 1, keeping the image's corner."""
    return np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2]])


def align_face(
    photo: Photo, *, closeup: bool = False, mm_per_px: float | None = None, mirrored: bool = False
) -> AlignedFace:
    """Raises PhotoError if the photo shows no skin, or no one face."""
    located = locate_closeup(photo) if closeup else locate_face(photo)
    scale = mm_per_px or located.mm_per_px
    to_photo, size = _map_frame(located, scale, mirrored)
    from_photo = cv2.invertAffineTransform(to_photo)

    sampling = start(partial(photo.sample, to_photo, size))
    to_map = compose(from_photo, located.segmentation.to_photo)
    level, rim, excluded = (
        cv2.warpAffine(each, to_map, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        for each in (skin_level(located), rim_level(located), excluded_level(located))
    )
    rgb = sampling()
    skin = np.minimum(with_rim(level, rim, rgb, MAP_MM), in_frame(photo, to_photo, size))
    if photo.chart_corners is not None:
        patches = transform(from_photo, photo.chart_corners)
        card = patches + (patches - patches.mean(axis=0)) * CHART_BORDER
        skin *= 1 - outlines_mask(card, size, [[0, 1, 2, 3]])
    mesh = None
    if located.mesh is not None:
        points = located.mesh[mirror_order()] if mirrored else located.mesh
        mesh = np.column_stack([transform(from_photo, points[:, :2]), points[:, 2] * scale / MAP_MM])
        skin = without_ear(with_exact_parts(skin, rgb, MAP_MM, mesh), MAP_MM, mesh)
    skin = without_excluded(without_strands(skin, rgb, MAP_MM, mesh), excluded, MAP_MM)
    if not (skin > 0.5).any():
        raise PhotoError("no_skin", "no bare skin found: uncover the face, and light it evenly")
    source = "given" if mm_per_px else located.scale_source
    return AlignedFace(
        photo,
        scale,
        source,
        to_photo,
        skin,
        mesh,
        rgb,
        located.closeup,
        None if mesh is None else excluded > 0.5,
    )


def _map_frame(located: Located, mm_per_px: float, mirrored: bool) -> tuple[Affine, tuple[int, int]]:
    """The box around the skin. Its grid is centred on the window, so it moves with the face."""
    window = replace(located.segmentation.window, flipped=mirrored)
    with_its_rim = cv2.dilate(located.piece.view(np.uint8), SQUARE)
    piece = np.flip(with_its_rim * located.segmentation.framed, axis=1 if mirrored else ())
    box = np.reshape(cv2.boundingRect(piece.copy()), (2, 2)) / len(piece)
    side_px = window.side * mm_per_px / MAP_MM
    corner = np.floor((box[0] - 0.5) * side_px)
    width, height = np.ceil((box.sum(axis=0) - 0.5) * side_px) - corner
    if not SPAN_MM[0] <= (span_mm := max(width, height) * MAP_MM) <= SPAN_MM[1]:
        reason = f"at {mm_per_px:.3g} mm/px the skin would be {span_mm:.0f} mm across: check the scale"
        raise PhotoError("wrong_scale", reason)
    to_window = np.column_stack([np.eye(2), corner + 0.5]) * MAP_MM / mm_per_px
    return compose(window.axes(), to_window), (int(width), int(height))

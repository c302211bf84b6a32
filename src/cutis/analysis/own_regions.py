"""Reads a user's regions from LabelMe files, and puts them on the photos that they belong to."""

import base64
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

import cv2
import numpy as np

from cutis.annotations.labelme import read_labelme
from cutis.annotations.shapes import Shape, reading, same_aspect
from cutis.arrays import Array, Points
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import AlignedFace, align_face
from cutis.face.drawn import EXCLUDED, Drawn, Outline, as_ring
from cutis.face.regions import MOST_DRAWN, REGIONS
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo

EXCLUSION = re.compile(r"(exclude|excluded|exclusion|ignore)(\d*|_.*)")
LONGEST_NAME = 60
MOST_OUTLINES = 500
POINTS_PER_RING = 200  # A straight edge in the photo is a curve on the face.
# Saving a photo again moves its thumbnail by a level or two. Moving the head by a millimetre does more.
THUMBNAIL_PX, SAME_PHOTO_LEVELS = 96, 10


@dataclass(frozen=True)
class DrawnOnPhoto:
    """Outlines in the pixels of the photo that they are for, or of a resized copy of it."""

    drawn: Drawn
    size: tuple[int, int] | None
    file: str = field(repr=False)  # For messages. The `repr` is a part of cache keys.


Placeable: TypeAlias = DrawnOnPhoto | Drawn  # A plain `Drawn` fits any face that has landmarks.
RegionSource: TypeAlias = str | os.PathLike[str] | bytes | Placeable


def with_regions(face: AlignedFace, regions: Placeable | None) -> AlignedFace:
    if regions is None:
        return face
    if isinstance(regions, Drawn):
        if face.mesh is None:
            reason = (
                "your regions were drawn on another photo, and this one has no landmarks to place them by"
            )
            raise PhotoError("no_landmarks", f"{reason}: draw them on this photo")
        return face.with_drawn(regions)
    size = regions.size or face.photo.size
    if not same_aspect(size, face.photo.size):
        sizes = "{} x {} pixels, but the upright photo has {} x {}".format(*size, *face.photo.size)
        raise PhotoError("bad_regions", f"{regions.file} was drawn on {sizes}: draw on this photo")
    zoom = np.divide(face.photo.size, size)
    return face.with_drawn(regions.drawn.moved(lambda points: face.face_mm_at((points + 0.5) * zoom - 0.5)))


def regions_for(
    source: RegionSource | None,
    photos: Sequence[Source],
    mirrored: bool = False,
    names: Sequence[str | None] = (),
    carried: bool = False,
) -> list[Placeable | None]:
    """The regions of each of `photos`, whose `names` may be given if they are not paths.

    One file serves them all: it is placed by landmarks on those that it was not drawn on. If its own photo
    has none, the others can only have them `carried` by the caller. In a folder, each file serves one photo.

    Raises UsageError if a file is not usable, or if it is not clear which photo it was drawn on.
    """
    if source is None or isinstance(source, DrawnOnPhoto | Drawn):
        return [source] * len(photos)
    if isinstance(source, bytes) or not Path(source).is_dir():
        file = _File(source if isinstance(source, bytes) else Path(source))
        on_photo, own = file.on_photo, file.drawn_on(photos, names, could_be_any=len(photos) == 1)
        if len(own) == len(photos):
            return [on_photo] * len(photos)
        on_face = file.on_face([photos[each] for each in own], mirrored)
        if on_face is None and not (carried and own):
            raise UsageError(
                f"{file.origin}, which has no landmarks to place it on other photos by: draw on each "
                "photo, or give that one as the baseline of a comparison or a study"
            )
        return [on_photo if index in own else on_face for index in range(len(photos))]

    found: dict[int, DrawnOnPhoto] = {}
    for file in _files_in(Path(source)):
        for index in file.drawn_on(photos, names):
            if index in found:
                raise UsageError(
                    f"{found[index].file} and {file.path.name} are for one photo: keep one of them"
                )
            found[index] = file.on_photo
    if not found:
        raise UsageError(f"no LabelMe file in {source} was drawn on these photos: give each its photo's name")
    return [found.get(index) for index in range(len(photos))]


def drawn_names(source: RegionSource | None) -> tuple[str, ...]:
    """The names of all the regions in a file or a folder. No photo is read."""
    if not isinstance(source, str | os.PathLike):
        return ()
    files = _files_in(Path(source)) if Path(source).is_dir() else [_File(Path(source))]
    return Drawn.joined(file.on_photo.drawn for file in files).names


def _files_in(folder: Path) -> Iterator["_File"]:
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() == ".json" and path.is_file() and not path.name.startswith("."):
            file = _File(path)
            if file.is_labelme and file.content["shapes"]:
                yield file


class _File:
    def __init__(self, source: Path | bytes) -> None:
        # Content that was sent to us has no folder, so it cannot name a file of this machine.
        self._folder = None if isinstance(source, bytes) else source.parent
        self.path = Path("regions") if isinstance(source, bytes) else source
        if self._folder is not None and not self.path.is_file():
            raise UsageError(
                f"{self.path} does not exist: name a LabelMe file of regions, or a folder of them"
            )
        with reading(self.path, "JSON"):
            self.content: Any = json.loads(source if isinstance(source, bytes) else source.read_bytes())
        self.is_labelme = isinstance(self.content, dict) and "shapes" in self.content

    @cached_property
    def on_photo(self) -> DrawnOnPhoto:
        name = self.path.name
        if not self.is_labelme:
            raise UsageError(f"{name} is not a LabelMe file: draw the regions in LabelMe, and give its JSON")
        with reading(self.path, "LabelMe"):
            drawing = read_labelme(self.path, {"imagePath": ""} | self.content)
        if not 0 < len(drawing.shapes) <= MOST_OUTLINES:
            raise UsageError(f"{name} has {len(drawing.shapes)} shapes: draw from 1 to {MOST_OUTLINES}")
        drawn = Drawn(tuple(_outline(shape, name) for shape in drawing.shapes))
        if len(drawn.names) > MOST_DRAWN:
            raise UsageError(f"{name} names {len(drawn.names)} regions: keep to {MOST_DRAWN}")
        return DrawnOnPhoto(drawn, drawing.size, name)

    def drawn_on(
        self, photos: Sequence[Source], names: Sequence[str | None], could_be_any: bool = False
    ) -> list[int]:
        """Which of `photos` it was drawn on. Visits often reuse a name, so the picture decides if it can."""
        paths = {index: Path(name) for index, name in enumerate(names) if name}
        paths |= {at: Path(each) for at, each in enumerate(photos) if isinstance(each, str | os.PathLike)}
        stems = {self._photo_name.stem.casefold(), self.path.stem.casefold()}
        named = [index for index, path in paths.items() if path.stem.casefold() in stems]
        if same := [
            index for index in named if self._photo_path and paths[index].resolve() == self._photo_path
        ]:
            return same
        if (named or could_be_any) and self._photo is not None:
            return [index for index in named or [0] if _shows(photos[index], self._photo)]
        if len({paths[index] for index in named}) > 1:
            raise UsageError(
                f"{self.path.name} could be for {paths[named[0]]} or {paths[named[-1]]}: "
                "keep it beside its photo"
            )
        return named or [0] * (could_be_any and not (paths and self._photo_name.stem))

    def on_face(self, own: Sequence[Source], mirrored: bool) -> Drawn | None:
        """The regions on the mean face, if their photo has landmarks. `own` holds it, if it was given."""
        try:
            if (photo := load_photo(own[0]) if own else self._photo) is None:
                raise UsageError(f"{self.origin}, which cannot be found: keep the two together")
            face = with_regions(align_face(photo, mirrored=mirrored), self.on_photo)
        except PhotoError as error:
            if error.code == "no_face":
                return None
            raise UsageError(f"{self.origin}, which cannot be used: {error.reason}") from error
        return None if face.mesh is None else face.drawn

    @property
    def origin(self) -> str:
        return f"{self.path.name} was drawn on {self._photo_name.name or 'another photo'}"

    @property
    def _photo_name(self) -> PureWindowsPath:
        return PureWindowsPath(str(self.content.get("imagePath") or ""))  # It reads either kind of slash.

    @cached_property
    def _photo_path(self) -> Path | None:
        if self._folder is None:
            return None
        routes = [self._photo_name.parts] * (not self._photo_name.anchor) + [(self._photo_name.name,)]
        paths = (self._folder.joinpath(*route) for route in routes)
        return next((path.resolve() for path in paths if os.path.isfile(path)), None)  # noqa: PTH113

    @cached_property
    def _photo(self) -> Photo | None:
        """The photo that the file names, or else the copy that LabelMe put inside it."""
        with reading(self.path, "LabelMe"):
            source = self._photo_path or base64.b64decode(self.content.get("imageData") or "")
        try:
            return load_photo(source) if source else None
        except PhotoError as error:
            raise UsageError(f"the photo of {self.path.name} cannot be used: {error.reason}") from error


def _shows(source: Source, photo: Photo) -> bool:
    def thumbnail(each: Photo) -> Array:
        small = cv2.resize(each.pixels, (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
        return small.mean(axis=2) * 255 / (2 ** (8 * small.itemsize) - 1)

    try:
        other = load_photo(source)
    except PhotoError:  # It is refused when it is measured.
        return True
    return (
        same_aspect(other.size, photo.size)
        and np.abs(thumbnail(other) - thumbnail(photo)).max() < SAME_PHOTO_LEVELS
    )


def _outline(shape: Shape, file: str) -> Outline:
    from cutis.tables.cells import column_key  # A study spells its regions so. The package loads pandas.

    name = column_key(shape.name)
    label = f"{file}: {shape.name[:LONGEST_NAME]!r}"
    if not 0 < len(name) <= LONGEST_NAME:
        raise UsageError(f"{label} cannot name a region: use up to {LONGEST_NAME} letters and digits")
    if name in REGIONS:
        raise UsageError(
            f"{label} is one of cutis's own regions: call yours something else, such as my_{name}"
        )
    rings = [ring for ring in _rings(shape) if len(np.unique(ring, axis=0)) > 2]
    if not rings:
        raise UsageError(f"{label} has no area: draw a polygon, a rectangle or a circle")
    return Outline(
        EXCLUDED if EXCLUSION.fullmatch(name) else name, tuple(as_ring(_fine(each)) for each in rings)
    )


def _rings(shape: Shape) -> list[Points]:
    first, axes = shape.points[0], shape.points[1:] - shape.points[0]
    if shape.bitmap is not None:
        contours, _ = cv2.findContours(shape.bitmap.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return [first + each[:, 0] for each in sorted(contours, key=cv2.contourArea)[-MOST_OUTLINES:]]
    if shape.kind == "oval":
        angles = np.linspace(0, 2 * np.pi, POINTS_PER_RING, endpoint=False)
        return [first + np.column_stack([np.cos(angles), np.sin(angles)]) @ axes]
    if shape.kind == "box":
        return [first + np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ axes]
    return [shape.points] * (shape.kind == "polygon")


def _fine(ring: Points) -> Points:
    """`ring` with further points along its edges."""
    closed = np.vstack([ring, ring[:1]])
    along = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    steps = np.union1d(along, np.linspace(0, along[-1], POINTS_PER_RING))
    return np.column_stack([np.interp(steps, along, each) for each in closed.T])

"""The shapes and drawings that every label format is converted to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points
from cutis.errors import UsageError

# Labelling tools put the origin at a pixel's corner, and cutis at its centre.
HALF_PIXEL = 0.5
MAX_PIXELS = 250e6  # More than any camera gives, so a file that states a larger size is damaged.
ASPECT_TOLERANCE = 0.01  # Resizing rounds a photo's sides, and so changes their ratio a little.
CHECKED = "checked"  # The flag or tag with which a person approves a proposal without changing it.


@dataclass(frozen=True, eq=False)
class Shape:
    """`points` are the corners of a polygon or a line, or a click, or a bitmap's top left pixel.

    For an oval or a box they are the centre and the ends of two half-axes.
    """

    name: str  # The class as it was typed; empty if the file gives none.
    kind: Literal["oval", "box", "polygon", "line", "point", "bitmap"]
    points: Points
    bitmap: Mask | None = None
    lesion: str = ""  # Shapes that share this are one lesion, however many pieces they have.

    def __post_init__(self) -> None:
        if not (self.points.size and (np.abs(self.points) < 1e6).all()):
            raise ValueError(f"a {self.kind} has no usable coordinates")

    @property
    def bounds(self) -> Array:
        """The top left and the bottom right corner."""
        first = self.points[0]
        if self.bitmap is not None:
            return np.array([first, first + self.bitmap.shape[::-1]]) - HALF_PIXEL
        if self.kind in ("oval", "box"):
            axes = self.points[1:] - first
            half = np.hypot(*axes) if self.kind == "oval" else np.abs(axes).sum(0)
            return np.array([first - half, first + half])
        return np.array([self.points.min(0), self.points.max(0)])


@dataclass(frozen=True)
class MaskFile:
    """A PNG mask, read when it is needed."""

    path: Path
    name: str
    # The class of each colour, where one file holds several.
    colours: dict[tuple[int, ...], str] = field(default_factory=dict)
    spelling: str = ""  # The class as the file's path states it, if it does.


@dataclass(frozen=True)
class Drawing:
    """One file's labels for one photo. With no shapes and no mask, it means that the skin is clear."""

    file: Path
    photo: str  # As the file spells it.
    shapes: tuple[Shape, ...] = ()
    mask: MaskFile | None = None
    size: tuple[int, int] | None = None  # Width and height of the image that was drawn on.
    # False for COCO, where `size` may be from before the EXIF rotation and the shapes from after it.
    size_is_sure: bool = True
    relative: bool = False  # Coordinates are shares of the width and the height.
    whole_file: bool = False  # The file is about this photo alone, and has its stem.
    checked: bool | None = None  # Whether a person ticked the photo as done; None if there is no box.
    subject: str = ""
    labeller: str = ""

    @property
    def names(self) -> set[str]:
        if self.mask:
            return set(self.mask.colours.values()) or {self.mask.name}
        return {shape.name for shape in self.shapes}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Converts the errors that a malformed file causes into a UsageError that names the file."""
    try:
        yield
    except UsageError:
        raise
    except KeyError as error:
        raise UsageError(f"{path.name} is not valid {kind}: {error} is missing") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        SyntaxError,
        OverflowError,
        OSError,
        RecursionError,
    ) as error:
        raise UsageError(f"{path.name} is not valid {kind}: {error}") from error


def tool_points(coordinates: Any) -> Points:
    """A labelling tool's x and y, flat or in pairs, in the coordinates of cutis."""
    return np.array(coordinates, float).reshape(-1, 2) - HALF_PIXEL


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    size = int(float(width or 0)), int(float(height or 0))
    return size if min(size) > 0 else None


def same_aspect(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) <= ASPECT_TOLERANCE


def oval(name: str, centre: Array, radii: Any, degrees: float = 0.0, *, box: bool = False) -> Shape:
    """An ellipse, or the box around it, turned clockwise about its centre."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    axes = np.array([[cos, sin], [-sin, cos]]) * np.abs(np.broadcast_to(radii, 2))[:, None]
    return Shape(name, "box" if box else "oval", np.vstack([centre, centre + axes]))


def box(name: str, corners: Points, degrees: float = 0.0) -> Shape:
    return oval(name, corners.mean(0), np.ptp(corners, axis=0) / 2, degrees, box=True)


def from_runs(runs: Any, length: int, lines: int) -> tuple[int, Mask]:
    """Decodes alternate runs of off and on over `lines` lines of `length` pixels.

    Returns the index of the first marked line, and the lines from there to the last marked one.
    A small lesion in a large photo therefore takes little time and memory.
    """
    ends = np.cumsum(np.array(runs, np.int64))
    if length * lines > MAX_PIXELS or not len(ends) or ends[-1] != length * lines or min(runs) < 0:
        raise ValueError("a mask's run lengths do not add up to its size")
    if len(ends) < 2:
        return 0, np.zeros((0, length), bool)
    first, last = ends[0] // length, -(-ends[len(ends) // 2 * 2 - 1] // length)
    kept = np.diff(ends.clip(first * length, last * length), prepend=first * length)
    return int(first), np.repeat(np.arange(len(ends)) % 2 == 1, kept).reshape(-1, length)


def bitmaps(name: str, mask: Mask, corner: Any = (0, 0)) -> list[Shape]:
    """`mask` cropped to its bounding box, as a list of one shape. The list is empty if nothing is marked."""
    if not mask.any():
        return []
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    cut = mask[y : y + height, x : x + width].copy()
    return [Shape(name, "bitmap", np.array([corner], float).round() + np.array([x, y]), cut)]

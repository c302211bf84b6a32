"""A decoded photo."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from cutis.arrays import Affine, Array, Points, Rgb
from cutis.photo.colour import in_blocks
from cutis.photo.correction import Correction
from cutis.photo.icc import srgb_converter
from cutis.photo.resample import Pyramid


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright pixels in the file's own RGB space. `sample` gives any part of them in sRGB."""

    pixels: Array = field(repr=False)  # (height, width, 3) uint8 or uint16; transparent pixels are black
    icc: bytes | None = field(default=None, repr=False)  # The RGB profile of `pixels`; None is sRGB.
    jpeg_quality: int | None = None  # 1 to 100, on libjpeg's scale
    broken_profile: bool = False  # The file's colour space could not be read, and sRGB stands in for it.
    # For writing the photo back as it came: its RGB profile even if that is sRGB, and its transparency.
    profile: bytes | None = field(default=None, repr=False)
    rgba: Array | None = field(default=None, repr=False)
    taken: datetime | None = None  # By the camera's clock
    correction: Correction | None = field(default=None, repr=False)  # From the chart
    chart_error: float | None = None  # Mean delta E 2000 left on the chart's patches
    chart_corners: Points | None = field(default=None, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def calibrated(self) -> bool:
        return self.correction is not None

    def sample(self, to_photo: Affine, size: tuple[int, int]) -> Rgb:
        """A view of `size` (width, height), anti-aliased, with the edge repeated outside the photo.

        `to_photo` maps the view's pixel centres to the photo's: a scale, a turn, a shift, perhaps a mirror.
        """
        return self._to_srgb(self._pyramid.sample(to_photo, size))

    def sample_fast(self, to_photo: Affine, size: tuple[int, int]) -> Rgb:
        """A rougher and quicker `sample`, for where fine detail does not matter."""
        return self._to_srgb(self._pyramid.sample_fast(to_photo, size))

    def _to_srgb(self, rgb: Array) -> Rgb:
        if self.icc and (convert := srgb_converter(self.icc)):
            in_blocks(convert, rgb, out=rgb)
        if self.correction is not None:
            in_blocks(self.correction, rgb, out=rgb)
        return rgb

    @cached_property
    def _pyramid(self) -> Pyramid:
        return Pyramid(self.pixels)

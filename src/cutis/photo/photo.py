"""A decoded photo."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from cutis.arrays import Affine, Array, Points, Rgb
from cutis.photo.colour import in_blocks
from cutis.photo.correction import Correction
from cutis.photo.icc import srgb_converter
from cutis.photo.resample import Pyramid, StandIn


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded, upright photo in its own colour space. `sample` gives any part of it in sRGB.

    Attributes:
        pixels: (height, width, 3), uint8 or uint16. Transparent pixels are black.
        icc: The RGB profile of `pixels`, or None for sRGB.
        jpeg_quality: From 1 to 100 on libjpeg's scale, if the file was a JPEG.
        broken_profile: The file's colour space could not be read, so sRGB is assumed.
        profile: The file's RGB profile, even if that is sRGB. It is kept for saving an edited copy.
        rgba: The pixels with their alpha channel, if there was one.
        taken: When the photo was taken, by the camera's clock.
        simulated: It is a picture from `simulate`, and not a photograph.
        correction: The colour correction fitted to a chart, or to match another photo.
        chart_error: The mean delta E 2000 that remains on the chart's patches.
        chart_corners: Where the chart was found.
        jpeg_subsampled: The file was a JPEG with colour at a lower resolution than lightness.
        stand_in: A degraded copy of the face, made to match another photo. Samples are then taken from it.
    """

    pixels: Array = field(repr=False)
    icc: bytes | None = field(default=None, repr=False)
    jpeg_quality: int | None = None
    broken_profile: bool = False
    # For writing the photo back as it came: its RGB profile even if that is sRGB, and its transparency.
    profile: bytes | None = field(default=None, repr=False)
    rgba: Array | None = field(default=None, repr=False)
    taken: datetime | None = None
    simulated: bool = False
    correction: Correction | None = field(default=None, repr=False)
    chart_error: float | None = None
    chart_corners: Points | None = field(default=None, repr=False)
    jpeg_subsampled: bool = False
    stand_in: StandIn | None = field(default=None, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def calibrated(self) -> bool:
        return self.chart_error is not None

    @property
    def detail_px(self) -> float:
        """The size of the pixels that samples are taken from, in the photo's own."""
        return 1.0 if self.stand_in is None else self.stand_in.step

    def sample(self, to_photo: Affine, size: tuple[int, int]) -> Rgb:
        """Resamples the photo to `size` (width, height) in sRGB, with anti-aliasing.

        `to_photo` maps the result's pixel centres to the photo's, by scaling, rotation, translation and
        possibly reflection. Outside the photo, its edge is repeated.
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
    def _pyramid(self) -> Pyramid | StandIn:
        return self.stand_in or Pyramid(self.pixels)

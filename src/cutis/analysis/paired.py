"""A second photo of the same sitting, under polarised or UV light."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np

from cutis.analysis.faults import MAX_CLIPPED, MAX_CRUSHED
from cutis.analysis.options import Options
from cutis.arrays import Array, Rgb
from cutis.errors import PhotoError
from cutis.face.quality import assess_exposure
from cutis.face.view import SkinView
from cutis.face.window import compose
from cutis.measures.cells import SkinMap
from cutis.measures.withholding import Fault
from cutis.photo.colour import to_linear
from cutis.photo.load import Source, load_photo
from cutis.photo.photo import Photo

MAX_SHIFT_MM = 8.0  # A head in a booth moves less between two flashes.
MIN_MATCH = 0.05  # The height of the phase correlation's peak; unrelated photos give about 0.02.
MIN_PARALLEL_LIGHT = 0.95  # Of the cross-polarised photo's. At one exposure it has all that light, and more.
MEASURE_FROM = {"parallel": "translucency", "UV": "uv_spot_area_percent"}


def with_paired_photos(
    skin: SkinMap, photo: Photo, options: Options, needs: Collection[str]
) -> tuple[SkinMap, list[Fault]]:
    """`skin` with the paired photos that were given and are needed, and their faults."""
    parallel, uv, faults = None, None, list[Fault]()
    if options.parallel is not None and "tone" in needs:
        parallel, faults = _paired_view(options.parallel, "parallel", photo, skin.view, skin.labels)
    if options.uv is not None and "uv" in needs:
        uv, uv_faults = _paired_view(options.uv, "UV", photo, skin.view, skin.labels)
        faults += uv_faults
    return replace(skin, parallel=parallel, uv=uv), faults


def _paired_view(
    source: Source, kind: str, photo: Photo, view: SkinView, labels: Array
) -> tuple[Rgb, list[Fault]]:
    """Samples the paired photo at the same place as `view`, allowing for a small shift, and judges it."""
    try:
        other = load_photo(source)
    except PhotoError as error:
        raise PhotoError(error.code, f"the {kind} photo: {error.reason}") from error
    if other.size != photo.size:
        raise PhotoError("unmatched", f"the {kind} photo has another size: take both from one position")
    # The main photo's chart serves both, as the two are compared in the same units.
    other = Photo(other.pixels, other.icc, correction=photo.correction)
    ours, theirs = (
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (view.rgb, other.sample(view.to_photo, view.size))
    )
    (right, down), match = cv2.phaseCorrelate(ours, theirs, cv2.createHanningWindow(view.size, cv2.CV_32F))
    if not (match >= MIN_MATCH and np.hypot(right, down) * view.mm_per_px <= MAX_SHIFT_MM):
        raise PhotoError("unmatched", f"the {kind} photo does not line up: take both from one position")
    to_other = compose(view.to_photo, np.array([[1, 0, right], [0, 1, down]]))
    paired = replace(view, rgb=other.sample(to_other, view.size), to_photo=to_other)
    return paired.rgb, list(_faults(kind, other, paired, view, labels))


def _faults(kind: str, other: Photo, paired: SkinView, view: SkinView, labels: Array) -> Iterator[Fault]:
    spoils, exposures = [MEASURE_FROM[kind]], assess_exposure(other, paired, labels).items()
    dark = [region for region, each in exposures if each.crushed > MAX_CRUSHED]
    yield Fault("too_dark", f"the {kind} photo is underexposed: add light", spoils, dark)
    burnt = [region for region, each in exposures if each.burnt > MAX_CLIPPED]
    yield Fault("overexposed", f"the {kind} photo is overexposed: lower the exposure", spoils, burnt)
    if kind == "parallel":
        parallel, cross = (to_linear(each.rgb[..., 1][view.skin]).mean() for each in (paired, view))
        if parallel < MIN_PARALLEL_LIGHT * cross:
            reason = "the parallel photo is the darker one: swap the two, or take both at one exposure"
            yield Fault("unmatched", reason, spoils)

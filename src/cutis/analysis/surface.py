"""The sums of one photo that take no detector: colour, tone, texture and UV."""

from collections.abc import Collection

from cutis.analysis.companion import companion_view
from cutis.analysis.options import Options
from cutis.analysis.withholding import Fault
from cutis.arrays import Array
from cutis.face.view import SkinView
from cutis.measures.catalogue import Need
from cutis.measures.cells import Cells
from cutis.measures.colour import colour_sums, shine_sums, tone_sums, uv_sums
from cutis.measures.tally import Columns
from cutis.measures.texture import grey_levels, texture_sums
from cutis.photo.photo import Photo


def surface_sums(
    photo: Photo,
    view: SkinView,
    lab: Array,
    labels: Array,
    cells: Cells,
    needs: Collection[Need],
    options: Options,
) -> tuple[Columns, list[Fault]]:
    """The sums that `needs` call for, and the faults of the twin photos behind them."""
    sums: Columns = {}
    faults: list[Fault] = []
    if "colour" in needs:
        sums |= colour_sums(view, lab, cells)
        if "shine" in options.wanted:
            sums |= shine_sums(view, cells)
    if "tone" in needs:
        parallel = None
        if options.parallel is not None:
            parallel, faults = companion_view(options.parallel, "parallel", photo, view, labels)
        sums |= tone_sums(view, lab, cells, parallel)
    if "texture" in needs:
        sums |= texture_sums(view, grey_levels(view, lab[..., 0]), labels, cells)
    if "uv" in needs and options.uv is not None:
        uv, uv_faults = companion_view(options.uv, "UV", photo, view, labels)
        sums |= uv_sums(view, uv, cells)
        faults += uv_faults
    return sums, faults

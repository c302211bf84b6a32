"""One look for every plot, and plots as SVG that can sit inside a page."""

import io
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

# Okabe and Ito's palette, which holds for colour-blind readers; markers carry the same in black and white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
INK, SOFT, LINE = "#1c2430", "#5a6575", "#dde2e8"

_STYLE: Any = {
    "font.size": 8.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,  # a user's dollar signs are just text
    "axes.edgecolor": SOFT,
    "axes.labelcolor": SOFT,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "grid.color": LINE,
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "cutis",
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextmanager
def styled_figure(width_in: float, height_in: float, laid_out: bool = True) -> Iterator[Figure]:
    """Draw on the figure, and call `inline_svg`, inside the block."""
    with mpl.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        yield Figure((width_in, height_in), layout="constrained" if laid_out else None)


def inline_svg(figure: Figure, description: str) -> Markup:
    """Matplotlib escapes the figure's text. `description` is for screen readers."""
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
    drawing = buffer.getvalue().split("<svg", 1)[1]
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(drawing)


def series_styles() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each series in turn."""
    for colour, marker in zip(itertools.cycle(COLOURS), itertools.cycle(MARKERS)):
        yield {"color": colour, "marker": marker}

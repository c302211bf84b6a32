"""Measure a face from a photograph, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cutis.errors import CutisError, PhotoError, UsageError
from cutis.version import __version__

if TYPE_CHECKING:
    from cutis.analysis.pipeline import analyze
    from cutis.cleft.appraisal import appraise_cleft
    from cutis.simulation.simulate import simulate
    from cutis.study.study import Study

__all__ = [
    "CutisError",
    "PhotoError",
    "Study",
    "UsageError",
    "__version__",
    "analyze",
    "appraise_cleft",
    "simulate",
]

# Loaded on first use, so that `cutis --help` needs no numeric library.
_HOMES = {
    "analyze": "cutis.analysis.pipeline",
    "appraise_cleft": "cutis.cleft.appraisal",
    "simulate": "cutis.simulation.simulate",
    "Study": "cutis.study.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cutis' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

"""Picks the detector that the user's options name, and keeps it loaded."""

from functools import lru_cache
from pathlib import Path

from cutis.errors import UsageError
from cutis.features.classical import ClassicalDetector
from cutis.features.detection import Detector
from cutis.features.model import MANIFEST, SHIPPED, read_model
from cutis.features.network import NetworkDetector


def load_detector(
    detector: str = "network", model: Path | str | None = None, device: str = "cpu"
) -> Detector:
    """The shipped networks, a lab's `model` folder backed by them, or the classical baselines."""
    if detector == "classical":
        if model is not None:
            raise UsageError("the classical detector takes no model: leave out one of the two options")
        return ClassicalDetector()
    if detector != "network":
        raise UsageError(f"unknown detector {detector!r}: use network or classical")
    folders = (SHIPPED,) if model is None else (Path(model).resolve(), SHIPPED)
    return _load_networks(folders, device, _written_at(folders[0]))


def _written_at(folder: Path) -> tuple[int, ...]:
    """Part of the cache's key, so that a model trained again in place is read again."""
    names = [MANIFEST, *(network.file for network in read_model(folder).networks)]
    return tuple((folder / name).stat().st_mtime_ns for name in names)


@lru_cache(maxsize=4)
def _load_networks(folders: tuple[Path, ...], device: str, written_at: tuple[int, ...]) -> Detector:
    return NetworkDetector(*folders, device=device)

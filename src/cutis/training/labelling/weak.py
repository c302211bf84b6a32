"""Writes the Photocopy filter's pores as masks to train on."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.errors import PhotoError
from cutis.files import write_bytes
from cutis.photo.encode import png_bytes
from cutis.training.labels.dataset import Sample
from cutis.training.photocopy import PhotocopyDetector
from cutis.training.run import Run
from cutis.training.survey import found_marks, resolved


def write_weak_masks(samples: Sequence[Sample], folder: Path, options: Options, run: Run) -> int:
    """Writes `NAME_pores.png` for each photo that has none yet, and returns how many that was."""
    write = partial(_write_weak_mask, folder=folder, options=options)
    fresh = [sample for sample in samples if not _mask_path(sample, folder).exists()]
    return len(run.each("Filtering", write, fresh))


def _mask_path(sample: Sample, folder: Path) -> Path:
    inner = [part for part in Path(sample.name).parent.parts if part not in ("..", Path(sample.name).anchor)]
    return folder.joinpath(*inner, f"{sample.path.stem}_pores.png")


def _write_weak_mask(sample: Sample, folder: Path, options: Options) -> None:
    subject = open_face(sample.path, options)
    mask = found_marks(PhotocopyDetector(), subject, resolved(subject, ["pores"]))["pores"].mask
    if (path := _mask_path(sample, folder)).exists():
        raise PhotoError("name_clash", f"another photo's mask is named {path.name}: give their common folder")
    write_bytes(path, png_bytes(mask))

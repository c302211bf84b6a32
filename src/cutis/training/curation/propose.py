"""Writes machine-made labels: proposals for a person to correct, and weak masks of pores.

A label that already exists is never overwritten, because someone may have corrected it.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.annotations.labelme import write_labelme
from cutis.annotations.shapes import CHECKED
from cutis.errors import PhotoError, UsageError
from cutis.features.kinds import Feature, kind_of
from cutis.files import write_bytes, write_json
from cutis.outputs import Output
from cutis.photo.encode import png_bytes, to_uint8
from cutis.photo.folders import find_photos
from cutis.training.curation.tracing import to_shapes
from cutis.training.labels.classes import UNCERTAIN, in_order
from cutis.training.labels.cvat import write_cvat
from cutis.training.labels.dataset import Sample
from cutis.training.labels.read import read_json
from cutis.training.labels.rounds import (
    CVAT_FOLDER,
    RECORDS_FOLDER,
    Proposal,
    is_round,
    outline,
    read_proposal,
    record_path,
)
from cutis.training.photocopy import PhotocopyDetector
from cutis.training.photos import Run, detector_for, found_marks, resolvable_features


def default_features(options: Options) -> list[Feature]:
    """What to propose unless the user says. A face has thousands of pores, so dots come only on request."""
    features = detector_for(options).features
    return [feature for feature in features if kind_of(feature).shape != "dots"] or [*features]


def check_round(folder: Path, overwrite: bool) -> Output:
    """Refuses a folder that cannot take proposals. Returns the files for CVAT, which every run replaces."""
    if not is_round(folder) and any(folder.glob("[!.]*")):
        raise UsageError(f"{folder} holds other files: name a new folder for the round")
    for_cvat = Output(folder / CVAT_FOLDER, "a round", ["labels.json", "annotations.xml"], overwrite)
    for_cvat.check()
    return for_cvat


def propose(
    samples: Sequence[Sample],
    folder: Path,
    features: Sequence[Feature],
    options: Options,
    run: Run,
    overwrite: bool = False,
) -> int:
    """Adds proposals for the photos that the round in `folder` lacks, and returns their number.

    Each gets an upright copy without metadata, so that any tool opens it and shows it the same way up.
    """
    detector_for(options, features)
    for_cvat = check_round(folder, overwrite)
    (folder / RECORDS_FOLDER).mkdir(parents=True, exist_ok=True)
    stems = _free_stems(samples, folder)
    write = partial(_write_proposal, features=features, options=options)
    fresh = [(sample, folder / f"{stems[sample.path]}.png") for sample in samples if sample.path in stems]
    written = len(run.each("Proposing", write, fresh, name=lambda job: job[0].name))
    with for_cvat.writing() as scratch:
        _write_for_cvat(folder, scratch)
    return written


def _proposals(folder: Path) -> dict[Path, Proposal]:
    copies = (
        folder / f"{record.stem}.png" for record in sorted((folder / RECORDS_FOLDER).glob("[!.]*.json"))
    )
    return {copy: proposal for copy in copies if (proposal := read_proposal(copy))}


def _free_stems(samples: Sequence[Sample], folder: Path) -> dict[Path, str]:
    """An unused file name for each photo that still needs a proposal."""
    proposals = _proposals(folder)
    earlier = {proposal.digest: copy for copy, proposal in proposals.items()}
    taken = {path.stem.casefold() for path in (*folder.iterdir(), *proposals)}
    names = dict(find_photos(sample.path for sample in samples))
    stems = {}
    for sample in samples:
        if copy := earlier.get(sample.digest):
            if not copy.exists() and not copy.with_suffix(".json").exists():
                stems[sample.path] = copy.stem
        else:
            name = names[sample.path]
            stems[sample.path] = f"{name}_{sample.digest[:8]}" if name.casefold() in taken else name
    return stems


def _write_proposal(job: tuple[Sample, Path], features: Sequence[Feature], options: Options) -> None:
    sample, copy = job
    face, detector = open_face(sample.path, options), detector_for(options)
    photo, found = face.photo, found_marks(detector, face, resolvable_features(face, features))
    shapes = {feature: to_shapes(feature, marks) for feature, marks in found.items()}
    marks = {feature: outline(drawn).round(2).tolist() for feature, drawn in shapes.items()}
    pixels = png_bytes(to_uint8(photo.sample(np.eye(2, 3), photo.size)))
    # Write the record first. Without it, the proposal would be mistaken for a person's labels.
    proposal = Proposal(photo=sample.name, digest=sample.digest, detector=detector.name, marks=marks)
    write_json(record_path(copy), proposal.model_dump())
    every = [shape for drawn in shapes.values() for shape in drawn]
    write_labelme(copy.with_suffix(".json"), copy.name, photo.size, every)
    write_bytes(copy, pixels)


def _write_for_cvat(folder: Path, into: Path) -> None:
    proposals = _proposals(folder)
    files = [copy.with_suffix(".json") for copy in proposals if copy.exists()]
    write_cvat(into / "annotations.xml", (d for f in files if f.exists() for d in read_json(f)))
    features = in_order(feature for proposal in proposals.values() for feature in proposal.marks)
    labels = [(feature, f"#{bytes(kind_of(feature).colour).hex()}", "any") for feature in features]
    labels += [(UNCERTAIN, "#ff00c8", "any"), (CHECKED, "#808080", "tag")]
    write_json(
        into / "labels.json",
        [{"name": name, "color": colour, "type": kind, "attributes": []} for name, colour, kind in labels],
    )


def write_weak_masks(samples: Sequence[Sample], folder: Path, options: Options, run: Run) -> int:
    """Writes `NAME_pores.png` for each photo that has none yet, and returns their number."""
    write = partial(_write_weak_mask, folder=folder, options=options)
    fresh = [sample for sample in samples if not _mask_path(sample, folder).exists()]
    return len(run.each("Filtering", write, fresh))


def _mask_path(sample: Sample, folder: Path) -> Path:
    inner = [part for part in Path(sample.name).parent.parts if part not in ("..", Path(sample.name).anchor)]
    return folder.joinpath(*inner, f"{sample.path.stem}_pores.png")


def _write_weak_mask(sample: Sample, folder: Path, options: Options) -> None:
    face = open_face(sample.path, options)
    mask = found_marks(PhotocopyDetector(), face, resolvable_features(face, ["pores"]))["pores"].mask
    if (path := _mask_path(sample, folder)).exists():
        raise PhotoError("name_clash", f"another photo's mask is named {path.name}: give their common folder")
    write_bytes(path, png_bytes(mask))

"""Model folders: those that a training run starts from, and the one that it writes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.features.model import MANIFEST, SHIPPED, ModelSpec, NetworkSpec, read_model, write_model
from cutis.files import replacing
from cutis.training.fitting.presets import Preset
from cutis.training.labels.dataset import model_features
from cutis.training.split import Seen, write_seen


def starting_folders(
    features: Sequence[Feature], preset: Preset, start: Path | None, afresh: bool
) -> list[Path]:
    """The models to fine-tune, in order of preference. The shipped one supplies what `start` lacks."""
    if afresh and start:
        raise UsageError("--afresh and --from contradict each other: leave one out")
    uses_shipped = preset.fine_tunes and not afresh and not set(features).isdisjoint(model_features(SHIPPED))
    return ([start] if start else []) + ([SHIPPED] if uses_shipped else [])


def reporting(spec: NetworkSpec, thresholds: dict[Feature, float]) -> NetworkSpec:
    """The same network, reporting just these features, in a file named for them."""
    return spec.model_copy(update={"thresholds": thresholds, "file": f"{'-'.join(thresholds)}.onnx"})


def carry_over(start: Path | None, features: Sequence[Feature], scratch: Path) -> list[NetworkSpec]:
    """Copies the starting model's networks for the features that this run did not train."""
    kept = []
    for spec in read_model(start).networks if start else ():
        if start and (rest := {f: value for f, value in spec.thresholds.items() if f not in features}):
            kept.append(reporting(spec, rest))
            shutil.copyfile(start / spec.file, scratch / kept[-1].file)
    return kept


def publish(model: ModelSpec, seen: Seen, scratch: Path, folder: Path) -> None:
    """Writes the model. `model.json` is absent until the end, so new networks never use old thresholds."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for spec in model.networks:
        with replacing(folder / spec.file) as path:
            shutil.copyfile(scratch / spec.file, path)
    write_seen(folder, seen)
    write_model(folder, model)
    for checkpoint in folder.glob("checkpoint.*.*.pt"):
        checkpoint.unlink()

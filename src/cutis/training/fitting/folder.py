"""The files of a model folder: its checkpoints while it trains, and then the finished model."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.features.model import MANIFEST, ModelSpec, NetworkSpec, read_model, write_model
from cutis.files import replacing
from cutis.training.fitting.starts import reporting
from cutis.training.networks import Network
from cutis.training.seen import Seen, write_seen


def checkpoint_for(
    folder: Path, network: Network, spec: NetworkSpec, causes: object, overwrite: bool
) -> Path:
    """Named for the first weights and all else that shapes the run, so it is never resumed on other data."""
    identity, stem = hashlib.sha256(repr(causes).encode()), Path(spec.file).stem
    for weight in network.state_dict().values():
        identity.update(weight.numpy().tobytes())
    path = folder / f"checkpoint.{stem}.{identity.hexdigest()[:16]}.pt"
    if not (overwrite or path.exists()) and any(folder.glob(f"checkpoint.{stem}.*.pt")):
        raise UsageError(
            f"{folder} holds an unfinished run with other photos, labels, options or release of cutis: "
            "repeat that command to resume it, or add --overwrite"
        )
    return path


def carry_over(start: Path | None, features: Sequence[Feature], scratch: Path) -> list[NetworkSpec]:
    """Keeps what a lab's model had learnt of the features that this run did not train."""
    kept = []
    for spec in read_model(start).networks if start else ():
        if start and (rest := {f: value for f, value in spec.thresholds.items() if f not in features}):
            kept.append(reporting(spec, rest))
            shutil.copyfile(start / spec.file, scratch / kept[-1].file)
    return kept


def publish(model: ModelSpec, seen: Seen, scratch: Path, folder: Path) -> None:
    """The manifest goes first and comes back last, so new networks never run at old thresholds."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for spec in model.networks:
        with replacing(folder / spec.file) as path:
            shutil.copyfile(scratch / spec.file, path)
    write_seen(folder, seen)
    write_model(folder, model)
    for checkpoint in folder.glob("checkpoint.*.*.pt"):
        checkpoint.unlink()

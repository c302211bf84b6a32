"""python -m cutis.training.cleft WORK_FOLDER [normaliser] [scars] [locator] [stylegan2]

Trains the named networks (all by default) on `$CUTIS_DATA/train`, and writes them into the package.
An interrupted run goes on from its checkpoint in the work folder.
"""

import os
import sys
from pathlib import Path

from cutis.cleft.locate import LOCATOR_FILE
from cutis.cleft.network import NETWORK_FILE, SCARS_FILE
from cutis.cleft.stylegan2.checkpoint import write_checkpoint
from cutis.cleft.stylegan2.normaliser import GENERATOR_FILE
from cutis.training.cleft.faces import FOLDERS, find_faces, training_crops
from cutis.training.cleft.locator import other_photos, train_locator
from cutis.training.cleft.normaliser import train_normaliser
from cutis.training.cleft.scars import train_scar_finder
from cutis.training.cleft.stylegan import train_generator
from cutis.training.export import export_onnx

NETWORKS = ("normaliser", "scars", "locator", "stylegan2")


def _report(step: int, loss: float) -> None:
    if step % 250 == 0:
        print(f"step {step}: loss {loss:.3f}", file=sys.stderr)


def main(work: Path, names: list[str]) -> None:
    train = Path(os.environ["CUTIS_DATA"], "train")
    crops = training_crops(find_faces(train, FOLDERS, work / "meshes.npz"))
    if "normaliser" in names:
        export_onnx(train_normaliser(crops, work, _report), NETWORK_FILE)
    if "scars" in names:
        export_onnx(train_scar_finder(crops, work / "scars.pt", _report), SCARS_FILE)
    if "locator" in names:
        export_onnx(
            train_locator(crops, other_photos(train), work / "locator.pt", _report), LOCATOR_FILE, inputs=3
        )
    if "stylegan2" in names:
        write_checkpoint(train_generator(crops, work / "stylegan2.pt", _report), GENERATOR_FILE)


if __name__ == "__main__":
    if len(sys.argv) < 2 or "CUTIS_DATA" not in os.environ or not set(sys.argv[2:]) <= set(NETWORKS):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:] or list(NETWORKS))

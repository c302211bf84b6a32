"""Trains the shipped detectors on `$CUTIS_DATA/train`. A run that was stopped goes on where it was."""

import argparse
import os
import sys
from pathlib import Path

from cutis.features.model import SHIPPED
from cutis.training.shipped import recipe
from cutis.training.shipped.sources import read_sources
from cutis.training.shipped.tasks import TASKS

REPORT_EVERY = 500


def _report(step: int, loss: float) -> None:
    if step % REPORT_EVERY == 0:
        print(f"  step {step}: loss {loss:.4f}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser("python -m cutis.training.shipped", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for checkpoints and review sheets")
    parser.add_argument(
        "-o", "--output", type=Path, default=SHIPPED, help="by default, the package's own model"
    )
    parser.add_argument("--until-review", action="store_true", help="stop when the sheets are written")
    arguments = parser.parse_args()
    train = Path(os.environ.get("CUTIS_DATA", ""), "train")
    if not (train / "london").is_dir():
        parser.error("set CUTIS_DATA to the folder that holds train/london")
    sources = read_sources(train)
    networks = {}
    for name, task in TASKS.items():
        print(name, file=sys.stderr)
        first = recipe.first_phase(task, sources, arguments.work, _report)
        labelled = recipe.label_real_features(task, sources, first, arguments.work / "review")
        if not arguments.until_review:
            networks[name] = recipe.second_phase(task, labelled, first, arguments.work, _report)
    if networks:
        recipe.write_folder(arguments.output, networks)


if __name__ == "__main__":
    main()

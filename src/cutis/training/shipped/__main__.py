"""Trains the shipped detectors on `$CUTIS_DATA/train`. A run that was stopped goes on where it was."""

import argparse
import os
import sys
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from cutis.features.model import SHIPPED
from cutis.training.export import restore_network
from cutis.training.shipped import TASKS, recipe
from cutis.training.shipped.sources import read_sources

REPORT_EVERY = 500


def _report(step: int, loss: float) -> None:
    if step % REPORT_EVERY == 0:
        print(f"  step {step}: loss {loss:.4f}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser("python -m cutis.training.shipped", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for aligned photos, checkpoints and review sheets")
    parser.add_argument(
        "-o", "--output", type=Path, default=SHIPPED, help="by default, the package's own model"
    )
    parser.add_argument("--only", choices=TASKS, help="train this network, and keep the output's others")
    parser.add_argument("--start", type=Path, help="a model folder whose networks replace the first phase")
    parser.add_argument("--steps", type=int, help="the length of the second phase")
    parser.add_argument(
        "--average", action="store_true", help="average the new weights with those of --start"
    )
    parser.add_argument("--until-review", action="store_true", help="stop when the sheets are written")
    arguments = parser.parse_args()
    if arguments.average and (not arguments.start or arguments.start.resolve() == arguments.output.resolve()):
        parser.error("--average needs --start, in a folder other than the output")
    train = Path(os.environ.get("CUTIS_DATA", ""), "train")
    if not (train / "london").is_dir():
        parser.error("set CUTIS_DATA to the folder that holds train/london")
    work = arguments.work
    sources = lru_cache(maxsize=1)(partial(read_sources, train, work / "sources"))
    for task in [TASKS[arguments.only]] if arguments.only else TASKS.values():
        print(task.name, file=sys.stderr)
        file = f"{task.name}.onnx"
        if arguments.steps:
            task = replace(task, steps=(task.steps[0], arguments.steps))
        if arguments.start:
            first = restore_network(arguments.start / file)
        else:
            first = recipe.first_phase(task, task.photos(sources), work, _report)
        labelled = task.label(sources, recipe.predictor(task, first), work / "review")
        if not arguments.until_review:
            recipe.write_network(
                arguments.output, task, recipe.second_phase(task, labelled, first, work, _report)
            )
            if arguments.average:
                recipe.average_with_start(arguments.output / file, arguments.start / file)


if __name__ == "__main__":
    main()

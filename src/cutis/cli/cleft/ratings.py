"""`cutis evaluate --ratings`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cutis.cli import labelled
from cutis.cli.cleft.options import gathered
from cutis.errors import UsageError


def evaluate_ratings(
    tables: Sequence[Path], output: Path | None, as_json: bool, given: Mapping[str, Any]
) -> None:
    """`given` holds all of the command's arguments."""
    from cutis.report.cleft.ratings import evaluate_table, save_evaluation

    if len(tables) > 1:
        raise UsageError("--ratings takes one table, which names its photos")
    options = gathered(given)
    if output:
        output.mkdir(parents=True, exist_ok=True)  # Fails before the work, not after it.
    with labelled.reported_run(given["workers"]) as run:
        progress = partial(run.on_progress, "Appraising")
        evaluation = evaluate_table(
            tables[0], options, given["points"], run.workers, progress, run.refused.__setitem__
        )
        titled = {
            "agreement": (
                f"Agreement on {len(evaluation.photos)} photos, with 95% intervals",
                evaluation.summary,
            ),
            "ablation": ("\nEach step switched on and off", evaluation.ablation),
        }
        for name, (title, rows) in titled.items():
            if not as_json:
                print(title)
            labelled.print_rows([{"table": name, **row} for row in rows] if as_json else rows, as_json)
        if output:
            save_evaluation(evaluation, output)
            labelled.tell(f"Tables, a plot and scale.json are in {output}")

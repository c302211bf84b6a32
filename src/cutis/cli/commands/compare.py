import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cutis.cli import options as shared
from cutis.errors import PhotoError

if TYPE_CHECKING:
    from cutis.analysis.options import Options


@shared.analysis_options(leave_out=["cohort", "parallel", "uv"])
def command(
    options: "Options",
    before: Annotated[Path, Argument(metavar="BEFORE", help="The earlier photo.", show_default=False)],
    after: Annotated[Path, Argument(metavar="AFTER", help="The later photo.", show_default=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write the report and tables here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    noise: Annotated[
        Path | None, Option(metavar="FILE", help="A study's reliability.csv, by which changes are judged.")
    ] = None,
    after_flipped: Annotated[
        bool, Option("--after-flipped", help="AFTER is a mirror image beside BEFORE.")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Compare two photos of one person on the skin that both show, and follow their lesions."""
    from cutis.analysis.result import refusal
    from cutis.report.pair import comparison_output, pair_summary, save_comparison
    from cutis.report.text import printable
    from cutis.study.noise import read_noise
    from cutis.study.pair import compare_shots, measure_shot

    if output is not None:
        comparison_output(output, overwrite, [before, after, noise]).check()
    limits = None if noise is None else read_noise(noise)
    shots = []
    try:
        for photo, own in (
            (before, options),
            (after, replace(options, mirrored=options.mirrored != after_flipped)),
        ):
            shots.append(measure_shot(photo, own, str(photo)))
        comparison = compare_shots(shots[0], shots[1], limits)
    except PhotoError as error:
        refused = str(after if shots else before)
        print(printable(f"{refused}: refused: {error.reason}"), file=sys.stderr)
        if as_json:
            print(json.dumps(refusal(refused, error) | {"before": str(before), "after": str(after)}))
        raise typer.Exit(1) from None
    if output is not None:
        save_comparison(comparison, output, overwrite)
    print(json.dumps(comparison.to_dict()) if as_json else pair_summary(comparison))
    if output is not None:
        print(f"Results are in {output}", file=sys.stderr)

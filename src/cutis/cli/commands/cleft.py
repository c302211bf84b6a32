import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cutis.cleft.options import CleftOptions
from cutis.cli import cleft
from cutis.cli import options as shared
from cutis.cli.progress import print_result, progress_bar
from cutis.errors import UsageError


@cleft.cleft_options()
def command(
    appraising: CleftOptions,
    photos: shared.Photos,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write scores and reports here.")
    ] = None,
    as_json: shared.JsonLines = False,
    after: Annotated[Path | None, Option(metavar="PHOTO", help="The same person after surgery.")] = None,
    ages: Annotated[str | None, Option(metavar="A,B", help="At the two photos, as in 3m,5y.")] = None,
    after_mm_per_px: Annotated[float | None, Option(metavar="X", help="The later photo's own scale.")] = None,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
    points: cleft.Points = None,
) -> None:
    """Locate and score a cleft lip anomaly, and its change after surgery."""
    from cutis.report.cleft.folder import appraise_change, appraise_photos
    from cutis.report.cleft.page import cleft_summary

    if after is None and (ages, after_mm_per_px) != (None, None):
        raise UsageError("--ages and --after-mm-per-px belong to a comparison: add --after PHOTO")
    refused = 0
    with progress_bar("Appraising") as progress:
        if after is None:
            results = appraise_photos(photos, appraising, points, output, workers, progress, overwrite)
        else:
            results = appraise_change(
                photos, after, ages, appraising, points, output, progress, overwrite, after_mm_per_px
            )
        for result in results:
            refused += result["status"] == "refused"
            print_result(result, cleft_summary, as_json)
    if after is not None and refused:
        print("There is no comparison: it needs both photos", file=sys.stderr)
    if output is not None:
        print(f"Results are in {output}", file=sys.stderr)
    raise typer.Exit(1 if refused else 0)

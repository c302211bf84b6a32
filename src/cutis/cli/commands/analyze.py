import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cutis.cli import options as shared
from cutis.cli.progress import print_result, progress_bar

if TYPE_CHECKING:
    from cutis.analysis.options import Options


@shared.analysis_options()
def command(
    options: "Options",
    photos: shared.Photos,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write measures, masks and reports here."),
    ] = None,
    visit: Annotated[
        bool, typer.Option("--visit", help="The photos are views of one face, and give one result.")
    ] = False,
    as_json: shared.JsonLines = False,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
) -> None:
    """Measure colour, texture, pores, wrinkles, spots and acne in face photos."""
    from cutis.report.folder import analyze_photos
    from cutis.report.text import cohort_limits, summary

    done, refused, limits = 0, 0, ""
    brief = output is not None or (not visit and (len(photos) > 1 or photos[0].is_dir()))
    with progress_bar("Measuring") as progress:
        results: Iterable[dict[str, Any]]
        if visit:
            from cutis.report.visit import analyze_as_visit

            results = [analyze_as_visit(photos, options, output, overwrite)]
        else:
            results = analyze_photos(photos, options, output, workers, progress, overwrite)
        for result in results:
            done += 1
            refused += result["status"] == "refused"
            print_result(result, lambda each: summary(each, brief), as_json)
            for each in result.get("left_out", ()):
                refused += 1
                print(summary(each), file=sys.stderr)
            if result["status"] == "ok" and not as_json:
                limits = limits or cohort_limits(result)
    if brief and limits:
        print(limits, file=sys.stderr)
    if done > 1:
        print(f"{done - refused} of {done} photos were measured.", file=sys.stderr)
    if output is not None:
        print(f"Results are in {output}", file=sys.stderr)
    raise typer.Exit(1 if refused else 0)

import sys
from pathlib import Path
from typing import Annotated

import typer

from cutis.cli import options as shared
from cutis.cli.progress import progress_bar
from cutis.cli.results import print_result


def command(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", show_default=False)],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write measures, masks and reports here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object for each photo.")] = False,
    measures: shared.Measures = None,
    cohort: shared.Cohort = None,
    workers: shared.Workers = None,
    closeup: shared.Closeup = False,
    mm_per_px: shared.MmPerPx = None,
    mirrored: shared.Mirrored = False,
    chart: shared.Chart = False,
    parallel: shared.Parallel = None,
    uv: shared.Uv = None,
    detector: shared.DetectorName = "network",
    model: shared.Model = None,
    device: shared.Device = "cpu",
) -> None:
    """Measure colour, texture, pores, wrinkles, spots and acne in face photos."""
    from cutis.analysis.options import Options
    from cutis.report.folder import analyze_photos
    from cutis.report.text import cohort_limits, summary

    options = Options(
        closeup=closeup,
        mm_per_px=mm_per_px,
        mirrored=mirrored,
        chart=chart,
        parallel=parallel,
        uv=uv,
        measures=measures,
        detector=detector,
        model=model,
        device=device,
        cohort=cohort,
    )
    done, refused, limits = 0, 0, ""
    brief = output is not None or len(photos) > 1 or photos[0].is_dir()
    with progress_bar("Measuring") as progress:
        for result in analyze_photos(photos, options, output, workers, progress):
            done += 1
            refused += result["status"] == "refused"
            print_result(result, lambda each: summary(each, brief), as_json)
            if result["status"] == "ok" and not as_json:
                limits = limits or cohort_limits(result)
    if brief and limits:
        print(limits, file=sys.stderr)
    if done > 1:
        print(f"{done - refused} of {done} photos were measured.", file=sys.stderr)
    if output is not None:
        print(f"Results are in {output}", file=sys.stderr)
    raise typer.Exit(1 if refused else 0)

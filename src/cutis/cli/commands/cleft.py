import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cutis.cli import options as shared
from cutis.cli.cleft import options as cleft
from cutis.cli.progress import progress_bar
from cutis.cli.results import print_result
from cutis.errors import UsageError


def command(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", show_default=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write scores and reports here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object for each photo.")] = False,
    after: Annotated[Path | None, Option(metavar="PHOTO", help="The same person after surgery.")] = None,
    ages: Annotated[str | None, Option(metavar="A,B", help="At the two photos, as in 3m,5y.")] = None,
    scale: Annotated[
        Path | None, Option(metavar="FILE", help="Your rating scale, from cutis evaluate --ratings.")
    ] = None,
    workers: shared.Workers = None,
    points: cleft.Points = None,
    normaliser: cleft.Normaliser = "network",
    checkpoint: cleft.Checkpoint = None,
    projection_steps: cleft.ProjectionSteps = 450,
    adaptation_steps: cleft.AdaptationSteps = 50,
    heat_map: cleft.HeatMap = "pse",
    colour: cleft.Colour = "ycbcr",
    erosion: cleft.Erosion = "heat",
    erosion_mm: cleft.ErosionMm = 0.8,
    mask: cleft.MaskName = "mouth",
    even_exposure: cleft.EvenExposure = True,
    closeup: Annotated[
        bool,
        Option(
            "--closeup",
            help="A crop of the nose and mouth: look for no face.",
            rich_help_panel="About the photo",
        ),
    ] = False,
    mm_per_px: shared.MmPerPx = None,
    mirrored: shared.Mirrored = False,
    chart: shared.Chart = False,
    device: Annotated[str, Option(metavar="cpu|cuda", help="Where networks run.")] = "cpu",
) -> None:
    """Locate and score a cleft lip anomaly, and its change after surgery."""
    given = locals()
    from cutis.report.cleft.folder import appraise_change, appraise_photos
    from cutis.report.cleft.text import cleft_summary

    options = cleft.gathered(given)
    if ages is not None and after is None:
        raise UsageError("--ages belongs to a comparison: add --after PHOTO")
    refused = 0
    with progress_bar("Appraising") as progress:
        if after is None:
            results = appraise_photos(photos, options, points, output, workers, progress)
        else:
            results = appraise_change(photos, after, ages, options, points, output, progress)
        for result in results:
            refused += result["status"] == "refused"
            print_result(result, cleft_summary, as_json)
    if after is not None and refused:
        print("There is no comparison: it needs both photos", file=sys.stderr)
    if output is not None:
        print(f"Results are in {output}", file=sys.stderr)
    raise typer.Exit(1 if refused else 0)

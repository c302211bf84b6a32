from pathlib import Path
from typing import Annotated

from typer import Option

from cutis.cli import options as shared
from cutis.cli.progress import progress_bars


def command(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Write the photos and reports here.")
    ] = Path("demo"),
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
) -> None:
    """Try cutis with no photos of your own: render some skin and a small trial, and report on them."""
    from cutis.demo.run import run_demo

    with progress_bars() as progress:
        reports = run_demo(output, overwrite, workers, progress)
    width = max(len(str(report.path)) for report in reports)
    print("The skin in this demo is rendered. Open these pages in a browser:")
    for report in reports:
        print(f"  {report.path!s:{width}}  {report.shows}")
    print("To measure a photo of your own: cutis analyze PHOTO -o results")

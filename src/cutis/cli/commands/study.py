import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cutis.cli import options as shared
from cutis.cli.progress import progress_bar


def _plan(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Analysis plan")


def command(
    manifest: Annotated[
        Path, typer.Argument(metavar="MANIFEST", help="A CSV or xlsx file.", show_default=False)
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the report, the tables and the cache.")
    ],
    control: Annotated[str | None, _plan("ARM", "The arm that the others are compared with.")] = None,
    primary: Annotated[str | None, _plan("MEASURE:REGION:DAY", "The primary endpoint.")] = None,
    visits: Annotated[str, _plan("0,14,28", "Planned days after the baseline; otherwise inferred.")] = "",
    baseline: Annotated[str | None, _plan("DAY|VISIT", "The baseline, if it follows a run-in.")] = None,
    covariates: Annotated[str, _plan("A,B", "Columns to adjust for.")] = "",
    feature: Annotated[str, _plan("MEASURE[:REGION],...", "What to plot and model; else what moved.")] = "",
    lower_is_better: Annotated[str, _plan("A,B", "Measures that improve by falling.")] = "",
    higher_is_better: Annotated[str, _plan("A,B", "Measures that improve by rising.")] = "",
    windows: Annotated[str, _plan("DAYS", "The last day of each time window.")] = "10,20,30",
    clean_days: Annotated[int, _plan("N", "Length of the window that finds outliers.")] = 3,
    clean_sd: Annotated[float, _plan("X", "An outlier's distance from that window's mean.")] = 2.0,
    detect_percent: Annotated[float, _plan("X", "The change that a next trial is sized for.")] = 10.0,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read 01/02/2024.")] = None,
    faces: Annotated[bool, typer.Option("--faces", help="Show some subjects' photos in the report.")] = False,
    measures: shared.Measures = None,
    workers: shared.Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler; a remote one needs tls://.")
    ] = None,
    closeup: shared.Closeup = False,
    mm_per_px: shared.MmPerPx = None,
    mirrored: shared.Mirrored = False,
    chart: shared.Chart = False,
    detector: shared.DetectorName = "network",
    model: shared.Model = None,
    device: shared.Device = "cpu",
) -> None:
    """Turn a trial's photos, or its table of values, into an efficacy report."""
    from cutis.report.study.findings import terminal_lines
    from cutis.study.result import REPORT_FILE
    from cutis.study.study import Study

    study = Study(
        manifest,
        control=control,
        primary=primary,
        visits=visits,
        baseline=baseline,
        date_order=date_order,
        covariates=covariates,
        feature=feature,
        lower_is_better=lower_is_better,
        higher_is_better=higher_is_better,
        windows=windows,
        clean_days=clean_days,
        clean_sd=clean_sd,
        detect_percent=detect_percent,
        measures=measures,
        closeup=closeup,
        mm_per_px=mm_per_px,
        mirrored=mirrored,
        chart=chart,
        detector=detector,
        model=model,
        device=device,
    )
    with progress_bar("Measuring") as progress:
        result = study.run(output, workers=workers, scheduler=scheduler, progress=progress)
    report = output / REPORT_FILE
    # Saving tables removes the report, so one that is still there is theirs. Only its photos can differ.
    if faces or not report.exists() or b"<img" in report.read_bytes():
        from cutis.report.study.page import write_report

        write_report(result, output, faces)
    for line in terminal_lines(result):
        print(line)
    overview, photos = result.overview, result.overview.photos
    print(f"Design: {overview.design.kind}; subjects: {overview.subjects}", file=sys.stderr)
    if photos.listed:
        counts = f"{photos.listed} photos listed, {photos.measured} newly measured, {photos.refused} refused"
        print(counts + " (exclusions.csv gives the reasons)" * bool(photos.refused), file=sys.stderr)
    if unused := overview.unused_columns:
        print(f"Columns not used: {', '.join(map(repr, unused))}", file=sys.stderr)
    print(f"The report is {report}", file=sys.stderr)
    raise typer.Exit(1 if photos.refused else 0)

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cutis.cli import options as shared
from cutis.cli.groups import option_group
from cutis.cli.progress import progress_bar
from cutis.errors import UsageError

if TYPE_CHECKING:
    from cutis.analysis.options import Options

Text = str | None
Whole = int | None
Number = float | None
Texts = list[str] | None  # An option that may be given several times.


def _design(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Design")


def _analysis(metavar: str, help: str, default: str | bool = False) -> Any:
    return typer.Option(
        metavar=metavar, help=help, rich_help_panel="Analysis and report", show_default=default
    )


def _reading(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Reading the manifest")


def _protocol_options(
    design: Annotated[
        Text, _design("KIND", "single-arm, parallel-group, split-face, crossover, on-off.")
    ] = None,
    arms: Annotated[Text, _design("A,B", "Every arm; any other is refused.")] = None,
    control: Annotated[Text, _design("ARM", "The arm that the others are compared with.")] = None,
    baseline: Annotated[
        Text, _design("VISIT|DAY", "The baseline, or first for each one's first day.")
    ] = None,
    visits: Annotated[Text, _design("0,14,28", "Planned days after the baseline.")] = None,
    visit_window: Annotated[Whole, _design("DAYS", "The days allowed either side of a visit.")] = None,
    primary: Annotated[Text, _design("MEASURE:REGION:DAY", "The primary endpoint.")] = None,
    secondary: Annotated[Text, _design("ENDPOINT,...", "Further endpoints, declared in advance.")] = None,
    title: Annotated[Text, _analysis("TEXT", "The report's title.")] = None,
    sponsor: Annotated[Text, _analysis("TEXT", "Who the study is for.")] = None,
    question: Annotated[Text, _analysis("TEXT", "What the study asks.")] = None,
    covariates: Annotated[Text, _analysis("A,B", "Columns to adjust for.")] = None,
    feature: Annotated[Text, _analysis("MEASURE[:REGION],...", "What to plot and model.")] = None,
    lower_is_better: Annotated[Text, _analysis("A,B", "Measures that improve by falling.")] = None,
    higher_is_better: Annotated[Text, _analysis("A,B", "Measures that improve by rising.")] = None,
    responder_percent: Annotated[Number, _analysis("X", "The improvement that makes a responder.")] = None,
    windows: Annotated[Text, _analysis("DAYS", "The last day of each time window.", "10,20,30")] = None,
    clean_days: Annotated[Whole, _analysis("N", "Length of the window that finds outliers.", "3")] = None,
    clean_sd: Annotated[Number, _analysis("X", "An outlier's distance from that window's mean.", "2")] = None,
    detect_percent: Annotated[Number, _analysis("X", "The change to size a next trial for.", "10")] = None,
    sheet: Annotated[Text, _reading("NAME", "The worksheet to read.")] = None,
    columns: Annotated[
        Texts, _reading("TITLE=ROLE", "A column's role, as in site=centre.", "--column")
    ] = None,
    rename: Annotated[Texts, _reading("COLUMN:OLD=NEW", "What a cell's text stands for.")] = None,
    skip: Annotated[Texts, _reading("COLUMN=A,B", "Rows to leave out, as in subject=S07 or row=12.")] = None,
    fill_down: Annotated[Text, _reading("A,B", "Columns whose empty cells repeat the one above.")] = None,
    missing: Annotated[Texts, _reading("A,B", "Codes for a missing value, as in -999.")] = None,
    not_missing: Annotated[Texts, _reading("A,B", "Real values that look like such codes.")] = None,
    decimal: Annotated[Text, _reading("point|comma", "How to read 1.197.")] = None,
    date_order: Annotated[Text, _reading("dmy|mdy", "How to read 01/02/2024.")] = None,
    time_unit: Annotated[Text, _reading("UNIT", "What T14 counts, such as days or minutes.")] = None,
    leading_zeros: Annotated[
        Text, _reading("keep|ignore", "Whether 007 and 7 are two people or one.")
    ] = None,
    sitting_minutes: Annotated[Number, _reading("N", "Baseline readings this close are repeats.")] = None,
) -> dict[str, Any]:
    """The options that were given. The others are left to the protocol file."""
    given = {name: value for name, value in locals().items() if value not in (None, "", [])}
    return given | {name: ",".join(given[name]) for name in ("missing", "not_missing") if name in given}


@option_group("stated", _protocol_options)
@shared.analysis_options(leave_out=["cohort", "parallel", "uv"])
def command(
    manifest: Annotated[
        Path, typer.Argument(metavar="MANIFEST", help="A CSV or xlsx file.", show_default=False)
    ],
    stated: dict[str, Any],
    options: "Options",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="For the report, tables, protocol and cache."),
    ] = None,
    protocol: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A protocol, such as the one that every run writes.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Print the design as it was read, and stop.")
    ] = False,
    overwrite: shared.Overwrite = False,
    faces: Annotated[bool, typer.Option("--faces", help="Show some subjects' photos in the report.")] = False,
    workers: shared.Workers = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler; a remote one needs tls://.")
    ] = None,
) -> None:
    """Turn a trial's photos, or its table of values, into an efficacy report."""
    from cutis.report.study.findings import terminal_lines
    from cutis.study.protocol import stated_options
    from cutis.study.protocol_file import PROTOCOL_FILE
    from cutis.study.result import OVERVIEW_FILE, REPORT_FILE
    from cutis.study.study import Study

    if output is None and not check:
        raise UsageError("name a folder for the results with -o DIR, or give --check to see only the design")
    study = Study(manifest, protocol=protocol, **stated, **stated_options(options))
    print(study.describe(), flush=True)
    if check or output is None:
        # A finished study keeps the protocol that it used.
        if output is not None and not any(
            (output / name).exists() for name in (OVERVIEW_FILE, PROTOCOL_FILE)
        ):
            print(f"The protocol is {study.write_protocol(output)}", file=sys.stderr)
        return
    print()
    with progress_bar("Measuring") as progress:
        result = study.run(
            output, workers=workers, scheduler=scheduler, progress=progress, overwrite=overwrite
        )
    report = output / REPORT_FILE
    # Saving tables removes the report, so one that is still there is theirs. Only its photos can differ.
    if faces or overwrite or not report.exists() or b"<img" in report.read_bytes():
        from cutis.report.study.page import write_report

        write_report(result, output, faces, overwrite)
    for line in terminal_lines(result):
        print(line)
    photos = result.overview.photos
    if photos.listed:
        counts = f"{photos.listed} photos listed, {photos.measured} newly measured, {photos.refused} refused"
        print(counts + " (exclusions.csv gives the reasons)" * bool(photos.refused), file=sys.stderr)
    print(f"The report is {report}", file=sys.stderr)
    raise typer.Exit(1 if photos.refused else 0)

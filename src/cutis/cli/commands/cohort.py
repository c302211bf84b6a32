import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cutis.cli import options as shared
from cutis.cli.progress import progress_bar

if TYPE_CHECKING:
    from cutis.analysis.options import Options

_FIT = "The fit"


@shared.analysis_options(leave_out=["measures", "cohort", "regions", "parallel", "uv"])
def command(
    options: "Options",
    source: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE_OR_FOLDER",
            help="A table with age, and photo or measures; or photos or measures whose ages are in --ages.",
            show_default=False,
        ),
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="Write cohort.json and its report here."),
    ],
    ages: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The age of each photo or subject.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What results call the cohort.", show_default="the source's name")
    ] = None,
    score: Annotated[
        Path | None,
        typer.Option(metavar="TABLE_OR_FOLDER", help="Also give these other people an index and a skin age."),
    ] = None,
    weights: Annotated[
        str, typer.Option(metavar="fitted|published", help="Your own, or the paper's.", rich_help_panel=_FIT)
    ] = "fitted",
    select_by: Annotated[
        str,
        typer.Option(
            metavar="people|groups", help="Whose RSS selects; the paper used groups.", rich_help_panel=_FIT
        ),
    ] = "people",
    group_years: Annotated[
        float, typer.Option(metavar="N", help="The width of an age group.", rich_help_panel=_FIT)
    ] = 5,
    without: Annotated[
        str, typer.Option(metavar="A,B", help="Parameters to leave out, such as ita.", rich_help_panel=_FIT)
    ] = "",
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
) -> None:
    """Build a reference cohort for the youthfulness index and skin age, from people of known age."""
    from cutis.cohort.fit import choose_parameters, fit_cohort, score_people
    from cutis.cohort.sources import read_people
    from cutis.cohort.terms import CohortMethod
    from cutis.report.cohort import cohort_files, cohort_summary, save_cohort

    method, parameters = CohortMethod(weights, select_by, group_years), choose_parameters(without)  # type: ignore[arg-type]
    files = cohort_files(output)
    files.output(overwrite, [source, ages, score]).check()
    with progress_bar("Measuring") as progress:
        people = read_people(source, ages, options, workers=workers, progress=progress)
        fit = fit_cohort(people, name or source.resolve().stem, method, parameters)
        save_cohort(
            fit, output, None, overwrite
        )  # First, so that a fault in the second source loses nothing.
        refused, scored = people.refused, None
        if score is not None:
            others = read_people(score, None, options, need_ages=False, workers=workers, progress=progress)
            refused, scored = refused + others.refused, score_people(fit.cohort, others)
            save_cohort(fit, output, scored, overwrite)
    print(cohort_summary(fit, scored))
    print(f"The cohort is in {files.cohort}, and its report in {files.report}", file=sys.stderr)
    raise typer.Exit(1 if refused else 0)

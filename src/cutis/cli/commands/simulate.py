import json
import sys
from dataclasses import replace
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cutis.cli import options as shared
from cutis.cli.groups import option_group
from cutis.cli.progress import progress_bar
from cutis.errors import PhotoError, UsageError
from cutis.simulation.ratios import AS_MEASURED_HELP, RANGES, Ratios, describe_ratio, split_ratios

if TYPE_CHECKING:
    from cutis.analysis.options import Options

_RATIOS = "Your own ratios: the share that remains"
_STUDY = "Or a study's forecast"
# Accepted and ignored, so that a line of options written for `cutis analyze` also works here.
Unused = Annotated[Path | None, typer.Option(hidden=True)]


def _ratios(**given: float | None) -> Ratios:
    return split_ratios(given)[0]


def _ratio_option(feature: str) -> Parameter:
    option = typer.Option(metavar="R", help=describe_ratio(feature), rich_help_panel=_RATIOS)
    return Parameter(
        feature, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[float | None, option]
    )


_ratios.__signature__ = Signature([*map(_ratio_option, RANGES)])  # type: ignore[attr-defined]


@option_group("ratios", _ratios)
@shared.analysis_options(leave_out=["measures", "cohort", "regions", "parallel", "uv"])
def command(
    ratios: Ratios,
    options: "Options",
    photo: Annotated[Path, typer.Argument(metavar="PHOTO", show_default=False)],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT.png|DIR",
            help="One picture, or a folder for pictures, a page and an animation.",
        ),
    ],
    as_measured: Annotated[
        bool, typer.Option("--as-measured/--by-contrast", help=AS_MEASURED_HELP, rich_help_panel=_RATIOS)
    ] = True,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="STUDY_DIR", help="From cutis study, or an earlier forecast.json.", rich_help_panel=_STUDY
        ),
    ] = None,
    arm: Annotated[
        str | None,
        typer.Option(
            "--arm", metavar="ARM", help="Needed if several are not the control.", rich_help_panel=_STUDY
        ),
    ] = None,
    sheet: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Subjects on the perception sheet.", rich_help_panel=_STUDY),
    ] = 4,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    overwrite: shared.Overwrite = False,
    parallel: Unused = None,
    uv: Unused = None,
) -> None:
    """Show a change in the skin of a face: your own ratios, or a study's forecast."""
    from cutis.analysis.result import refusal
    from cutis.report.simulation.folder import course_output, save_course, save_study_course
    from cutis.report.simulation.page import course_summary
    from cutis.report.text import printable
    from cutis.simulation.course import Course
    from cutis.simulation.loop import simulate_with
    from cutis.simulation.result import picture_output

    if study is not None and ratios:
        raise UsageError("the change comes from --study or from your own ratios: leave out one of them")
    if study is not None and not as_measured:
        raise UsageError("a forecast follows the study's own measures: leave out --by-contrast")
    if study is None and arm is not None:
        raise UsageError("--arm names an arm of a study: give --study too")
    to_folder = _wants_folder(output, needed=study is not None)
    planned = (course_output if to_folder else picture_output)(output, overwrite, photo)
    replace(planned, inputs=[photo, parallel, uv]).check()
    try:
        if study is not None:
            with progress_bar("Perception sheet") as progress:
                course = save_study_course(photo, study, output, arm, sheet, options, progress, overwrite)
        else:
            course = Course.of(simulate_with(photo, ratios, options, as_measured))
            if to_folder:
                save_course(course, output, overwrite=overwrite)
            else:
                course.steps[0].simulation.save(output, overwrite)
    except PhotoError as error:
        print(printable(f"{photo}: refused: {error.reason}"), file=sys.stderr)
        if as_json:
            print(json.dumps(refusal(str(photo), error)))
        raise typer.Exit(1) from None
    if said := json.dumps(course.to_dict()) if as_json else course_summary(course):
        print(said)
    print(*course.notes, f"The simulation is in {output}", sep="\n", file=sys.stderr)


def _wants_folder(output: Path, needed: bool) -> bool:
    """Whether `output` is a folder, and not one picture."""
    from PIL import Image

    like_a_file = output.suffix.lower() in {*Image.registered_extensions(), ".heic", ".html"}
    if output.is_dir() or not (output.exists() or like_a_file):
        return True
    if needed:
        raise UsageError(f"a study gives a picture for each time window, so -o names a folder, not {output}")
    return False

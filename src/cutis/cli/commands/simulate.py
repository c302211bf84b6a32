import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from cutis.cli import options as shared
from cutis.cli.progress import progress_bar
from cutis.errors import PhotoError, UsageError

_RATIOS = "Your own ratios: the share that remains"
_STUDY = "Or a study's forecast"
Fading = Annotated[
    float | None, typer.Option(metavar="R", help="Of their contrast, 0 to 2.", rich_help_panel=_RATIOS)
]
Unused = Annotated[Path | None, typer.Option(hidden=True)]  # So that one line of options serves analyze too.


def command(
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
    pores: Annotated[
        float | None, typer.Option(metavar="R", help="Of their area, 0.25 to 2.", rich_help_panel=_RATIOS)
    ] = None,
    spots: Fading = None,
    acne: Fading = None,
    wrinkles: Fading = None,
    as_measured: Annotated[
        bool,
        typer.Option(
            "--as-measured",
            help="In place of contrast: the spot area, acne count and wrinkle score of cutis analyze.",
            rich_help_panel=_RATIOS,
        ),
    ] = False,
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
    closeup: shared.Closeup = False,
    mm_per_px: shared.MmPerPx = None,
    mirrored: shared.Mirrored = False,
    chart: shared.Chart = False,
    parallel: Unused = None,
    uv: Unused = None,
    detector: shared.DetectorName = "network",
    model: shared.Model = None,
    device: shared.Device = "cpu",
) -> None:
    """Show a change in pores, spots, acne or wrinkles on a face: your own ratios, or a study's forecast."""
    from cutis.analysis.options import Options
    from cutis.analysis.result import refusal
    from cutis.report.simulation.folder import save_course, save_study_course
    from cutis.report.simulation.text import course_summary
    from cutis.simulation.course import Course
    from cutis.simulation.simulate import given_ratios, simulate_with

    ratios = given_ratios(pores=pores, spots=spots, acne=acne, wrinkles=wrinkles)
    if study is not None and ratios:
        raise UsageError("the change comes from --study or from your own ratios: leave out one of them")
    if study is None and arm is not None:
        raise UsageError("--arm names an arm of a study: give --study too")
    to_folder = _wants_folder(output, [photo, parallel, uv], needed=study is not None)
    options = Options(
        closeup=closeup,
        mm_per_px=mm_per_px,
        mirrored=mirrored,
        chart=chart,
        detector=detector,
        model=model,
        device=device,
    )
    try:
        if study is not None:
            with progress_bar("Perception sheet") as progress:
                course = save_study_course(photo, study, output, arm, sheet, options, progress)
        else:
            course = Course.of(simulate_with(photo, ratios, options, as_measured))
            if to_folder:
                save_course(course, output)
            else:
                course.steps[0].simulation.save(output)
    except PhotoError as error:
        if as_json:
            print(json.dumps(refusal(str(photo), error)))
        raise
    if said := json.dumps(course.to_dict()) if as_json else course_summary(course):
        print(said)
    print(*course.notes, f"The simulation is in {output}", sep="\n", file=sys.stderr)


def _wants_folder(output: Path, inputs: list[Path | None], needed: bool) -> bool:
    """Whether `output` is a folder, and not one picture. A wrong one is refused before any work is done."""
    from PIL import Image

    from cutis.simulation.result import check_not_input, check_picture_path

    for path in inputs:
        check_not_input(output, path)
    like_a_file = output.suffix.lower() in {*Image.registered_extensions(), ".heic", ".html"}
    if output.is_dir() or not (output.exists() or like_a_file):
        return True
    if needed:
        raise UsageError(f"a study gives a picture for each time window, so -o names a folder, not {output}")
    check_picture_path(output, None)
    return False

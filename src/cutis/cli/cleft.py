"""The cleft options that `cutis cleft` and `cutis evaluate` share, and `cutis evaluate --ratings`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cutis.cleft.options import CleftOptions, Scoring
from cutis.cli import labelled
from cutis.cli import options as shared
from cutis.cli.groups import option_group


def _option(*names: str, **about: Any) -> Any:
    return Option(*names, rich_help_panel="Cleft appraisal", **about)


def _name(help: str) -> Any:
    return _option(metavar="NAME", help=help)


Ratings = Annotated[bool, _option("--ratings", help="The argument is a table of rated photos: see above.")]
Points = Annotated[
    Path | None, _option(metavar="FILE", help="Points placed by hand, where no nose and mouth are found.")
]


def _options(
    scale: shared.Scale = None,
    normaliser: Annotated[
        str, _name("What redraws the lip: network or stylegan2.")
    ] = CleftOptions.normaliser,
    checkpoint: Annotated[Path | None, _option(metavar="FILE", help="Your own StyleGAN2 of FFHQ.")] = None,
    projection_steps: Annotated[
        int | None, _option(metavar="N", help="Steps of StyleGAN2's search for the nearest face.")
    ] = CleftOptions.projection_steps,
    adaptation_steps: Annotated[
        int | None, _option(metavar="N", help="Steps of StyleGAN2's adaptation; 0 switches it off.")
    ] = CleftOptions.adaptation_steps,
    loss: Annotated[str | None, _name("What StyleGAN2's steps lower: pixels, or the paper's lpips.")] = None,
    heat_map: Annotated[str, _name("pse (squared error by pixel), ssim or lpips.")] = Scoring.heat_map,
    colour: Annotated[str, _name("Compare the pictures in ycbcr or rgb.")] = Scoring.colour,
    erosion: Annotated[str, _name("What is eroded: heat, images or none.")] = Scoring.erosion,
    erosion_mm: Annotated[float, _option(metavar="MM", help="The erosion's width.")] = Scoring.erosion_mm,
    mask: Annotated[str, _name("mouth (with the nose), face (less the eyes) or none.")] = Scoring.mask,
    even_exposure: Annotated[
        bool, _option(help="Bring dark and light pictures to one level first.")
    ] = Scoring.even_exposure,
    closeup: Annotated[
        bool, _option("--closeup", help="A crop of the nose and mouth, with no face.")
    ] = False,
    mm_per_px: shared.MmPerPx = None,
    mirrored: shared.Mirrored = False,
    chart: shared.Chart = False,
    chart_edition: shared.ChartEdition = CleftOptions.chart_edition,
    device: shared.Device = "cpu",
) -> CleftOptions:
    return CleftOptions.named(**locals())


# A decorator that adds these options to a command, which receives them as `appraising`.
cleft_options = partial(option_group, "appraising", _options)


def evaluate_ratings(
    table: Path,
    options: CleftOptions,
    points: Path | None,
    workers: int | None,
    output: Path | None,
    as_json: bool,
    overwrite: bool,
) -> None:
    """Runs `cutis evaluate --ratings` for clefts."""
    from cutis.report.cleft.ratings import evaluate_table, ratings_output, save_evaluation

    if files := output and ratings_output(output, overwrite, [table, points]):
        files.check()
    with labelled.reported_run(workers) as run:
        progress = partial(run.on_progress, "Appraising")
        evaluation = evaluate_table(table, options, points, run.workers, progress, run.refused.__setitem__)
        titled = {
            "agreement": (
                f"Agreement on {len(evaluation.photos)} photos, with 95% intervals",
                evaluation.summary,
            ),
            "ablation": ("\nEach step switched on and off", evaluation.ablation),
        }
        for name, (title, rows) in titled.items():
            if not as_json:
                print(title)
            labelled.print_rows([{"table": name, **row} for row in rows] if as_json else rows, as_json)
        if files:
            save_evaluation(evaluation, files)
            labelled.tell(f"Tables, a plot and scale.json are in {output}")

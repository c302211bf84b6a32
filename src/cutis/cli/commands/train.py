from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutis.cli import labelled
from cutis.cli import options as shared
from cutis.errors import needs_extra

if TYPE_CHECKING:
    from cutis.training.evaluation.scores import Scores
    from cutis.training.fitting.train import Trained

_RECIPE = "Recipe"


def command(
    data: labelled.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
    feature: labelled.Features = None,
    holdout: Annotated[float, Option(metavar="SHARE", help="People on whom thresholds are chosen.")] = 0.15,
    test: Annotated[
        float, Option(metavar="N", help="Photos, or their share, to leave for cutis evaluate.")
    ] = 0,
    credit: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Whose data this is; kept with the model.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model or run in the folder.")] = False,
    device: Annotated[str, Option(metavar="cpu|cuda", help="Where to train.")] = "cpu",
    workers: shared.Workers = None,
    preset: Annotated[
        str, Option(metavar="NAME", help="default, paper-pores or paper-features.", rich_help_panel=_RECIPE)
    ] = "default",
    start: Annotated[
        Path | None,
        Option(
            "--from", metavar="DIR", help="Fine-tune this model, not the shipped.", rich_help_panel=_RECIPE
        ),
    ] = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Start from random weights.", rich_help_panel=_RECIPE)
    ] = False,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="For each network.", rich_help_panel=_RECIPE)
    ] = None,
    batch: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="Patches in a step.", rich_help_panel=_RECIPE)
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="X", help="The highest.", rich_help_panel=_RECIPE)
    ] = None,
    loss: Annotated[
        str | None,
        Option(metavar="NAME", help="cross-entropy+f1, cross-entropy or l1.", rich_help_panel=_RECIPE),
    ] = None,
    seed: Annotated[
        int,
        Option(min=0, max=2**32, metavar="N", help="Of the split and the patches.", rich_help_panel=_RECIPE),
    ] = 0,
    labels: labelled.Labels = None,
    classes: labelled.Classes = None,
    subjects: labelled.Subjects = None,
    subject_pattern: labelled.SubjectPattern = None,
    unlisted_are_clear: labelled.UnlistedAreClear = False,
    accept_unchecked: labelled.AcceptUnchecked = False,
    closeup: shared.Closeup = False,
    mm_per_px: shared.MmPerPx = None,
) -> None:
    """Train detectors on your labelled photos. After a break, the same command resumes."""
    from cutis.analysis.options import Options
    from cutis.training.fitting.recipes import choose_recipe
    from cutis.training.labels.dataset import DataOptions

    recipe = choose_recipe(
        preset, steps=steps, batch=batch, learning_rate=learning_rate, loss=loss, seed=seed
    )
    with needs_extra("train"):
        from cutis.training.fitting.train import Training, train

    training = Training(recipe, start, afresh, holdout, test, device, credit or (), overwrite)
    options = Options(closeup=closeup, mm_per_px=mm_per_px)
    reading = DataOptions(
        labels, feature, classes, subjects, subject_pattern, unlisted_are_clear, accept_unchecked
    )
    with labelled.dataset_from(data, reading) as dataset, labelled.reported_run(workers) as run:
        if not all(sample.subject for sample in dataset.samples):
            labelled.tell(
                "Note: each photo counts as one person. If not, give --subjects or --subject-pattern"
            )
        _report(train(dataset.samples, output, training, options, run), output)


def _report(trained: "Trained", output: Path) -> None:
    from cutis.training.evaluation.scores import HEADLINES

    parts = {
        "trained on": trained.train,
        "chose thresholds on": trained.tune,
        "left for testing": trained.test,
    }
    sizes = (f"{role} {len(own)} ({len({s.person for s in own})})" for role, own in parts.items() if own)
    print(f"Photos (people): {'; '.join(sizes)}.")
    for spec in trained.model.networks:
        for feature, threshold in spec.thresholds.items():
            line = f"{feature}: threshold {threshold:g}"
            if after := trained.after.get(feature):
                line += f", {HEADLINES[feature]} {after.headline:.2f} where it was chosen"
                line += _verdict(after.headline, trained.before.get(feature))
            print(line)
    labelled.tell(f"The model is in {output}. Give it to cutis evaluate or cutis analyze as --model.")


def _verdict(after: float, before: "Scores | None") -> str:
    start = f" (the starting model: {before.headline:.2f})" if before else ""
    if not after > 0:
        return f"{start}. It finds nothing right: train for longer, or with another loss"
    if before and round(after, 2) < round(before.headline, 2):
        return f"{start}. Training made it worse there: label more people, or train for longer"
    return start

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutis.cli import labelled
from cutis.cli import options as shared

if TYPE_CHECKING:
    from cutis.analysis.options import Options
    from cutis.training.evaluation.scores import Scores
    from cutis.training.fitting.train import Trained
    from cutis.training.labels.dataset import DataOptions

_preset_option = partial(Option, rich_help_panel="Preset")


@labelled.photo_options
@labelled.label_options()
def command(
    data: labelled.Data,
    reading: "DataOptions",
    options: "Options",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model folder to write.")],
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
        str, _preset_option(metavar="NAME", help="default, paper-pores or paper-features.")
    ] = "default",
    start: Annotated[
        Path | None,
        _preset_option("--from", metavar="DIR", help="Fine-tune this model, not the shipped one."),
    ] = None,
    afresh: Annotated[bool, _preset_option("--afresh", help="Start from random weights.")] = False,
    steps: Annotated[int | None, _preset_option(min=1, metavar="N", help="Steps for each network.")] = None,
    batch: Annotated[int | None, _preset_option(min=1, max=1024, metavar="N", help="Patches a step.")] = None,
    learning_rate: Annotated[float | None, _preset_option(metavar="X", help="The peak rate.")] = None,
    loss: Annotated[
        str | None, _preset_option(metavar="NAME", help="cross-entropy+f1, cross-entropy or l1.")
    ] = None,
    seed: Annotated[
        int, _preset_option(min=0, max=2**32, metavar="N", help="Seeds the split and patches.")
    ] = 0,
) -> None:
    """Train detectors on your labelled photos. After a break, the same command resumes."""
    from cutis.training.fitting.presets import choose_preset
    from cutis.training.fitting.train import Training, train

    chosen = choose_preset(
        preset, steps=steps, batch=batch, learning_rate=learning_rate, loss=loss, seed=seed
    )
    training = Training(chosen, start, afresh, holdout, test, device, credit or (), overwrite)
    reading = replace(reading, model=start)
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
                line += f", {HEADLINES[after.shape]} {after.headline:.2f} where it was chosen"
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

"""Trains on labelled photos and writes a model folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import OutOfMemoryError, Tensor

from cutis.analysis.options import Options
from cutis.errors import UsageError
from cutis.features.kinds import Feature
from cutis.features.model import MANIFEST, SHIPPED, ModelSpec, NetworkSpec, read_model
from cutis.inference.pytorch import torch_device
from cutis.training.evaluation.detectors import evaluate
from cutis.training.evaluation.scores import Scores
from cutis.training.export import export_onnx
from cutis.training.fitting.examples import Example, prepare, taught_outputs
from cutis.training.fitting.folder import (
    carry_over,
    checkpoint_for,
    publish,
    reporting,
    starting_folders,
    starting_networks,
)
from cutis.training.fitting.losses import LOSSES
from cutis.training.fitting.patches import batches
from cutis.training.fitting.presets import DEFAULT, Preset
from cutis.training.fitting.thresholds import choose_thresholds
from cutis.training.labels.dataset import Sample
from cutis.training.loop import fit
from cutis.training.networks import Network
from cutis.training.photos import Run
from cutis.training.split import Seen, people_in, people_to_test, people_to_tune, read_seen
from cutis.version import __version__

Prepared = list[tuple[Sample, dict[str, Example]]]


@dataclass(frozen=True)
class Training:
    preset: Preset = DEFAULT
    start: Path | None = None  # A model folder to fine-tune, in place of the shipped one.
    afresh: bool = False
    holdout: float = 0.15  # The share of people on whom thresholds are chosen.
    test: float = 0  # Photos, or their share, to leave untouched for `cutis evaluate`.
    device: str = "cpu"
    credits: Sequence[str] = ()
    overwrite: bool = False


@dataclass(frozen=True)
class Trained:
    model: ModelSpec
    train: list[Sample]
    tune: list[Sample]
    test: list[Sample]
    # On `tune`. The thresholds were chosen there, so `after` is a little flattering.
    before: dict[Feature, Scores]
    after: dict[Feature, Scores]


def train(
    samples: Sequence[Sample],
    folder: Path,
    training: Training | None = None,
    options: Options | None = None,
    run: Run | None = None,
) -> Trained:
    """Trains every feature that the samples label. Called again after a break, it goes on where it was."""
    training, options, run = training or Training(), options or Options(), run or Run()
    preset, seed = training.preset, training.preset.plan.seed
    samples, features = _for_preset(samples, preset)
    _check(folder, training)
    origins = starting_folders(preset, training.start, training.afresh)
    starts = starting_networks(features, preset, origins)
    seen = read_seen(training.start)
    testers = people_to_test(samples, training.test, seed, people_in(samples, seen.trained + seen.tuned))
    test = [sample for sample in samples if sample.person in testers]
    folder.mkdir(parents=True, exist_ok=True)

    with TemporaryDirectory(prefix="cutis-") as name:
        scratch = Path(name)
        work = partial(prepare, specs=[spec for spec, _ in starts], options=options, folder=scratch)
        prepared = run.each("Preparing photos", work, [s for s in samples if s.person not in testers])
        if not prepared:
            raise UsageError("no photo can be trained on")
        marked = {feature: _who_has(feature, prepared) for feature in features}
        tuners = people_to_tune(marked, training.holdout, seed, people_in(samples, seen.trained))
        tune = [sample for sample, _ in prepared if sample.person in tuners]
        taught = [(sample, examples) for sample, examples in prepared if sample.person not in tuners]

        specs = []
        after: dict[Feature, Scores] = {}
        for spec, network in starts:
            examples = [own[spec.file] for _, own in taught if spec.file in own]
            causes = [preset, spec, options, [example.digest for example in examples]]
            checkpoint = checkpoint_for(folder, network, spec, causes, training.overwrite)
            _fit(network, spec, examples, checkpoint, training, run)
            export_onnx(network, scratch / spec.file)
            chosen = choose_thresholds(tune, spec, scratch, options, run)
            specs.append(reporting(spec, spec.thresholds | {f: best for f, (best, _) in chosen.items()}))
            after |= {feature: scores for feature, (_, scores) in chosen.items()}
        before = _scores_before(tune, replace(options, model=training.start), run) if origins and tune else {}
        used = [sample for sample, _ in taught]
        specs += carry_over(training.start, features, scratch)
        model = _describe(specs, folder, origins, training, used, tune)
        trained = tuple(sorted({*seen.trained, *(sample.digest for sample in used)}))
        tuned = tuple(sorted({*seen.tuned, *(sample.digest for sample in tune)}))
        publish(model, Seen(trained=trained, tuned=tuned), scratch, folder)
    return Trained(model, used, tune, test, before, after)


def _for_preset(samples: Sequence[Sample], preset: Preset) -> tuple[list[Sample], list[Feature]]:
    if not samples:
        raise UsageError("there is no labelled photo to train on")
    cut = [replace(s, labels={f: d for f, d in s.labels.items() if f in preset.mm_per_px}) for s in samples]
    features = [feature for feature in preset.mm_per_px if any(feature in sample.labels for sample in cut)]
    if not features:
        raise UsageError(
            f"the preset {preset.name} needs photos labelled for {' or '.join(preset.mm_per_px)}"
        )
    return [sample for sample in cut if sample.labels], features


def _check(folder: Path, training: Training) -> None:
    torch_device(training.device)
    if not 0 <= training.holdout <= 0.5:
        raise UsageError(f"--holdout is a share from 0 to 0.5, not {training.holdout}")
    if not 0 <= training.test < 1e9:
        raise UsageError(f"--test is a number of photos or their share, not {training.test}")
    if folder.resolve() in (SHIPPED.resolve(), (training.start or SHIPPED).resolve()):
        raise UsageError(f"{folder} is the model to start from: name another folder for the new one")
    if (folder / MANIFEST).exists() and not training.overwrite:
        raise UsageError(f"{folder} already holds a model: name another folder, or add --overwrite")


def _who_has(feature: Feature, prepared: Prepared) -> dict[str, bool]:
    people: dict[str, bool] = {}
    for sample, examples in prepared:
        for example in examples.values():
            if feature in example.marked_px:
                people[sample.person] = people.get(sample.person, False) or example.marked_px[feature] > 0
    return people


def _fit(
    network: Network,
    spec: NetworkSpec,
    examples: Sequence[Example],
    checkpoint: Path,
    training: Training,
    run: Run,
) -> None:
    preset, stem = training.preset, Path(spec.file).stem
    channels = [spec.outputs.index(output) for output in taught_outputs(spec)]

    def loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return LOSSES[preset.loss](logits[..., channels, :, :], targets, weights)

    def on_step(done: int, _: float) -> None:
        run.on_progress(f"Training {stem}", done, preset.plan.steps)

    batch_at = batches(examples, spec, preset)
    try:
        fit(
            network,
            batch_at,
            loss,
            preset.plan,
            device=training.device,
            checkpoint=checkpoint,
            on_step=on_step,
        )
    except OutOfMemoryError as error:
        raise UsageError(f"{preset.batch} patches do not fit in the GPU's memory: lower --batch") from error


def _scores_before(tune: Sequence[Sample], options: Options, run: Run) -> dict[Feature, Scores]:
    evaluation = evaluate(tune, {"start": options}, run)
    return {
        f: evaluation.pooled(f, "start") for f in {feature for sample in tune for feature in sample.labels}
    }


def _describe(
    specs: Sequence[NetworkSpec],
    folder: Path,
    origins: Sequence[Path],
    training: Training,
    used: Sequence[Sample],
    tune: Sequence[Sample],
) -> ModelSpec:
    preset, parents = training.preset, [read_model(origin) for origin in origins]
    credits = [*training.credits, *(credit for parent in parents for credit in parent.credits)]
    return ModelSpec(
        name=folder.resolve().name or "model",
        networks=tuple(specs),
        credits=tuple(dict.fromkeys(credits)),
        training={
            "cutis": __version__,
            "preset": preset.name,
            "started_from": parents[0].name if parents else None,
            "steps": preset.plan.steps,
            "batch": preset.batch,
            "learning_rate": preset.plan.learning_rate,
            "loss": preset.loss,
            "seed": preset.plan.seed,
            "photos": len(used),
            "people": len({sample.person for sample in used}),
            "tuning_photos": len(tune),
        },
    )

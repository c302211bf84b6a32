"""Trains on labelled photos and writes a model folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cutis.analysis.options import Options
from cutis.errors import UsageError, needs_extra
from cutis.features.kinds import Feature
from cutis.features.model import MANIFEST, SHIPPED, ModelSpec, NetworkSpec, read_model, write_model
from cutis.outputs import Output
from cutis.training.evaluation.detectors import evaluate
from cutis.training.evaluation.scores import Scores
from cutis.training.fitting.examples import Example, prepare, reporting
from cutis.training.fitting.presets import DEFAULT, Preset
from cutis.training.fitting.thresholds import choose_thresholds
from cutis.training.labels.dataset import Sample, keep_features, labelled_features, model_features
from cutis.training.photos import Run, detector_for
from cutis.training.split import (
    SEEN_FILE,
    Seen,
    people_in,
    people_to_test,
    people_to_tune,
    read_seen,
    write_seen,
)
from cutis.version import __version__

Prepared = list[tuple[Sample, dict[str, Example]]]


@dataclass(frozen=True)
class Training:
    """What `train` should do. The fields match the options of `cutis train`.

    Attributes:
        preset: The network, loss, optimiser and number of steps. See `choose_preset`.
        start: A model folder to fine-tune. By default it is the shipped model.
        afresh: Start from random weights.
        holdout: The share of people, from 0 to 0.5, on whom thresholds are chosen.
        test: The number of photos to keep back for `evaluate`, or their share if it is below 1.
        device: `cpu` or `cuda`.
        credits: Whose data the photos are. This is stored with the model.
        overwrite: Replace a model or an unfinished run that is already in the folder.
    """

    preset: Preset = DEFAULT
    start: Path | None = None
    afresh: bool = False
    holdout: float = 0.15
    test: float = 0
    device: str = "cpu"
    credits: Sequence[str] = ()
    overwrite: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", self.start and Path(self.start))
        if not 0 <= self.holdout <= 0.5:
            raise UsageError(f"--holdout is a share from 0 to 0.5, not {self.holdout}")
        if not 0 <= self.test < 1e9:
            raise UsageError(f"--test is a number of photos or their share, not {self.test}")


@dataclass(frozen=True)
class Trained:
    """The outcome of `train`. No person is in more than one of its three sets of photos.

    Attributes:
        model: The contents of `model.json`, including the thresholds.
        train: The photos that the networks were trained on.
        tune: The photos on which the thresholds were chosen.
        test: The photos that were kept back, to give to `evaluate`.
        before: The starting model's scores on `tune`, for each feature that it finds.
        after: The new model's scores on `tune`. They are optimistic, as the thresholds were chosen there.
    """

    model: ModelSpec
    train: list[Sample]
    tune: list[Sample]
    test: list[Sample]
    before: dict[Feature, Scores]
    after: dict[Feature, Scores]


def train(
    samples: Sequence[Sample],
    folder: Path | str,
    training: Training | None = None,
    options: Options | None = None,
    run: Run | None = None,
) -> Trained:
    """Trains a detector for every feature that the samples label, and writes a model folder.

    It needs the `train` extra. If a run is interrupted, the same call resumes it from its checkpoint.

    Args:
        samples: Labelled photos from `open_dataset`.
        folder: The model folder to write. Give it to `analyze` as `model`.
        training: The preset, the model to start from and the split. By default the shipped model is
            fine-tuned for 6,000 steps, which takes several minutes for each network.
        options: How to read the photos, such as `closeup` and `mm_per_px`.
        run: Sets the number of processes, reports progress and collects the refused photos.

    Returns:
        The model's description, the split of the photos, and the scores before and after training.

    Raises:
        UsageError: PyTorch is not installed, too few people are labelled, or the folder already holds
            a model or a different unfinished run.

    Example:
        >>> quick = cutis.Training(cutis.choose_preset(steps=5, batch=2), holdout=0)
        >>> with cutis.open_dataset(["labelled"]) as dataset:
        ...     trained = cutis.train(dataset.samples, "quick", quick)
    """
    with needs_extra("train"):
        from cutis.inference.pytorch import torch_device
        from cutis.training.export import export_onnx
        from cutis.training.fitting.optimise import checkpoint_for, fit_network, starting_networks

    folder = Path(folder)
    training, options, run = training or Training(), options or Options(), run or Run()
    preset, seed = training.preset, training.preset.plan.seed
    samples = _for_preset(samples, preset)
    features = labelled_features(samples)
    torch_device(training.device)
    _check_folder(folder, training)
    origins = _starting_folders(features, preset, training.start, training.afresh)
    starts = starting_networks(features, preset, origins)
    names = [MANIFEST, SEEN_FILE, *(spec.file for spec, _ in starts)]
    output = Output(folder, "a model", names, training.overwrite)
    output.check()
    seen = read_seen(training.start)
    test_people = people_to_test(samples, training.test, seed, people_in(samples, seen.trained + seen.tuned))
    test = [sample for sample in samples if sample.person in test_people]
    folder.mkdir(parents=True, exist_ok=True)

    with TemporaryDirectory(prefix="cutis-") as name:
        scratch = Path(name)
        work = partial(prepare, specs=[spec for spec, _ in starts], options=options, folder=scratch)
        prepared = run.each("Preparing photos", work, [s for s in samples if s.person not in test_people])
        if not prepared:
            raise UsageError("no photo can be trained on")
        marked = {feature: _who_has(feature, prepared) for feature in features}
        tune_people = people_to_tune(marked, training.holdout, seed, people_in(samples, seen.trained))
        tune = [sample for sample, _ in prepared if sample.person in tune_people]
        for_training = [
            (sample, examples) for sample, examples in prepared if sample.person not in tune_people
        ]

        specs = []
        after: dict[Feature, Scores] = {}
        for spec, network in starts:
            examples = [own[spec.file] for _, own in for_training if spec.file in own]
            settings = [preset, spec, options, [example.digest for example in examples]]
            checkpoint = checkpoint_for(folder, network, spec, settings, training.overwrite)
            fit_network(network, spec, examples, checkpoint, preset, training.device, run)
            export_onnx(network, scratch / spec.file)
            chosen = choose_thresholds(tune, spec, scratch, options, run)
            specs.append(reporting(spec, spec.thresholds | {f: best for f, (best, _) in chosen.items()}))
            after |= {feature: scores for feature, (_, scores) in chosen.items()}
        before = _scores_before(tune, replace(options, model=training.start), run) if origins else {}
        used = [sample for sample, _ in for_training]
        specs += _carry_over(training.start, features, scratch)
        model = _describe(specs, folder, origins, training, used, tune)
        trained = tuple(sorted({*seen.trained, *(sample.digest for sample in used)}))
        tuned = tuple(sorted({*seen.tuned, *(sample.digest for sample in tune)}))
        _publish(model, Seen(trained=trained, tuned=tuned), scratch, output)
    return Trained(model, used, tune, test, before, after)


def _for_preset(samples: Sequence[Sample], preset: Preset) -> list[Sample]:
    features = preset.mm_per_px or labelled_features(samples)
    if not features or not samples:
        raise UsageError("there is no labelled photo to train on")
    if not (usable := keep_features(samples, features)):
        raise UsageError(f"the preset {preset.name} needs photos labelled for {' or '.join(features)}")
    return usable


def _check_folder(folder: Path, training: Training) -> None:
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


def _scores_before(tune: Sequence[Sample], options: Options, run: Run) -> dict[Feature, Scores]:
    if not (known := keep_features(tune, detector_for(options).features)):
        return {}
    evaluation = evaluate(known, {"start": options}, run)
    return {feature: evaluation.pooled(feature, "start") for feature in evaluation.features}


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


def _starting_folders(
    features: Sequence[Feature], preset: Preset, start: Path | None, afresh: bool
) -> list[Path]:
    """The models to fine-tune, in order of preference. The shipped one supplies what `start` lacks."""
    if afresh and start:
        raise UsageError("--afresh and --from contradict each other: leave one out")
    uses_shipped = preset.fine_tunes and not afresh and not set(features).isdisjoint(model_features(SHIPPED))
    return ([start] if start else []) + ([SHIPPED] if uses_shipped else [])


def _carry_over(start: Path | None, features: Sequence[Feature], scratch: Path) -> list[NetworkSpec]:
    """Copies the starting model's networks for the features that this run did not train."""
    kept = []
    for spec in read_model(start).networks if start else ():
        if start and (rest := {f: value for f, value in spec.thresholds.items() if f not in features}):
            kept.append(reporting(spec, rest))
            shutil.copyfile(start / spec.file, scratch / kept[-1].file)
    return kept


def _publish(model: ModelSpec, seen: Seen, networks: Path, output: Output) -> None:
    with output.writing() as scratch:
        for spec in model.networks:
            shutil.copyfile(networks / spec.file, scratch / spec.file)
        write_seen(scratch, seen)
        write_model(scratch, model)
    for checkpoint in output.folder.glob(f"checkpoint.*.{'[0-9a-f]' * 16}.pt"):
        checkpoint.unlink()

"""Proposing labels, evaluating, and a short training run."""

import pandas as pd
from inputs import DATA

from cutis.analysis.options import Options
from cutis.training.curation.propose import propose
from cutis.training.evaluation.detectors import evaluate, with_baselines
from cutis.training.fitting.presets import choose_preset
from cutis.training.labels.dataset import list_photos, open_dataset
from cutis.training.photos import Run

FEW, MANY = 4, 16
STEPS = 20


def run(bench):
    for count in bench.inputs.sizes(FEW, MANY):
        _label_and_evaluate(bench, _labelled(bench, count), f"{count} photos")
    _train(bench, _labelled(bench, FEW))


def _labelled(bench, count):
    photos = sorted(DATA.glob("eval/acne/grade1_*.jpg"))[:count]
    folder, lesions = bench.inputs.copies(photos), pd.read_csv(DATA / "eval/acne/lesions.csv")
    lesions[lesions["photo"].isin([photo.name for photo in photos])].to_csv(folder / "acne.csv", index=False)
    return folder


def _label_and_evaluate(bench, folder, size):
    def label():
        propose(list_photos([folder]), bench.inputs.fresh(), ["acne"], Options(), Run(workers=None))

    def score():
        with open_dataset([folder]) as dataset:
            evaluate(dataset.samples, with_baselines(Options()), Run(workers=None)).rows()

    command = bench.command("label", "propose", folder, "--feature=acne", output=True)
    bench.row("label propose", size, label, command)
    bench.row("evaluate", size, score, bench.command("evaluate", folder))


def _train(bench, folder):
    from cutis.training.fitting.train import Training, train

    def fit():
        with open_dataset([folder]) as dataset:
            train(dataset.samples, bench.inputs.fresh(), Training(choose_preset(steps=STEPS)))

    command = bench.command("train", folder, f"--steps={STEPS}", output=True)
    bench.row(f"train, {STEPS} steps", f"{FEW} photos", fit, command)

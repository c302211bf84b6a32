import shutil
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import cutis as library  # noqa: E402
from cutis.analysis.options import Options  # noqa: E402
from cutis.cli.commands.train import _verdict  # noqa: E402
from cutis.errors import UsageError  # noqa: E402
from cutis.features.model import read_model  # noqa: E402
from cutis.photo.encode import png_bytes  # noqa: E402
from cutis.synthetic.plant import plain_skin  # noqa: E402
from cutis.training import loop  # noqa: E402
from cutis.training.evaluation.scores import Scores  # noqa: E402
from cutis.training.fitting.examples import prepare  # noqa: E402
from cutis.training.fitting.optimise import LOSSES, starting_networks  # noqa: E402
from cutis.training.fitting.patches import batches  # noqa: E402
from cutis.training.fitting.presets import DEFAULT, PAPER_FEATURES, PAPER_PORES, choose_preset  # noqa: E402
from cutis.training.fitting.train import Training, train  # noqa: E402
from cutis.training.labels.dataset import DataOptions, open_dataset  # noqa: E402
from cutis.training.metrics import Matches, Overlap  # noqa: E402
from cutis.training.photos import Run  # noqa: E402
from cutis.training.split import read_seen  # noqa: E402

BY_NAME = "^(.+?)_"


@pytest.fixture(scope="module")
def samples(clinic):
    with open_dataset([clinic.folder], DataOptions(subject_pattern=BY_NAME)) as dataset:
        return dataset.samples


@pytest.fixture(scope="module")
def options(clinic):
    return Options(closeup=True, mm_per_px=clinic.mm_per_px)


@pytest.fixture(scope="module")
def model(clinic, cutis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab") / "ours"
    preset = "--steps", 60, "--batch", 4, "--test", 2, "--subject-pattern", BY_NAME, "--credit", "Our clinic"
    printed = cutis("train", clinic.folder, "-o", folder, *preset, *clinic.flags).out
    assert "trained on 6 (3); chose thresholds on 2 (1); left for testing 2 (1)" in printed
    return folder


def test_the_model_folder_is_all_that_analysis_needs(model, clinic):
    assert sorted(path.name for path in model.glob("[!.]*")) == ["acne.onnx", "model.json", "seen.json"]
    assert read_model(model).credits[0] == "Our clinic"
    assert not any(b"p0_" in path.read_bytes() for path in model.glob("*.json"))
    options = {"closeup": True, "mm_per_px": clinic.mm_per_px, "measures": "acne", "model": model}
    analysis = library.analyze(clinic.folder / "p4_1.png", **options)
    assert analysis.models["detector"].startswith("ours")
    assert analysis.regions["face"]["acne_count"] > 3


def test_evaluation_keeps_to_people_whom_the_model_never_saw(model, clinic, cutis):
    row = cutis("evaluate", clinic.folder, "--model", model, "--json", *clinic.flags).rows[0]
    assert (row["detector"], row["photos"]) == ("model", 2)
    assert row["f1"] > 0.5


def test_a_model_that_got_worse_is_called_so():
    start = Scores("pores", Overlap(both=1, found_only=2), Matches(), ())
    assert "worse" in _verdict(0.4, start)
    assert _verdict(0.6, start) == " (the starting model: 0.50)"


def test_a_finished_model_is_not_overwritten(model, samples):
    with pytest.raises(UsageError, match="--overwrite"):
        train(samples, model)
    with pytest.raises(UsageError, match="the model to start from"):
        train(samples, model, Training(start=model, overwrite=True))


def test_fine_tuning_another_feature_keeps_what_the_model_knew(model, samples, options, tmp_path):
    def as_spots(sample):
        (drawing,) = sample.labels["acne"]
        shapes = tuple(replace(shape, name="spots") for shape in drawing.shapes)
        return replace(sample, labels={"spots": (replace(drawing, shapes=shapes),)})

    training = Training(choose_preset(steps=2, batch=2), start=model, holdout=0)
    trained = train([as_spots(samples[0])], tmp_path, training, options)
    assert [spec.file for spec in trained.model.networks] == ["spots.onnx", "acne.onnx"]
    assert (tmp_path / "acne.onnx").read_bytes() == (model / "acne.onnx").read_bytes()
    assert set(read_seen(model).trained) <= set(read_seen(tmp_path).trained)
    assert "Our clinic" in trained.model.credits


def test_the_same_call_resumes_and_another_is_refused(samples, options, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    preset = replace(PAPER_FEATURES, widths=(4, 4, 4), batch=2, patch_px=64)
    training, steps = Training(replace(preset, plan=replace(preset.plan, steps=6)), holdout=0), []

    def watch(stage, done, total):
        if stage == "Training acne":
            steps.append(done)
            if done == 3:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(samples[:2], tmp_path / "a", training, options, Run(1, watch))
    with pytest.raises(UsageError, match="unfinished run"):
        train(samples[:3], tmp_path / "a", training, options)
    train(samples[:2], shutil.move(tmp_path / "a", tmp_path / "b"), training, options, Run(1, watch))
    assert steps == [1, 2, 3, 4, 5, 6]
    assert read_model(tmp_path / "b").networks[0].encoding == "rgb"


def test_targets_stay_on_their_lesions_in_turned_patches(tmp_path):
    rgb, (y, x) = plain_skin((300, 240), 0.2).rgb.copy(), np.indices((240, 300))
    rgb[..., 1] *= 1 - 0.2 * np.exp(-((x - 170) ** 2 + (y - 100) ** 2) / 40)
    (tmp_path / "a.png").write_bytes(png_bytes(rgb))
    (tmp_path / "acne.csv").write_text("photo,x,y,radius\na,170,100,5")
    ((spec, _),) = starting_networks(["acne"], DEFAULT, [])
    with open_dataset([tmp_path]) as dataset:
        examples = [*prepare(dataset.samples[0], [spec], Options(True, 0.2), tmp_path).values()]
    batch_at = batches(examples, spec, DEFAULT)
    images, targets, weights = batch_at(3)
    assert (batch_at(3)[0] == images).all()

    def redness(shift):
        return np.average(np.roll(images[:, 1], shift, (1, 2)), weights=targets[:, 1] * weights[:, 1])

    assert redness((0, 0)) > max(map(redness, [(1, 0), (-1, 0), (0, 1), (0, -1)])) > 0


def test_the_presets_are_the_papers():
    pores, features = PAPER_PORES, PAPER_FEATURES
    assert (pores.architecture, pores.patch_px, pores.batch, pores.loss) == (
        "unet",
        256,
        24,
        "cross-entropy+f1",
    )
    assert (features.architecture, features.patch_px, features.batch, features.loss) == (
        "unet++",
        384,
        16,
        "l1",
    )
    weights = torch.nn.Linear(1, 1)
    rmsprop, adam = (loop._optimiser(weights, preset.plan) for preset in (pores, features))
    assert (type(rmsprop), type(adam)) == (torch.optim.RMSprop, torch.optim.Adam)
    assert [rmsprop.defaults[key] for key in ("lr", "weight_decay", "momentum")] == [1e-5, 1e-8, 0.9]
    assert [adam.defaults[key] for key in ("lr", "betas")] == [1e-3, (0.9, 0.999)]


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_ignores_what_was_not_labelled_and_averages_depths(name):
    torch.manual_seed(0)
    loss, logits, targets = LOSSES[name], torch.randn(3, 2, 8, 8), (torch.rand(3, 2, 8, 8) > 0.7).float()
    weights = torch.ones_like(targets)
    weights[:, 1] = 0
    alone = loss(logits[:, :1], targets[:, :1], weights[:, :1]).item()
    assert loss(logits, targets, weights).item() == pytest.approx(alone)
    assert loss(torch.stack([logits] * 4), targets, weights).item() == pytest.approx(alone)
    assert loss(40 * targets - 20, targets, weights).item() == pytest.approx(0, abs=1e-5)

"""Users' models and rounds must keep opening. Release 0.1.0 wrote `version1/`: never write it again.

Its networks are one of each architecture, with a few random weights.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.errors import UsageError
from cutis.features.encoding import encode
from cutis.features.model import read_model
from cutis.inference.runtime import OnnxNetwork
from cutis.training.labels.dataset import open_dataset
from cutis.training.split import read_seen

MODEL, ROUND = (Path(__file__).parent / "version1" / name for name in ("model", "round"))


def test_the_model_analyses_a_photo(clinic):
    model = read_model(MODEL)
    assert [spec.thresholds for spec in model.networks] == [
        {feature: 0.35} for feature in ("acne", "spots", "pores", "wrinkles")
    ]
    assert (model.credits, model.training["steps"]) == (("Our clinic",), 20)
    analysis = cutis.analyze(clinic.folder / "p0_0.png", closeup=True, mm_per_px=0.3, model=MODEL)
    assert analysis.models["detector"].startswith("ours-")
    assert {"acne_count", "spot_count", "wrinkle_score"} <= analysis.regions["face"].keys()


def test_the_networks_get_the_input_that_they_were_trained_on():
    y, x = np.indices((96, 128), np.float32)
    mark = np.exp(-((x - 60) ** 2 + (y - 40) ** 2) / 60)[..., None] * np.float32([0.05, 0.1, 0.08])
    rgb = np.float32([0.8, 0.6, 0.5]) * (1 - x[..., None] / 400) - mark
    planes = encode(rgb, x < 100, 0.3, "local_log")
    expected = [[-0.782, 1.51, 0.431], [0.041, -0.104, -0.03], [-0.159, -0.024, -0.013]]
    assert pytest.approx(np.array(expected), abs=0.02) == planes[:, 40, [60, 75, 98]].T
    assert encode(rgb, x < 100, 0.3, "rgb") == pytest.approx(rgb.transpose(2, 0, 1))


@pytest.mark.parametrize("feature", ["acne", "spots", "pores", "wrinkles"])
def test_each_architecture_is_restored_for_fine_tuning(feature):
    torch = pytest.importorskip("torch")
    from cutis.training.export import restore_network

    path, images = MODEL / f"{feature}.onnx", np.random.default_rng(0).normal(size=(1, 3, 16, 24))
    with torch.no_grad():
        restored = restore_network(path)(torch.tensor(images).float())
    np.testing.assert_allclose(restored, OnnxNetwork(path)(images), atol=1e-5)


def test_the_round_still_tells_a_correction_from_a_proposal(tmp_path, copy_folder):
    round_ = copy_folder(ROUND, tmp_path / "round")
    Image.new("RGB", (192, 160)).save(round_ / "a.png")
    with open_dataset([round_]) as dataset:
        assert dataset.samples == []
    content = json.loads((round_ / "a.json").read_text("utf-8"))
    (round_ / "a.json").write_text(json.dumps(content | {"shapes": content["shapes"][1:]}))
    with open_dataset([round_]) as dataset:
        (sample,) = dataset.samples
    assert {name: len(own[0].shapes) for name, own in sample.labels.items()} == {"acne": 2, "wrinkles": 0}
    assert read_seen(MODEL).trained == (sample.digest,)


@pytest.mark.parametrize(("text", "problem"), [('{"version": 2, "trained": 5}', "newer"), ("{", "damaged")])
def test_another_record_is_refused(text, problem, tmp_path):
    (tmp_path / "seen.json").write_text(text)
    with pytest.raises(UsageError, match=problem):
        read_seen(tmp_path)

from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from cutis.features.model import SHIPPED, read_model
from cutis.features.network import NetworkDetector
from cutis.photo.encode import to_uint8
from cutis.synthetic.plant import plain_skin
from cutis.training.export import restore_network
from cutis.training.shipped import TASKS, batches, lesions, recipe
from cutis.training.shipped.sources import SCALES, Source, read_sources


@pytest.fixture(scope="module")
def sources(plain_face):
    made = {scale: [] if scale == SCALES[0] else [plain_face(scale)] for scale in SCALES}
    for scale, each in made.items():
        view = plain_skin((200, 200), scale)
        each.append(Source("closeups/c.jpg", replace(view, rgb=to_uint8(view.rgb))))
    return made


@pytest.fixture(autouse=True)
def few_scenes(monkeypatch):
    monkeypatch.setattr(batches, "SCENES_AT_ONCE", 5)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_batch_depends_on_its_step_alone(task, sources):
    in_turn, resumed = (batches.batches(task, sources[0.3][:1], seed=1) for _ in range(2))
    assert not np.array_equal(in_turn(0)[0], in_turn(50)[0])
    for ours, theirs in zip(in_turn(50), resumed(50), strict=True):
        assert np.array_equal(ours, theirs)
        assert np.isfinite(ours).all()
    targets = resumed(50)[1]
    assert targets.shape[1:] == (len(task.outputs), task.patch_px, task.patch_px)
    assert targets.min() == 0
    assert 0.5 < targets.max() <= 1


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_both_phases_run_and_write_their_sheets(task, sources, tmp_path):
    task = replace(task, steps=(2, 2))
    network = recipe.first_phase(task, task.photos(sources.get), tmp_path)
    before = network.head.weight.clone()
    labelled = task.label(sources.get, recipe.predictor(task, network), tmp_path)
    assert any(source.labels for source in labelled)
    assert list(tmp_path.glob("*.csv"))
    assert not recipe.second_phase(task, labelled, network, tmp_path).head.weight.equal(before)


def test_the_two_shots_of_a_batch_line_up(sources):
    images, targets, _, shift = batches.batches(lesions.TASK, sources[0.3][:1], seed=1)(3)
    assert shift.any()
    assert torch.equal(*batches.overlap(torch.tensor(targets), *shift))
    first, second = (half.numpy().ravel() for half in batches.overlap(torch.tensor(images), *shift))
    assert 0.8 < np.corrcoef(first, second)[0, 1] < 0.999


def test_writing_one_network_keeps_the_others(tmp_path, copy_folder):
    copy_folder(SHIPPED, tmp_path, dirs_exist_ok=True)
    task = replace(TASKS["pores"], thresholds={"pores": 0.77})
    recipe.write_network(tmp_path, task, restore_network(SHIPPED / "pores.onnx"))
    *others, written = read_model(tmp_path).networks
    assert tuple(others) == read_model(SHIPPED).networks[:-1]
    assert written.thresholds == {"pores": 0.77}
    assert NetworkDetector(tmp_path).mm_per_px("pores") == task.mm_per_px


def test_aligned_photos_are_read_back_from_the_cache(tmp_path):
    photo = tmp_path / "train/closeups/a.jpg"
    photo.parent.mkdir(parents=True)
    cv2.imwrite(str(photo), to_uint8(plain_skin((400, 400), 0.05).rgb)[..., ::-1])
    (first,) = read_sources(tmp_path / "train", tmp_path / "cache", 0.1)
    photo.write_bytes(b"")
    (again,) = read_sources(tmp_path / "train", tmp_path / "cache", 0.1)
    assert (again.name, again.stored.mm_per_px, again.stored.landmarks) == ("closeups/a.jpg", 0.1, None)
    assert np.array_equal(first.stored.rgb, again.stored.rgb)


def test_the_shipped_model_is_what_the_recipe_describes():
    for spec, task in zip(read_model(SHIPPED).networks, TASKS.values(), strict=True):
        network = restore_network(SHIPPED / spec.file)
        assert spec == recipe.network_spec(task, network)
        assert tuple(network.arguments["widths"]) == task.widths

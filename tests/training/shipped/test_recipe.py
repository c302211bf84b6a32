from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from cutis.face.shape import mean_face
from cutis.features.model import SHIPPED, read_model
from cutis.features.network import NetworkDetector
from cutis.photo.encode import to_uint8
from cutis.synthetic.plant import plain_skin
from cutis.training.centres import centre_map
from cutis.training.export import restore_network
from cutis.training.shipped import batches, proposals, recipe, review
from cutis.training.shipped.sources import SCALES, Source
from cutis.training.shipped.tasks import LESIONS, PORES, TASKS


def face(mm_per_px, name="london/front/a.jpg"):
    """Plain skin under the mean face's landmarks, whose origin is at (80, 80) mm."""
    view = plain_skin((round(160 / mm_per_px), round(200 / mm_per_px)), mm_per_px)
    return Source(
        name, replace(view, rgb=to_uint8(view.rgb), landmarks=(mean_face()[:, :2] + 80) / mm_per_px)
    )


@pytest.fixture(scope="module")
def sources():
    made = {scale: [] if scale == SCALES[0] else [face(scale)] for scale in SCALES}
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
    network = recipe.first_phase(task, sources, tmp_path)
    before = network.head.weight.clone()
    labelled = recipe.label_real_features(task, sources, network, tmp_path)
    assert any(source.labels for source in labelled)
    assert list(tmp_path.glob("*.csv"))
    assert not recipe.second_phase(task, labelled, network, tmp_path).head.weight.equal(before)


def test_the_two_shots_of_a_batch_line_up(sources):
    images, targets, _, shift = batches.batches(LESIONS, sources[0.3][:1], seed=1)(3)
    assert shift.any()
    assert torch.equal(*batches.overlap(torch.tensor(targets), *shift))
    first, second = (half.numpy().ravel() for half in batches.overlap(torch.tensor(images), *shift))
    assert 0.8 < np.corrcoef(first, second)[0, 1] < 0.999


def test_a_written_folder_loads(tmp_path):
    recipe.write_folder(tmp_path, {"pores": restore_network(SHIPPED / "pores.onnx")})
    assert NetworkDetector(tmp_path).mm_per_px("pores") == PORES.mm_per_px


def test_the_shipped_model_is_what_the_recipe_describes():
    for spec, task in zip(read_model(SHIPPED).networks, TASKS.values(), strict=True):
        network = restore_network(SHIPPED / spec.file)
        assert spec == recipe.network_spec(task, network)
        assert tuple(network.arguments["widths"]) == task.widths


def test_anatomy_keeps_a_forehead_line_and_drops_one_down_the_nose():
    source = face(0.4)
    score = np.zeros(source.stored.skin.shape, np.float32)
    score[84:87, 130:270] = score[220:280, 199:202] = 0.9
    labelled = proposals.propose_lines(source, lambda view: {"wrinkles": cv2.blur(score, (3, 3))})
    target = labelled.labels["wrinkles"][..., 0]
    assert target[85, 140:260].min() == 255
    assert not target[200:].any()


def test_a_verdict_overrides_a_proposal_and_the_rest_stay_in_doubt():
    proposed = {"acne": np.array([[x, 50, 4, 0.8] for x in (50, 100, 150)]), "spots": np.empty((0, 4))}
    verdicts = [review.Verdict("spots", 50, 50), review.Verdict("acne", 100, 50)]
    labels = proposals.label_lesions(face(0.3), proposed, verdicts).labels
    assert labels["acne_centres"][50, [50, 100, 150]].tolist() == [[0, 0], [230, 0], [0, 255]]
    assert labels["spots_centres"][50, [50, 100, 150]].tolist() == [[230, 0], [0, 0], [0, 0]]


def test_every_verdict_is_of_a_known_kind():
    kinds = {verdict.kind for verdicts in review.read_verdicts().values() for verdict in verdicts}
    assert {"acne", "spots", "neither"} <= kinds <= {"acne", "spots", "neither", "unsure", *TASKS}


def test_centres_peak_at_their_heights_and_may_lie_outside():
    peaks = centre_map(np.array([[10, 5, 4], [-40, 5, 4]]), (20, 30), 0.3, np.array([0.6, 1]))
    assert peaks[5, 10] == peaks.max() == pytest.approx(0.6)

"""The recipe of the skin network."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from cutis.face.search import find_mesh
from cutis.face.skin import COVER, NETWORK_FILE, ON_FACE, OTHER, PARTS, SKIN
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo
from cutis.training.skin_mask.__main__ import SMALL_COVERS_FROM_STEP, draw_batch, loss, pixel_weights
from cutis.training.skin_mask.covers import Scene, add_cover
from cutis.training.skin_mask.labels import network_scores, whole_labels
from cutis.training.skin_mask.network import load_network
from cutis.training.skin_mask.pictures import face_paths, read_picture
from cutis.training.skin_mask.samples import Picture
from cutis.training.skin_mask.seeds import UNKNOWN


@pytest.fixture(scope="module")
def picture(portrait, tmp_path_factory):
    path = tmp_path_factory.mktemp("faces") / "1.png"
    path.write_bytes(png_bytes(portrait))
    rgb = read_picture(path)
    mesh = find_mesh(load_photo(rgb)).points
    return Picture(rgb, whole_labels(path, network_scores(path, OnnxNetwork(NETWORK_FILE)), mesh), mesh)


def test_labels_follow_the_face(picture):
    x, y = picture.mesh[[50, 280, 151, 13, 159], :2].round().astype(int).T
    assert picture.labels[y, x].tolist() == [SKIN, SKIN, SKIN, PARTS, PARTS]
    assert (picture.labels[:30] == OTHER).all()


def test_a_covering_is_labelled_where_it_hides_the_skin():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rgb = rng.integers(100, 200, (96, 96, 3), np.uint8)
        scene = Scene(rgb.copy(), np.full((96, 96), SKIN, np.uint8), 0.8, None)
        add_cover(rng, scene)
        covered = scene.labels == COVER
        assert (scene.rgb != rgb).any(axis=2)[covered].mean() > 0.8
        # Skin may lie in the covering's shadow, but keeps its texture.
        assert np.corrcoef(scene.rgb[~covered].ravel(), rgb[~covered].ravel())[0, 1] > 0.85


@pytest.mark.parametrize("step", [0, SMALL_COVERS_FROM_STEP + 1])
def test_a_batch_depends_only_on_its_step(picture, step):
    closeups = [
        Picture(np.full((300, 300, 3), (200, 150, 120), np.uint8), np.full((300, 300), SKIN, np.uint8))
    ]
    batch = draw_batch(step, [picture], closeups)
    assert all(map(np.array_equal, batch, draw_batch(step, [picture], closeups)))
    images, labels, on_face, weights = batch
    assert 0 <= images.min() < images.max() <= 1
    assert labels.shape[-1] * 2 == images.shape[-1]
    assert set(np.unique(labels)) == {OTHER, SKIN, PARTS, COVER, UNKNOWN}
    assert (labels[on_face == 1] == SKIN).all()
    assert np.array_equal(weights == 0, labels == UNKNOWN)


def test_small_coverings_weigh_more_than_large_ones():
    labels = np.full((60, 60), SKIN)
    labels[5:10, 5:10] = labels[20:, 20:] = COVER
    weights = pixel_weights(labels, small_covers=True)
    assert weights[7, 7] > weights[40, 40] > weights[15, 15]


def test_taking_a_covering_for_skin_costs_more_than_taking_it_for_hair():
    def cost(answer):
        logits = torch.zeros(1, ON_FACE + 1, 1, 1)
        logits[0, answer] = 6
        return loss(logits, *(torch.full((1, 1, 1), value) for value in (COVER, UNKNOWN, 1.0))).item()

    assert cost(SKIN) > 3 * cost(OTHER) > 30 * cost(COVER)


def test_training_can_go_on_from_the_shipped_file():
    images = np.random.default_rng(0).random((1, 3, 64, 96), np.float32)
    with torch.no_grad():
        restored = load_network(NETWORK_FILE).eval()(torch.tensor(images)).numpy()
    assert np.allclose(restored, OnnxNetwork(NETWORK_FILE)(images), atol=1e-3)


def test_half_of_the_cheek_series_is_kept_out(data):
    cheeks = [path.stem for path in face_paths(data / "train") if path.parent.name == "cheek"]
    assert cheeks == [f"c{number:02}" for number in range(0, 57, 2)]

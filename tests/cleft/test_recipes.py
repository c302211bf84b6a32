from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cutis.cleft.frame import SIDE_MM
from cutis.cleft.locate import corrected
from cutis.photo.encode import png_bytes
from cutis.training.cleft.damage import damage, repair
from cutis.training.cleft.faces import Face, crop_face, draw_window, is_held_out
from cutis.training.cleft.looks import any_look, moustache
from cutis.training.cleft.samples import draw_pair


@pytest.fixture(scope="module")
def crops(face, mesh, tmp_path_factory):
    path = tmp_path_factory.mktemp("faces") / "a.png"
    path.write_bytes(png_bytes(face))
    return [crop_face(Face(path, mesh))]


def test_a_persons_photos_fall_on_one_side_of_the_split():
    neutral, smiling = (
        [is_held_out(Path(f"london/{view}/{number:03}.jpg")) for number in range(90)]
        for view in ("neutral_front", "smiling_front")
    )
    assert neutral == smiling
    assert 15 < sum(neutral) < 45


def test_damage_is_seeded_and_keeps_to_the_nose_and_lip(crops):
    def pair(seed, harm=damage):
        rng = np.random.default_rng(seed)
        return draw_pair(rng, crops, draw_window(rng, 0), 96, harm)

    np.testing.assert_array_equal(pair(0), pair(0))
    np.testing.assert_allclose(*pair(0, harm=None), atol=0.02)
    changed = np.mean([np.abs(np.subtract(*pair(seed))).max(axis=2) for seed in range(40)], axis=0)
    assert changed[40:58, 32:64].mean() > 20 * changed[80:].mean()


def test_a_repair_changes_the_upper_lip_and_not_the_chin(crops):
    rng = np.random.default_rng(0)
    pairs = [draw_pair(rng, crops, draw_window(rng, 0), 96, repair) for _ in range(20)]
    changed = np.mean([np.abs(clean - seen).max(axis=2) for clean, seen in pairs], axis=0)
    assert changed[40:58, 32:64].mean() > 20 * changed[76:90].mean()


@pytest.mark.parametrize("seed", range(8))
def test_a_look_is_on_both_pictures_of_a_pair_so_that_it_counts_as_normal(crops, seed):
    rng = np.random.default_rng(seed)
    clean, seen = draw_pair(rng, crops, draw_window(rng, 0), 96, None, (any_look, moustache))
    np.testing.assert_allclose(clean[4:-4], seen[4:-4], atol=1e-5)


def test_an_interrupted_generator_ends_as_an_uninterrupted_one(crops, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    from cutis.training.cleft import stylegan

    monkeypatch.setattr(stylegan, "ARCHITECTURE", stylegan.Architecture((4,) * 5, (8, 8)))
    for name, value in {"EXAMPLES": 32, "BATCH": 4, "SAVE_EVERY": 2, "STEPS": 4, "WARM_STEPS": 1}.items():
        monkeypatch.setattr(stylegan, name, value)

    def interrupt(step, _):
        if step == 3:
            raise KeyboardInterrupt

    whole = stylegan.train_generator(crops, tmp_path / "whole.pt", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        stylegan.train_generator(crops, tmp_path / "cut.pt", interrupt)
    steps = []
    resumed = stylegan.train_generator(crops, tmp_path / "cut.pt", lambda step, _: steps.append(step))
    assert steps == [3, 4]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_the_generator_is_not_shown_a_face_in_coloured_light(crops):
    pytest.importorskip("torch")
    from cutis.training.cleft.stylegan import usual_faces

    (crop,) = crops
    lit = replace(crop, pixels=crop.pixels.copy())
    lit.pixels[:, 120:, 0] //= 3
    assert [each is crop for each in usual_faces([crop] * 5 + [lit])] == [True] * 5


def test_the_scar_finder_sees_each_face_with_and_without_a_repair(crops):
    pytest.importorskip("torch")
    from cutis.training.cleft import scars

    inputs, changes, harmed = scars._batch(crops, 0)
    assert inputs.shape[1:] == (6, scars.LIP_PIXELS, scars.LIP_PIXELS)
    np.testing.assert_array_equal(np.abs(changes).max(axis=(1, 2, 3)) > 0.02, harmed > 0)
    np.testing.assert_array_equal(scars._batch(crops, 0)[0], inputs)


def test_the_locators_targets_lead_back_to_the_true_window(crops):
    pytest.importorskip("torch")
    from cutis.training.cleft import locator

    for seed in range(6):
        view = locator._draw_view(np.random.default_rng(seed))
        _, answer = locator._sample(np.random.default_rng(seed), crops, [], present=True)
        found = corrected(view, answer)
        np.testing.assert_allclose((found.x, found.y, found.side, found.angle), (0, 0, SIDE_MM, 0), atol=1e-6)


def test_the_normalisers_recipe_lowers_its_loss(crops, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from cutis.training.cleft import normaliser

    stage = normaliser.STAGES[0]
    monkeypatch.setattr(
        normaliser, "STAGES", [replace(stage, plan=replace(stage.plan, steps=16, learning_rate=0.01))]
    )
    monkeypatch.setattr(normaliser, "WIDTHS", (8, 8))
    losses = []
    normaliser.train_normaliser(crops, tmp_path, lambda step, loss: losses.append(loss))
    assert np.mean(losses[-5:]) < np.mean(losses[:5])

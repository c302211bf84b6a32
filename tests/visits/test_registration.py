import json
from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.errors import PhotoError, UsageError
from cutis.face.picture import Picture
from cutis.face.regions import REGIONS
from cutis.face.window import transform
from cutis.synthetic.plant import plain_skin, plant
from cutis.visits import pattern as pattern_module
from cutis.visits.carry import carry, later_positions, shared_skin
from cutis.visits.pattern import Pattern, skin_pattern
from cutis.visits.registration import Registration, register, register_series
from cutis.visits.search import searched_guesses
from cutis.visits.warp import Warp

CLOSEUP = Options(closeup=True)


def skin(seed, size=(420, 420)):
    view = plant(plain_skin(size, 0.15, seed=seed), spots=15, pores_per_mm2=0.3, seed=seed).view
    return (view.rgb.clip(0, 1) * 255).astype(np.uint8)


def moved(pixels, degrees=0.0, zoom=1.0, shift=(0, 0), gain=1.0):
    """A retaken photo, and the map to it from the original."""
    size = pixels.shape[1::-1]
    move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, zoom)
    move[:, 2] += shift
    warped = cv2.warpAffine(pixels, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return cv2.convertScaleAbs(warped, alpha=gain), move


def carried(later, baseline):
    return carry(later, baseline, register(skin_pattern(later), skin_pattern(baseline)))


def errors_mm(later, baseline, move):
    """How far from its true place each pixel of shared skin is put."""
    rows, columns = np.nonzero(shared_skin(later, baseline))
    found = transform(move, transform(baseline.to_photo, later.positions[rows, columns]))
    true = transform(later.to_photo, np.column_stack([columns, rows]))
    return np.linalg.norm(found - true, axis=1) * later.mm_per_px


@pytest.fixture(scope="module")
def patch():
    return open_face(skin(1), CLOSEUP)


@pytest.fixture(scope="module")
def face(portrait):
    return open_face(portrait, Options())


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1.0), (12, 1.3), (90, 1.1), (-170, 1.6)])
def test_a_close_up_is_placed_at_any_angle_and_given_the_baselines_scale(patch, degrees, zoom):
    pixels, move = moved(patch.photo.pixels, degrees, zoom, gain=0.8)
    later = carried(open_face(pixels, CLOSEUP), patch)
    assert later.mm_per_px * zoom == pytest.approx(patch.mm_per_px, rel=0.01)
    assert errors_mm(later, patch, move).max() < 0.3


def test_a_wider_frame_adds_no_cells_of_the_baseline(patch):
    baseline = open_face(patch.photo.pixels[60:300, 90:330].copy(), CLOSEUP)
    later = carried(patch, baseline)
    in_baseline = np.isin(later.keys, baseline.keys) & (later.skin > 0.5)
    assert in_baseline.sum() == pytest.approx((baseline.skin > 0.5).sum(), rel=0.08)
    assert not in_baseline[:8].any()


def test_other_skin_is_unmatched(patch):
    flat = np.full((300, 300, 3), (204, 153, 128), np.uint8)
    for pixels in (skin(2), patch.photo.pixels[:, ::-1].copy(), flat):
        with pytest.raises(PhotoError, match="same patch") as caught:
            register(skin_pattern(open_face(pixels, CLOSEUP)), skin_pattern(patch))
        assert caught.value.code == "unmatched"


def test_a_series_is_chained_through_its_neighbours_and_a_new_photo_changes_nothing(patch):
    """The skin changes wholly between the first photo and the last, and the middle one has half of each."""
    first, last = patch.photo.pixels, skin(3)
    middle = first // 2 + last // 2
    pixels, move = moved(last, 8, 1.2)
    faces = [patch, *(open_face(each, CLOSEUP) for each in (middle, skin(2), pixels))]
    patterns = [skin_pattern(each) for each in faces]
    with pytest.raises(PhotoError):
        register(patterns[3], patterns[0])
    found = register_series(patterns, 0)
    assert found[2].code == "unmatched"
    assert np.percentile(errors_mm(carry(faces[3], patch, found[3]), patch, move), 95) < 0.5
    assert register_series(patterns[:2], 0) == found[:2]
    assert register_series(patterns[::-1], 3)[0] == found[3]
    assert np.array_equal(carry(patch, patch, found[0]).keys, patch.keys)


def test_the_skins_pattern_corrects_the_mesh(face, portrait):
    pixels, move = moved(portrait, 5, 1.1)
    later = open_face(pixels, Options())
    later = replace(later, mesh=np.add(later.mesh, (3, -2, 0)))
    refined, by_mesh = carried(later, face), carry(later, face, Registration("mesh", 1.0))
    assert np.median(errors_mm(by_mesh, face, move)) > 1.0
    assert np.median(errors_mm(refined, face, move)) < 0.2
    shared, positions = shared_skin(refined, face), refined.positions
    x, y = np.rint(positions[shared]).astype(int).T
    assert np.mean(refined.keys[shared] == face.keys[y, x]) > 0.9
    back = cv2.remap(later_positions(refined, face), positions, None, cv2.INTER_LINEAR)[shared]
    assert np.median(np.abs(back - np.argwhere(shared)[:, ::-1])) < 0.1


def test_a_wrong_scale_is_replaced_by_the_baselines(face, portrait):
    later = carried(open_face(portrait, Options(mm_per_px=1.25 * face.mm_per_px)), face)
    assert later.mm_per_px == pytest.approx(face.mm_per_px, rel=0.01)
    assert np.median(errors_mm(later, face, np.eye(2, 3))) < 0.2


def test_a_crop_without_landmarks_gets_the_regions_of_a_whole_face(face, portrait):
    left, top = np.rint(face.landmarks[151] - (65, 45)).astype(int)
    crop = open_face(portrait[top : top + 100, left : left + 130].copy(), CLOSEUP)
    assert crop.mesh is None
    later = carried(crop, face)
    assert later.mm_per_px == pytest.approx(face.mm_per_px, rel=0.01) and later.scale_known
    assert np.median(errors_mm(later, face, np.array([[1, 0, -left], [0, 1, -top]]))) < 0.2
    regions = measure_face(later, Options(measures="lightness")).regions
    assert "lightness" in regions["forehead"] and "lightness" not in regions.get("chin", {})
    assert REGIONS[np.bincount(later.labels[later.skin > 0.5]).argmax()] == "forehead"
    assert not carried(face, crop).labels.any()


def test_a_search_finds_a_small_enlarged_patch_on_a_face(face):
    whole = skin_pattern(face).picture
    left, top = np.rint(face.mesh[280, :2] - (35, 25)).astype(int)
    box = np.s_[top : top + 60, left : left + 70]
    here, there = next(searched_guesses(Picture(whole.values[box], whole.skin[box]).resized(2.3), whole))
    assert np.abs((here + 0.5) / 2.3 - 0.5 + (left, top) - there).max() < 2


def test_the_skin_overrules_a_mesh_that_is_out(face):
    pattern = skin_pattern(face)
    centre = face.mesh.mean(axis=0)
    larger = register(replace(pattern, mesh=centre + 1.04 * (face.mesh - centre)), pattern)
    assert (larger.method, larger.scale) == ("refined", pytest.approx(1, abs=0.005))
    astray = register(replace(pattern, mesh=np.add(face.mesh, (30, 25, 0))), pattern)
    assert (astray.method, astray.scale) == ("pattern", pytest.approx(1, abs=0.005))


def test_a_face_whose_skin_is_wiped_falls_back_on_the_mesh(face):
    pattern = skin_pattern(face)
    noise = np.random.default_rng(0).integers(1, 255, pattern.levels.shape, np.uint8) * (pattern.levels > 0)
    assert register(replace(pattern, levels=noise), pattern).method == "mesh"
    stranger = replace(pattern, levels=noise, features=pattern.features[::-1].copy())
    with pytest.raises(PhotoError, match="different person") as caught:
        register(stranger, pattern)
    assert caught.value.code == "different_person"
    noise[len(noise) // 4 :] = 0  # So little skin in view is no evidence.
    assert register(replace(stranger, levels=noise), pattern).method == "mesh"


def test_a_mirrored_follow_up_is_named(face, portrait):
    flipped = portrait[:, ::-1].copy()
    with pytest.raises(PhotoError, match="mirror image"):
        carried(open_face(flipped, Options()), face)
    assert shared_skin(carried(open_face(flipped, Options(mirrored=True)), face), face).any()


def test_stored_patterns_and_registrations_give_the_same(patch, face, monkeypatch):
    for each in (patch, face):
        pattern = skin_pattern(each)
        found = register(pattern, pattern)
        assert register(Pattern.from_bytes(pattern.to_bytes()), pattern) == found
        assert Registration(**json.loads(json.dumps(asdict(found)))) == found
    with monkeypatch.context() as newer:
        newer.setattr(pattern_module, "FORMAT", 99)
        content = pattern.to_bytes()
    with pytest.raises(UsageError, match="newer cutis"):
        Pattern.from_bytes(content)


@pytest.mark.parametrize("seed", range(3))
def test_a_warp_follows_a_bend_and_exposes_a_false_match(seed):
    rng = np.random.default_rng(seed)
    x = y = np.arange(0.0, 200, 20)
    source = np.dstack(np.meshgrid(x, y)).reshape(-1, 2)
    target = source @ (np.eye(2) + rng.normal(0, 0.2, (2, 2))) + 4 * np.sin(source[:, ::-1] / 60)
    warp = Warp(source, target, 20)
    assert np.abs(warp(source) - target).max() < 0.3
    assert np.allclose(warp.on_grid(x, y).reshape(-1, 2), warp(source), atol=0.01)
    target[wrong := rng.integers(len(target))] += 6
    assert Warp(source, target, 20).misfit.argmax() == wrong


def test_real_people_are_told_apart(data):
    def pattern(view, person):
        return skin_pattern(open_face(data / "train/london" / view / f"{person}.jpg", Options()))

    baseline = pattern("neutral_front", "001")
    for view in ("smiling_front", "neutral_left_3quarter"):
        assert register(pattern(view, "001"), baseline).method == "refined"
        with pytest.raises(PhotoError, match="different person"):
            register(pattern(view, "003"), baseline)


def test_a_real_cheek_is_found_again_after_weeks(data):
    first, last = (open_face(data / f"train/cheek/{name}.jpg", Options()) for name in ("c01", "c56"))
    assert shared_skin(carried(last, first), first).sum() > 0.5 * (first.skin > 0.5).sum()

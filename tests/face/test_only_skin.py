"""Coverings, collages and part faces."""

import cv2
import numpy as np
import pytest

import cutis
from cutis.face.aligned import MAP_MM, align_face
from cutis.photo.load import load_photo


def find(pixels, **options):
    return align_face(load_photo(np.ascontiguousarray(pixels)), **options)


def skin_of(face):
    view = face.view(MAP_MM)
    return view.photo_mask(view.skin, face.photo.size)


def refusal(source):
    with pytest.raises(cutis.PhotoError) as caught:
        align_face(load_photo(source))
    return caught.value.code


@pytest.fixture(scope="module")
def bare(portrait):
    return find(portrait)


def outline_of(kind, points):
    """In the portrait's pixels, which are about 0.45 mm wide."""
    if kind == "mask":
        return points[[234, 197, 454, 397, 152, 172]]
    centre, half = {
        "bar": (points[[33, 263]].mean(axis=0), (130, 25)),
        "sticker": (points[50], (17, 17)),
        "plaster": (points[151], (50, 18)),
    }[kind]
    return centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half


def covered(portrait, bare, kind, colour):
    corners = outline_of(kind, bare.landmarks).astype(np.int32)
    where = cv2.fillPoly(np.zeros(portrait.shape[:2], np.uint8), [corners], (1,)) > 0
    return np.where(where[..., None], np.uint8(colour), portrait), where


@pytest.mark.parametrize(
    ("kind", "colour"),
    [
        ("mask", (160, 200, 230)),
        ("mask", (205, 160, 135)),
        ("bar", (255, 255, 255)),
        ("bar", (200, 150, 130)),
        ("sticker", (40, 160, 70)),
        ("plaster", (190, 140, 100)),
    ],
)
def test_a_covering_is_not_skin_and_the_rest_still_is(portrait, bare, kind, colour):
    pixels, where = covered(portrait, bare, kind, colour)
    face = find(pixels)
    skin, away = skin_of(face), cv2.dilate(where.view(np.uint8), np.ones((31, 31), np.uint8)) == 0
    assert skin[where].mean() < 0.05
    assert skin[skin_of(bare) & away].mean() > 0.85
    assert face.pose.roll == pytest.approx(bare.pose.roll, abs=10)


def test_covered_regions_are_hidden_and_the_forehead_reads_the_same(portrait, bare):
    before = cutis.analyze(portrait, measures="colour")
    after = cutis.analyze(covered(portrait, bare, "mask", (235, 235, 235))[0], measures="colour")
    hidden = {region for each in after.withheld if each.code == "hidden" for region in each.regions}
    assert {"chin", "upper_lip", "left_cheek", "right_cheek"} <= hidden
    assert after.regions["forehead"]["ita"] == pytest.approx(before.regions["forehead"]["ita"], abs=2)


def test_a_mosaic_is_not_skin(portrait, bare):
    _, where = covered(portrait, bare, "bar", (0, 0, 0))
    blocks = (
        cv2.resize(portrait, (40, 44), interpolation=cv2.INTER_AREA).repeat(15, axis=0).repeat(15, axis=1)
    )
    assert skin_of(find(np.where(where[..., None], blocks, portrait)))[where].mean() < 0.05


def test_a_mole_and_a_patch_of_acne_are_skin(portrait, bare):
    stain, (mole, acne) = np.ones(portrait.shape, np.float32), bare.landmarks[[50, 280]].astype(int)
    cv2.circle(stain, mole.tolist(), 7, (0.45, 0.35, 0.3), -1)
    for at in np.random.default_rng(0).normal(acne, 12, (12, 2)).astype(int).tolist():
        cv2.circle(stain, at, 6, (0.92, 0.68, 0.7), -1)
    skin = skin_of(find((portrait * cv2.GaussianBlur(stain, (0, 0), 1.5)).astype(np.uint8)))
    assert skin[(stain[..., 1] < 1) & skin_of(bare)].mean() > 0.95


@pytest.mark.parametrize(("part", "axis"), [(np.s_[150:330, 150:450], 0), (np.s_[130:540, 140:290], 1)])
def test_a_collage_of_part_faces_is_refused(portrait, part, axis):
    assert refusal(np.concatenate([portrait[part]] * 2, axis=axis)) == "several_faces"


def test_a_whole_face_given_as_a_closeup_is_measured_as_a_face(portrait, bare):
    analysis = cutis.analyze(portrait, closeup=True, measures="colour")
    assert not analysis.closeup
    assert analysis.mm_per_px == bare.mm_per_px
    assert "forehead" in analysis.regions


@pytest.mark.parametrize("name", ["iguana.jpg", "plot.tiff", "stage.tiff"])
def test_animals_and_diagrams_are_no_face(data, name):
    assert refusal(data / "eval/no-face" / name) == "no_face"


def test_a_masked_face_is_not_fitted_upside_down(data):
    assert abs(align_face(load_photo(data / "cases/photos/surgical_mask_099.jpg")).pose.roll) < 10


@pytest.mark.parametrize("closeup", [False, True])
def test_a_cheek_is_measured_without_its_neck_and_ear(data, closeup):
    skin = skin_of(align_face(load_photo(data / "train/cheek/c27.jpg"), closeup=closeup))
    cheek, neck, ear = skin[1000:1300, 800:1100], skin[1400:, :400], skin[330:480, 720:830]
    assert cheek.all()
    assert not neck.any()
    assert ear.mean() < 0.05


@pytest.mark.parametrize("tint", [(1, 0.85, 0.9), (0.8, 0.72, 0.66)])
def test_a_sharply_bounded_patch_of_redness_or_pigment_is_skin(portrait, bare, tint):
    _, where = covered(portrait, bare, "sticker", (0, 0, 0))
    assert (
        skin_of(find(np.where(where[..., None], portrait * tint, portrait).astype(np.uint8)))[where].mean()
        > 0.9
    )

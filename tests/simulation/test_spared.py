"""What must never change, whatever the detector marks."""

import cv2
import numpy as np
import pytest
from simulation_planted import TONES, with_true_masks

import cutis
from cutis.face import anatomy
from cutis.face.skin import near_outlines
from cutis.photo.encode import to_uint8
from cutis.photo.optics import combine, from_density, optical_density

MM, SIDE = 0.15, 300
Y, X = np.indices((SIDE, SIDE))
CLOSEUP = cutis.Options(closeup=True, mm_per_px=MM)
HAIRS = {"black": (0.1, 0.08, 0.07), "grey": (0.95, 0.93, 0.9)}


def skin(tone="medium"):
    return np.float32(TONES[tone]) + np.random.default_rng(0).normal(0, 0.005, (SIDE, SIDE, 1)).astype("f4")


def line(degrees, half_width_mm):
    """Through the middle."""
    across = (X - 150) * np.sin(np.radians(degrees)) - (Y - 150) * np.cos(np.radians(degrees))
    return np.exp2(-((across * MM / half_width_mm) ** 2)).astype(np.float32)


def with_hair(rgb, cover, colour):
    return to_uint8(rgb + cover[..., None] * (np.float32(HAIRS[colour]) - rgb))


def near(face, outlines, mm):
    return near_outlines(face.landmarks, face.photo.size, outlines, mm / face.mm_per_px) > 0.5


@pytest.mark.parametrize("feature", ["wrinkles", "spots", "acne"])
def test_a_detector_that_marks_everything_changes_only_bare_skin(portrait, feature):
    y, x = np.indices(portrait.shape[:2])
    everywhere = (y % 12 < 3) & (x % 48 < 40 if feature == "wrinkles" else x % 12 < 3)
    with with_true_masks({feature: everywhere}):
        prepared = cutis.prepare(portrait, features=[feature, "red_areas", "dark_circles"])
    edited = (prepared.render(dict.fromkeys(prepared.features, 0)).pixels != portrait).any(axis=2)
    face, on_skin = prepared.face, prepared.analysis.masks["skin"]
    assert edited[on_skin].mean() > 0.3
    assert not edited[~on_skin].any()
    assert not edited[near(face, anatomy.EYES, 3.5) | near(face, [anatomy.LIPS, *anatomy.BROWS], 1)].any()


@pytest.mark.parametrize(("colour", "opacity"), [("black", 1), ("black", 0.25), ("grey", 0.6)])
@pytest.mark.parametrize("feature", ["spots", "wrinkles"])
def test_a_hair_across_a_faded_mark_stays_whole(feature, colour, opacity):
    round_mark = np.exp2(-((np.hypot(X - 150, Y - 150) * MM / 2) ** 3))
    shape = round_mark if feature == "spots" else line(0, 0.6) * (abs(X - 150) < 110)
    clear, hair = skin(), line(62, 0.14)
    marked = from_density(optical_density(clear) + combine(0.15 * shape, 0.0))
    before, ideal = (with_hair(each, opacity * hair, colour) for each in (marked, clear))
    with with_true_masks({feature: shape > 0.5}):
        after = cutis.prepare(before, CLOSEUP, [feature]).render({feature: 0}).pixels
    before, ideal, after = (each[..., 1].astype(float) for each in (before, ideal, after))
    # The skin mask drops a millimetre on each side of a black hair, and the mark stays there.
    on_hair, beside = (shape > 0.5) & (hair > 0.7), (shape > 0.5) & (line(62, 1.2) < 0.5)
    assert (after - ideal)[beside].mean() / (before - ideal)[beside].mean() < 0.3
    # The hair keeps its own colour or, if skin shows through it, takes its colour on clear skin.
    was, wanted, now = (each[on_hair].mean() for each in (before, ideal, after))
    assert min(abs(now - was), abs(now - wanted)) < 0.15 * abs(wanted - ideal[beside].mean())
    if opacity == 1:
        assert np.array_equal(after[on_hair], before[on_hair])


@pytest.mark.parametrize("tone", ["light", "medium"])
def test_a_hair_that_is_marked_as_a_wrinkle_stays(tone):
    hair = line(10, 0.16)
    before = with_hair(skin(tone), 0.8 * hair, "black")
    with with_true_masks({"wrinkles": line(10, 0.5) > 0.5}):
        after = cutis.prepare(before, CLOSEUP, ["wrinkles"]).render({"wrinkles": 0}).pixels
    assert abs(after - before.astype(float))[hair > 0.5].mean() < 1


def test_shrinking_pores_does_not_bend_a_hair():
    pores, hair = np.hypot(X % 12 - 6, Y % 12 - 6) < 2, line(62, 0.14)
    before = with_hair(skin() * (1 - 0.1 * pores[..., None]), hair, "black")
    with with_true_masks({"pores": pores}):
        prepared = cutis.prepare(before, CLOSEUP, ["pores"])
    edited = (prepared.render({"pores": 0.4}).pixels != before).any(axis=2)
    assert edited[pores].mean() > 0.5
    assert not edited[(hair > 0.1) & prepared.analysis.masks["skin"]].any()


def test_real_lashes_and_a_real_curl_stay(data):
    def edited(name):
        prepared = cutis.prepare(data / name)
        picture = prepared.render(dict.fromkeys(prepared.features, 0.25))
        return prepared.face, cv2.absdiff(picture.pixels, prepared.face.photo.pixels).max(axis=2)

    face, change = edited("train/london/neutral_front/001.jpg")
    assert change[near(face, anatomy.EYES, 3.5)].max() == 0 < change.max()
    face, change = edited("eval/wrinkles/photos/00040.jpg")
    forehead = np.s_[: int(face.landmarks[151, 1])]
    assert change[forehead][face.photo.pixels[forehead][..., 0] < 170].max() <= 2

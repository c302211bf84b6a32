import cv2
import numpy as np
import pytest
from skimage import data as samples

from cutis import PhotoError
from cutis.face import anatomy
from cutis.face.aligned import MAP_MM, align_face
from cutis.face.eyes import crop_eyes
from cutis.photo.load import load_photo
from cutis.synthetic.plant import plain_skin, plant


def subject_of(pixels, **options):
    return align_face(load_photo(np.ascontiguousarray(pixels)), **options)


def skin_of(subject):
    view = subject.view(MAP_MM)
    return view.photo_mask(view.skin, subject.photo.size)


def refusal(pixels, **options):
    with pytest.raises(PhotoError) as caught:
        subject_of(pixels, **options)
    return caught.value.code


@pytest.fixture(scope="module")
def upright(portrait):
    return subject_of(portrait)


def test_pupils(astronaut):
    subject = subject_of(astronaut)
    assert np.allclose(crop_eyes(subject.photo, subject.landmarks).pupils, [(203.5, 101), (247, 104)], atol=2)


def test_mask_holds_the_skin_and_nothing_else(upright):
    skin = skin_of(upright)

    def at(indices):
        x, y = upright.landmarks[indices].mean(axis=0).round().astype(int)
        return skin[y, x]

    assert all(at([index]) for index in (50, 280, 9, 199, 5))
    assert not any(map(at, [*anatomy.EYES, anatomy.LIPS]))
    assert not skin[:90].any()  # Hair and background
    assert not skin[560:].any()  # Collar


@pytest.mark.parametrize(("turns", "roll"), [(1, -90), (2, 180), (3, 90)])
def test_any_way_up(portrait, upright, turns, roll):
    turned = subject_of(np.rot90(portrait, turns))
    assert turned.mm_per_px == pytest.approx(upright.mm_per_px, rel=0.01)
    assert abs((turned.pose.roll - upright.pose.roll - roll + 180) % 360 - 180) < 1
    assert (np.rot90(skin_of(turned), -turns) != skin_of(upright)).sum() < 0.04 * skin_of(upright).sum()


def test_a_mirrored_photo_gives_the_same_face(portrait, upright):
    flipped = subject_of(portrait[:, ::-1], mirrored=True)
    back = flipped.landmarks * (-1, 1) + (portrait.shape[1] - 1, 0)
    assert np.abs(back - upright.landmarks).mean() < 1
    assert flipped.pose.yaw == pytest.approx(upright.pose.yaw, abs=1)
    assert flipped.pose.roll == pytest.approx(-upright.pose.roll, abs=1)
    pupils = crop_eyes(flipped.photo, flipped.landmarks, mirrored=True).pupils * (-1, 1) + (
        portrait.shape[1] - 1,
        0,
    )
    assert np.allclose(pupils, crop_eyes(upright.photo, upright.landmarks).pupils, atol=1.5)


def test_a_face_of_a_twentieth_of_the_frame(astronaut):
    frame = np.full((1400, 1900, 3), 110, np.uint8)
    frame[150:662, 1200:1712] = astronaut
    assert subject_of(frame).mm_per_px == pytest.approx(subject_of(astronaut).mm_per_px, rel=0.02)


def test_a_tight_crop_has_no_skin_beyond_the_frame(portrait, upright):
    subject = subject_of(portrait[210:470, 180:420])
    assert subject.mm_per_px == pytest.approx(upright.mm_per_px, rel=0.05)
    view = subject.view(MAP_MM)
    points = view.photo_points(np.argwhere(view.skin)[:, ::-1])
    assert (points >= -0.6).all()
    assert (points <= (239.6, 259.6)).all()


def test_half_a_face_is_still_skin(portrait, upright):
    half = skin_of(subject_of(portrait[:, :290]))
    whole = skin_of(upright)[:, :290]
    assert (half & whole).sum() > 0.7 * (half | whole).sum()


def test_two_equal_faces_are_refused_and_a_dominant_one_is_taken(portrait, upright):
    assert refusal(np.hstack([portrait, portrait])) == "several_faces"
    beside = np.zeros_like(portrait)
    beside[:330, :300] = cv2.resize(portrait, (300, 330), interpolation=cv2.INTER_AREA)
    assert np.allclose(subject_of(np.hstack([portrait, beside])).landmarks, upright.landmarks, atol=4)


def wall():
    shade = np.linspace(0.9, 1.05, 500)[:, None, None] + np.random.default_rng(0).normal(
        0, 0.01, (500, 600, 1)
    )
    return (shade * (215, 165, 140)).astype(np.uint8)


def wood():
    y, x = np.mgrid[:500, :600]
    rings = np.sin(np.hypot(x - 250, (y - 200) / 5) / 4) * 0.1 + 0.9
    return (rings[..., None] * (200, 150, 105)).astype(np.uint8)


@pytest.mark.parametrize(
    "scene",
    [wall, wood, samples.coffee, samples.chelsea, samples.rocket, lambda: np.zeros((1, 1, 3), np.uint8)],
)
def test_no_face(scene):
    assert refusal(scene()) == "no_face"


def test_a_given_scale_overrides_the_face_unless_it_is_absurd(portrait):
    subject = subject_of(portrait, mm_per_px=0.3)
    assert (subject.mm_per_px, subject.scale_source) == (0.3, "given")
    assert refusal(portrait, mm_per_px=30) == refusal(portrait, mm_per_px=1e-4) == "wrong_scale"


def test_a_closeup_is_skin_to_its_edges_and_has_no_scale():
    subject = subject_of(wall(), closeup=True)
    assert not subject.scale_known
    assert skin_of(subject).mean() > 0.98
    assert refusal(np.full((300, 300, 3), (30, 60, 200), np.uint8), closeup=True) == "no_skin"


@pytest.mark.parametrize("size", [(1000, 120), (120, 1000), (2000, 150)])
def test_a_strip_of_skin_is_a_closeup_too(size):
    skin = plant(plain_skin(size, 0.1), spots=6, pores_per_mm2=0.4, seed=1).view.rgb
    assert skin_of(subject_of(skin, closeup=True)).mean() > 0.95
    assert refusal(skin[:30, :30], closeup=True) == "too_small"


def test_a_mesh_that_is_mostly_out_of_frame_gives_no_scale(data):
    pixels = load_photo(data / "train/london/neutral_front/039.jpg").pixels
    across = subject_of(pixels).landmarks[:, 0]
    half, most = (subject_of(pixels[:, : int(across.min() + k * np.ptp(across))]) for k in (0.53, 0.7))
    assert half.mesh is not None
    assert (half.scale_known, most.scale_known) == (False, True)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_profile_any_way_up(data, turns):
    pixels = load_photo(data / "train/london/neutral_left_profile/105.jpg").pixels
    level, turned = (
        skin_of(subject_of(pixels)),
        np.rot90(skin_of(subject_of(np.rot90(pixels, turns))), -turns),
    )
    assert (level & turned).sum() > 0.9 * (level | turned).sum()


def test_london_profiles_and_sides(data):
    london = data / "train/london"
    assert not align_face(load_photo(london / "neutral_left_profile/003.jpg")).scale_known
    front = align_face(load_photo(london / "neutral_front/012.jpg"))
    turned = align_face(load_photo(london / "neutral_right_3quarter/012.jpg"))
    assert turned.pose.yaw > 30
    assert turned.mm_per_px == pytest.approx(front.mm_per_px, rel=0.06)


def test_smooth_folded_skin_in_a_closeup_is_all_skin():
    folded = plant(plain_skin((400, 400), 0.2, (0.9, 0.74, 0.65)), wrinkles=8).view.rgb
    assert skin_of(subject_of(folded, closeup=True)).mean() > 0.98


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_ear_of_a_turned_head_is_not_skin(data, mirrored):
    pixels = load_photo(data / "train/london/neutral_right_3quarter/001.jpg").pixels
    subject = align_face(load_photo(pixels[:, ::-1] if mirrored else pixels))
    x, y = subject.mesh[323 if mirrored else 93, :2].round().astype(int)
    outwards = subject.skin[y, x :: 1 if mirrored else -1] > 0.5
    assert outwards[:8].all()
    assert not outwards[17:].any()

import cv2
import numpy as np
import pytest
from skimage.color import deltaE_ciede2000

from cutis.errors import PhotoError
from cutis.photo.chart import calibrate
from cutis.photo.chart_values import published_patches
from cutis.photo.colour import to_lab, to_linear, to_srgb
from cutis.photo.load import load_photo

SKIN = np.array([0.72, 0.52, 0.43])
WARM = np.array([[0.85, 0.08, 0], [0.03, 0.6, 0.03], [0, 0.04, 0.35]])
CENTRE = (1450, 420)


def scene(chart_px=500, degrees=0, cast=WARM, contrast=1.0, covered=(), edition="current"):
    """Skin with a chart on it, as a camera with a colour cast would record it."""
    chart = np.full((420, 620, 3), 0.012, np.float32)
    for index, colour in enumerate(published_patches(edition)):
        top, left = 20 + 100 * (index // 6), 20 + 100 * (index % 6)
        chart[top : top + 82, left : left + 82] = to_linear(SKIN) if index in covered else colour

    def recorded(linear):
        return np.rint(255 * to_srgb((linear @ cast.T).clip(0) ** contrast)).astype(np.uint8)

    to_frame = cv2.getRotationMatrix2D((310, 210), degrees, chart_px / 620)
    to_frame[:, 2] += np.subtract(CENTRE, (310, 210))
    skin = recorded(to_linear(SKIN)).tolist()
    return cv2.warpAffine(recorded(chart), to_frame, (2000, 1500), borderValue=skin)


def skin_error(photo):
    return deltaE_ciede2000(to_lab(photo.sample(np.eye(2, 3), (1, 1))[0, 0]), to_lab(SKIN))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degrees": 37},
        {"degrees": 90, "contrast": 1.2},
        {"degrees": 200, "cast": np.diag([0.12, 0.15, 0.22])},
        {"cast": np.diag([1.4, 1.3, 1.2])},
        {"covered": (12, 23)},
        {"chart_px": 100, "degrees": 10},
    ],
)
def test_skin_colour_comes_back(options):
    photo = load_photo(scene(**options))
    corrected = calibrate(photo)
    assert (photo.calibrated, corrected.calibrated) == (False, True)
    assert skin_error(photo) > 5
    assert skin_error(corrected) < 1
    assert corrected.chart_error < 1
    assert corrected.chart_corners.mean(axis=0) == pytest.approx(CENTRE, abs=8)


def test_each_edition_has_its_own_values():
    # The light skin patch in sRGB, by Bradford's adaptation of the L*a*b* that X-Rite gives under D50.
    assert 255 * to_srgb(published_patches()[1]) == pytest.approx([197.2, 143.6, 126.6], abs=0.2)
    assert 255 * to_srgb(published_patches("before-2014")[1]) == pytest.approx([198.6, 147.2, 128.7], abs=0.2)
    photo = load_photo(scene(edition="before-2014"))
    right, wrong = calibrate(photo, "before-2014"), calibrate(photo)
    assert skin_error(right) < 0.5 < skin_error(wrong)
    assert right.chart_error < wrong.chart_error


def test_mirrored_and_calibrated_twice():
    assert skin_error(calibrate(calibrate(load_photo(scene(degrees=15)[:, ::-1])))) < 1


@pytest.mark.parametrize("options", [{"cast": 4 * np.eye(3)}, {"covered": (2, 5, 9, 13, 16, 20)}])
def test_a_spoiled_chart_is_refused(options):
    with pytest.raises(PhotoError, match=r"exposed|do not fit"):
        calibrate(load_photo(scene(**options)[:800, 1000:][::2, ::2]))


def test_no_chart(astronaut):
    with pytest.raises(PhotoError, match="leave out --chart"):
        calibrate(load_photo(astronaut))


def test_a_face_that_the_detector_takes_for_a_chart_has_none(data):
    with pytest.raises(PhotoError, match="leave out --chart"):
        calibrate(load_photo(data / "train/distances/15cm.jpg"))


def test_real_charts(data):
    errors = [calibrate(load_photo(path)).chart_error for path in (data / "eval/charts").glob("*.jpg")]
    assert len(errors) == 6
    assert max(errors) < 3.5

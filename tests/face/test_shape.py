import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cutis.face.expression import read_expression
from cutis.face.regions import REGIONS, cell_keys, facing, region_labels, region_of
from cutis.face.shape import fit_mean_face, mean_face, mirror_order
from cutis.face.surface import face_coordinates

NOSE_TIP, CHIN = 1, 152
angles = st.floats(-50, 50)


def posed(yaw=0.0, pitch=0.0, roll=0.0, px_per_mm=2.0):
    rotation = Rotation.from_euler("yxz", [-yaw, -pitch, roll], degrees=True)
    return px_per_mm * rotation.apply(mean_face()) + (300, 250, 0)


@given(angles, angles, angles, st.floats(0.5, 20))
def test_fit_recovers_pose_and_scale(yaw, pitch, roll, px_per_mm):
    fit = fit_mean_face(posed(yaw, pitch, roll, px_per_mm))
    assert fit.px_per_mm == pytest.approx(px_per_mm)
    assert (fit.pose.yaw, fit.pose.pitch, fit.pose.roll) == pytest.approx((yaw, pitch, roll), abs=1e-6)


def test_signs_of_the_pose():
    assert posed(yaw=30)[NOSE_TIP, 0] > 310  # The person's left is the photo's right.
    assert posed(pitch=30)[CHIN, 2] < -50  # A lifted chin comes towards the camera.


def test_mean_face_is_symmetric():
    assert np.array_equal(mirror_order()[mirror_order()], np.arange(468))
    assert np.allclose(mean_face()[mirror_order()] * (-1, 1, 1), mean_face(), atol=0.011)


@given(st.floats(-25, 25), angles)
def test_a_landmark_keeps_its_place_on_the_face_in_any_pose(yaw, roll):
    points = posed(yaw, 0, roll)
    cheeks_chin_and_brow = [50, 280, 199, 151]
    x, y = np.rint(points[cheeks_chin_and_brow, :2]).astype(int).T
    found = face_coordinates(points, (600, 600))[y, x]
    assert np.allclose(found, mean_face()[cheeks_chin_and_brow, :2], atol=1)


@pytest.mark.parametrize(
    ("landmark", "region"),
    [(151, "forehead"), (9, "glabella"), (4, "nose"), (164, "upper_lip"), (199, "chin"), (280, "left_cheek"),
     (50, "right_cheek"), (450, "left_under_eye"), (35, "right_crows_feet"), (436, "left_nasolabial")],
)  # fmt: skip
def test_regions_lie_on_their_anatomy(landmark, region):
    where = mean_face()[None, [landmark], :2]
    assert REGIONS[region_of(cell_keys(where, region_labels(where))).item()] == region


def test_a_head_turned_to_its_left_hides_its_left_cheek():
    shown = facing(posed(yaw=40))
    assert shown["left_cheek"] < 0.15 < 0.7 < shown["right_cheek"]


def test_expression_follows_the_mouth_and_not_the_pose():
    assert read_expression(posed(30, 10, 20)).smile == pytest.approx(0, abs=1e-6)
    smile = mean_face().copy()
    smile[[61, 291]] += [(-5, -4, 0), (5, -4, 0)]
    assert read_expression(smile).name == "smiling"

"""Areas and lengths on skin that slopes away from the camera."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cutis.face.shape import mean_face
from cutis.face.surface import DEPTH_GAIN, LEAST_FACING, face_coordinates, surface_slope
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.kinds import KINDS
from cutis.measures.catalogue import FEATURE_SUMS
from cutis.measures.cells import Cells, SkinMap
from cutis.measures.tally import Tally

SIDE = 120
VIEW = SkinView(
    np.full((SIDE, SIDE, 3), 0.6, np.float32), np.ones((SIDE, SIDE), bool), 0.5, 0.5, np.eye(2, 3)
)
KEYS = np.zeros((SIDE, SIDE), int)
FLAT = Cells(VIEW, KEYS)
TURNED = Cells(VIEW, KEYS, np.full((SIDE, SIDE, 2), (math.tan(math.radians(60)), 0), np.float32))


def gain(feature, column, mask, **more):
    """How many times larger a mark reads on skin that is turned by 60 degrees about the vertical."""
    kind, found = KINDS[feature], Detection(mask.astype(np.float32), mask > 0, **more)
    view = replace(VIEW, rgb=VIEW.rgb * (1 - 0.3 * mask[..., None]).astype(np.float32))
    flat, turned = (
        FEATURE_SUMS[kind.shape](kind, view, found, each)[column].item() for each in (FLAT, TURNED)
    )
    return turned / flat


def test_skin_and_marks_at_60_degrees_have_twice_the_area_that_the_camera_sees():
    tally = Tally(TURNED.keys, SkinMap(VIEW, None, KEYS, TURNED).area_sums)
    assert (tally.area_mm2.item(), tally.facing.item()) == pytest.approx((2 * 60 * 60, 0.5))
    disc = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (60, 60), 3, 1, cv2.FILLED)
    assert gain("spots", "spot_area_mm2", disc, lesions=np.array([[60.0, 60, 3, 1]])) == pytest.approx(2)
    assert gain("pores", "pore_area_mm2", disc) == pytest.approx(2)
    assert gain("wrinkles", "wrinkle_area_mm2", disc) == pytest.approx(2)


@pytest.mark.parametrize("degrees", [0, 20, 45, 80, 90])
def test_a_line_is_longer_only_as_far_as_it_runs_down_the_slope(degrees):
    along = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    ends = [np.rint(60 + reach * along).astype(int).tolist() for reach in (-50, 50)]
    line = cv2.line(np.zeros((SIDE, SIDE), np.uint8), *ends, 1, 2)
    assert gain("wrinkles", "wrinkle_length_mm", line) == pytest.approx(math.hypot(*along * (2, 1)), rel=0.03)


def test_a_cheek_has_one_area_from_any_side():
    def cheek_mm2(yaw):
        true = Rotation.from_euler("y", yaw, degrees=True).apply(mean_face() * (1, 1, DEPTH_GAIN))
        mesh = 2 * true / (1, 1, DEPTH_GAIN) + (250, 200, 0)
        x, y = np.moveaxis(face_coordinates(mesh, (500, 500)), -1, 0)
        stretch = np.sqrt(1 + np.square(surface_slope(mesh, (500, 500))).sum(axis=-1))
        assert stretch.max() <= 1.001 / LEAST_FACING
        cheek = (x > 26) & (x < 52) & (y > 20) & (y < 55)
        return stretch[cheek].sum() / 4, cheek.sum() / 4

    on_surface, as_seen = np.transpose([cheek_mm2(yaw) for yaw in (0, 20, 45)])
    assert as_seen.max() > 1.15 * as_seen.min()
    assert on_surface.max() < 1.05 * on_surface.min()


def test_a_tally_stored_without_slopes_faces_the_camera():
    old = Tally(np.arange(2), {"pixels": np.array([4.0, 9.0]), "area_mm2": np.array([1, 2.25])})
    assert Tally.from_bytes(old.to_bytes()).facing.tolist() == [1, 1]

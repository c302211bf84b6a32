import cv2
import numpy as np
import pytest
from cleft_anomalies import GRADES, draw_anomaly

import cutis
from cutis.face.search import find_mesh
from cutis.photo.load import load_photo


@pytest.fixture(scope="session")
def face(astronaut):
    return cv2.resize(astronaut[20:220, 130:330], None, fx=2.5, fy=2.5, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="session")
def mesh(face):
    return find_mesh(load_photo(face)).points


@pytest.fixture(scope="session")
def drawn(face, mesh):
    """For each grade, the photo and the anomaly's mask. Unilateral ones are on the person's left."""
    return {grade: draw_anomaly(face, mesh, grade, np.random.default_rng(0)) for grade in GRADES}


@pytest.fixture(scope="session")
def appraised(drawn):
    return {grade: cutis.appraise_cleft(pixels) for grade, (pixels, _) in drawn.items()}


@pytest.fixture(scope="session")
def points(mesh):
    names = {"nose_tip": 4, "right_mouth_corner": 61, "left_mouth_corner": 291}
    return {name: mesh[index, :2].tolist() for name, index in names.items()}

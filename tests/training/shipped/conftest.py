from dataclasses import replace

import pytest

from cutis.face.shape import mean_face
from cutis.photo.encode import to_uint8
from cutis.synthetic.plant import plain_skin
from cutis.training.shipped.sources import Source


@pytest.fixture(scope="session")
def plain_face():
    return _plain_face


def _plain_face(mm_per_px, name="london/front/a.jpg"):
    """Plain skin under the mean face's landmarks, whose origin is at (80, 80) mm."""
    view = plain_skin((round(160 / mm_per_px), round(200 / mm_per_px)), mm_per_px)
    return Source(
        name, replace(view, rgb=to_uint8(view.rgb), landmarks=(mean_face()[:, :2] + 80) / mm_per_px)
    )

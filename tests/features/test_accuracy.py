"""The shipped networks against real labels, on a fixed part of the halves that no threshold was chosen on.

The floors are the published figures less what so few photos can move them (docs/validation/measures.md).
"""

from itertools import islice

import pytest

import cutis


@pytest.fixture
def detection(data):
    import detection  # It reads CUTIS_DATA on import.

    return detection


@pytest.mark.parametrize(
    ("feature", "photos", "floor"),
    [("acne", 20, 0.42), ("spots", 24, 0.32), ("wrinkles", 9, 0.58), ("pores", 1, 0.51)],
)
def test_accuracy_on_real_labels(detection, feature, photos, floor):
    assert detection.pool(detection.scores_of(detection.NETWORK, feature, most=photos)).headline >= floor


def test_older_faces_have_next_to_no_inflamed_acne(data):
    rows = (
        line.split(",") for line in (data / "eval/ages/estimated_ages.csv").read_text("utf-8").split()[2::2]
    )
    names = islice((name for name, age in rows if int(age) > 50), 12)
    faces = [cutis.analyze(data / "eval/ages" / name, measures="acne").regions["face"] for name in names]
    assert sum(face["inflamed_count"] <= 1 for face in faces) >= 9

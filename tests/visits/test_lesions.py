import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from validity.planted_visits import papule, spot, with_lesions

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face, open_face
from cutis.analysis.result import Lesion
from cutis.face.window import transform
from cutis.synthetic.plant import plain_skin, plant
from cutis.visits.carry import carry
from cutis.visits.lesions import Followed, follow_lesions
from cutis.visits.pattern import skin_pattern
from cutis.visits.registration import register
from cutis.visits.tracks import TRACK_COLUMNS, link_tracks

MM_PER_PX = 0.2
OPTIONS = Options(closeup=True, mm_per_px=MM_PER_PX, measures="acne,spots")
A, B, C, EDGE = (110, 110), (220, 120), (150, 210), (15, 160)
PAPULE = papule(1.6, 0.22)
MOVE = cv2.getRotationMatrix2D((160, 160), 10, 1.2)


@pytest.fixture(scope="module")
def photo():
    """One patch of skin with `lesions` by place, as at baseline or retaken from nearer."""
    view = plant(plain_skin((320, 320), MM_PER_PX), pores_per_mm2=0.3).view
    bare = (view.rgb.clip(0, 1) * 255).astype(np.uint8)

    def photo(lesions, later=False):
        pixels = with_lesions(bare, MM_PER_PX, lesions, lesions.values())
        if later:
            pixels = cv2.convertScaleAbs(cv2.warpAffine(pixels, MOVE, (320, 320)), alpha=0.85)
        return open_face(pixels, OPTIONS)

    return photo


def carried(later, baseline):
    return carry(later, baseline, register(skin_pattern(later), skin_pattern(baseline)))


def listed(places, later=False, feature="acne"):
    """A detector's answer, so that a test decides what it missed."""
    places = transform(MOVE if later else np.eye(2, 3), np.reshape(places, (-1, 2)))
    radius = 1.6 / MM_PER_PX * (1.2 if later else 1)
    found = tuple(Lesion(x, y, radius, 0.5, "face", "inflamed") for x, y in places.tolist())
    return {"acne": (), "spots": ()} | {feature: found}


def near(place, followed):
    return [each for each in followed.lesions if math.dist(place, (each.x, each.y)) < 10]


def by_place(followed):
    return [(place, each.status) for place in (EDGE, A, C, B) for each in near(place, followed)]


def test_detected_lesions_appear_stay_and_go(photo):
    baseline = photo({A: PAPULE, B: papule(1.3, 0.15), EDGE: PAPULE})
    later = carried(photo({B: papule(2.0, 0.3), C: spot(1.5, 0.3)}, later=True), baseline)
    before, after = (measure_face(each, OPTIONS).lesions for each in (baseline, later))
    followed = follow_lesions(baseline, before, later, after)
    # The lesion at the edge is out of the later frame, so nothing is said of it.
    assert by_place(followed) == [(A, "resolved"), (C, "new"), (B, "persistent")]
    (grown,), (new,) = near(B, followed), near(C, followed)
    assert grown.area_after_mm2 > 1.5 * grown.area_before_mm2
    assert grown.redness_after > 1.5 * grown.redness_before
    assert (new.x, new.y) == pytest.approx(C, abs=3)
    assert (new.x_after, new.y_after) == pytest.approx(transform(MOVE, np.array(C)), abs=3)
    assert [each.feature for each in (*near(A, followed), new)] == ["acne", "spots"]
    assert Followed.from_json(followed.to_json()) == followed


@pytest.fixture(scope="module")
def unchanged(photo):
    lesions = {A: papule(1.6, 0.08), B: PAPULE}
    baseline = photo(lesions)
    return baseline, carried(photo(lesions, later=True), baseline)


def test_a_lesion_that_one_list_misses_does_not_flicker(unchanged):
    baseline, later = unchanged
    followed = follow_lesions(baseline, listed([A, C]), later, listed([B], later=True))
    assert by_place(followed) == [(A, "persistent"), (C, "persistent"), (B, "persistent")]
    for each in followed.lesions[::2]:
        assert each.area_after_mm2 == pytest.approx(each.area_before_mm2, rel=0.15)


def test_a_mark_that_changes_its_class_is_one_lesion(unchanged):
    baseline, later = unchanged
    followed = follow_lesions(baseline, listed([B]), later, listed([B], later=True, feature="spots"))
    assert by_place(followed) == [(B, "persistent")]


def test_a_class_that_one_photo_withholds_is_not_followed(unchanged):
    baseline, later = unchanged
    followed = follow_lesions(baseline, listed([B]), later, {"spots": ()})
    assert not followed.lesions
    assert followed.features == ("spots",)


def test_tracks_run_through_all_visits(photo):
    baseline = photo({A: PAPULE, B: PAPULE})

    def visit(present, found):
        later = carried(photo(dict.fromkeys(present, PAPULE), later=True), baseline)
        return follow_lesions(baseline, listed([A, B]), later, listed(found, later=True))

    both, missed, gone = visit([A, B, C], [A, B, C]), visit([B, C], [B]), visit([B], [B])
    out_of_frame = replace(gone, lesions=(), listed=[], gains=[], traces=[], shared=[])
    rows = link_tracks({7: both, 14: missed, 21: out_of_frame, 28: gone, 35: gone}, 0)
    assert {tuple(row) for row in rows} == {TRACK_COLUMNS}
    tracks = {
        number: [(row["visit"], row["status"]) for row in rows if row["track"] == number]
        for number in (1, 2, 3, 4)
    }
    assert tracks == {
        1: [(0, "baseline"), (7, "persistent"), (14, "resolved")],
        2: [(0, "baseline"), *((day, "persistent") for day in (7, 14, 28, 35))],
        3: [(7, "new"), (14, "persistent"), (28, "resolved")],
        4: [],
    }
    # Once resolved, a lesion is new again only when the detector lists it.
    rows = link_tracks({7: both, 14: gone, 21: missed, 28: both}, 0)
    later = [(row["visit"], row["status"]) for row in rows if row["track"] == 3]
    assert later == [(7, "new"), (14, "resolved"), (28, "new")]
    # A series without a baseline is followed from a photo in its middle.
    rows = link_tracks({0: gone, 14: both}, 7)
    assert [(row["visit"], row["status"]) for row in rows if row["x"] == A[0]] == [
        (7, "new"),
        (14, "persistent"),
    ]
    assert [row["status"] for row in rows if row["x"] == B[0]] == ["baseline", "persistent", "persistent"]
    assert link_tracks({}, 0) == link_tracks({7: out_of_frame}, 0) == []

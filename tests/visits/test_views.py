"""Merging views, on tallies of a cylinder whose every cell is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.face.regions import CELL_MM, REGIONS, cell_keys, region_labels
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.tally import Tally, summarise
from cutis.measures.withholding import Withheld
from cutis.study.photos.compare import seen_alike, shown_in_both
from cutis.visits.views import View, merge_views, unsupported, view_of

RADIUS_MM = 70
PLACES = np.dstack(np.meshgrid(np.arange(-66, 68, CELL_MM), np.arange(-58, 100, CELL_MM)))
KEYS = cell_keys(PLACES, region_labels(PLACES)).ravel()
X, Y = PLACES.reshape(-1, 2).T
ANGLES = np.arcsin(X / RADIUS_MM)
AREAS = CELL_MM**2 / np.cos(ANGLES)
TURNS = {"front": 0, "left": 45, "right": -45}
MEASURES = [CATALOGUE[name] for name in ("skin_area_mm2", "lightness", "spot_count", "dark_circles")]


def tally(view, spots=(), lightness=60.0):
    facing = np.cos(ANGLES - np.radians(TURNS[view]))
    pixels, counts = 4 * AREAS * facing, np.zeros(len(KEYS))
    for x, y in spots:
        counts[np.hypot(X - x, Y - y).argmin()] += 1
    sums = {"area_mm2": AREAS, "pixels": pixels, "facing": pixels * facing, "lightness": pixels * lightness}
    sums |= {"spot_count": counts, "near_eye_lightness": pixels * lightness, "near_eye_pixels": pixels}
    return Tally(KEYS, sums).only(facing > 0.35)


def everywhere(measure):
    return {(region, measure) for region in REGIONS}


def test_a_view_is_named_for_the_side_that_it_shows():
    assert [view_of(yaw) for yaw in (-40, -8, 0, 12, 30)] == ["left", "front", "front", "front", "right"]


def test_one_view_gives_its_own_values():
    alone = tally("left", [(30, 30), (0, -40)])
    (merged,), own = merge_views([View([alone])], MEASURES).values, summarise(alone, MEASURES)
    assert merged.keys() == own.keys()
    for region, values in own.items():
        assert merged[region] == pytest.approx(values)


def test_each_cell_counts_once_from_the_view_that_faces_it():
    views = [View([tally(name, lightness=50 + TURNS[name] / 4.5)]) for name in TURNS]
    merged = merge_views(views, MEASURES)
    (values,) = merged.values
    assert values["face"]["skin_area_mm2"] == pytest.approx(AREAS.sum())
    assert np.array_equal(np.sort(np.concatenate(merged.keys["lightness"])), KEYS)
    lightness = [values[each]["lightness"] for each in ("right_crows_feet", "nose", "left_crows_feet")]
    assert lightness == pytest.approx([40, 50, 60])
    # The views are lit differently, which must not pass for a difference between two regions.
    assert values["left_under_eye"]["dark_circles"] == pytest.approx(0, abs=1e-9)


def test_dark_circles_come_from_the_front_whatever_the_order():
    views = [View([tally(name)]) for name in ("left", "front", "right")]
    assert [len(keys) > 0 for keys in merge_views(views, MEASURES).keys["dark_circles"]] == [
        False,
        True,
        False,
    ]


def test_a_comparison_leaves_out_skin_that_one_photo_sees_at_a_glancing_angle():
    front, left = seen_alike(*shown_in_both(tally("front"), tally("left")))
    assert np.array_equal(front.keys, left.keys)
    assert set(KEYS[(X > 0) & (X < 60)]) <= set(front.keys)
    assert not np.isin(KEYS[X == -26], front.keys).any() and np.isin(KEYS[X == -26], tally("left").keys).all()


def test_a_view_gives_nothing_that_it_has_withheld():
    blurred = View([tally("left", [(50, 40), (54, 60)], lightness=70)], everywhere("spot_count"))
    merged = merge_views([View([tally("front", [(50, 40)])]), blurred], MEASURES)
    cheek = merged.values[0]["left_cheek"]
    assert cheek["spot_count"] == 1
    assert cheek["lightness"] > 68
    assert merged.areas["left_cheek", "spot_count"] < merged.areas["left_cheek", "lightness"]

    burnt = [View([tally(name)], {("nose", "lightness")}) for name in TURNS]
    assert "lightness" not in merge_views(burnt, MEASURES).values[0]["nose"]
    assert merge_views([View([tally("left")], everywhere("lightness"))], MEASURES[1:2]).values == [{}]


def test_finding_nothing_is_no_fault():
    withheld = [Withheld(("spot_contrast",), ("nose",), code, "") for code in ("none_found", "blurred")]
    assert (unsupported(withheld[:1]), unsupported(withheld)) == (set(), {("nose", "spot_contrast")})


@given(st.integers(0, 2**32))
def test_a_lesion_at_a_seam_counts_once_although_the_views_place_it_differently(seed):
    rng = np.random.default_rng(seed)
    spots = np.column_stack([rng.uniform(18, 36, 9), np.arange(9) * 16 - 46])  # The seam is at 27 mm.
    views = [View([tally(name), tally(name, spots + rng.uniform(-2, 2, spots.shape))]) for name in TURNS]
    before, after = merge_views(views[:2], MEASURES).values
    assert (before["face"]["spot_count"], after["face"]["spot_count"]) == (0, 9)


def test_the_first_visit_chooses_the_views_for_all():
    def turned_aside(each):
        return Tally(each.keys, each.sums | {"facing": each.sums["facing"][::-1]})

    tallies = [tally(name, lightness=50 + TURNS[name] / 4.5) for name in TURNS]
    before, after = merge_views([View([each, turned_aside(each)]) for each in tallies], MEASURES).values
    assert before == after

"""Acne's classes, load and grade, and the agreement of every lesion measure with the listed lesions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutis
from cutis.face.regions import cell_keys
from cutis.features.detection import Detection
from cutis.features.kinds import KINDS
from cutis.features.lesions import excess_redness
from cutis.measures.catalogue import select_measures
from cutis.measures.cells import Cells
from cutis.measures.lesions import lesion_sums
from cutis.measures.tally import Tally, summarise
from cutis.photo.optics import combine, from_density, optical_density
from cutis.synthetic.plant import plain_skin

LIGHT, DARK = (0.9, 0.74, 0.66), (0.36, 0.24, 0.18)
ACNE = [cutis.CATALOGUE[name] for name in select_measures("acne")]


def discs(shape, centres, radius_px):
    y, x = np.ogrid[: shape[0], : shape[1]]
    return sum((np.hypot(x - a, y - b) <= radius_px for a, b in centres), np.zeros(shape, np.float32))


def stained(rgb, melanin=0.0, blood=0.0, shade=0.0):
    return from_density(optical_density(rgb) + combine(melanin, blood, shade))


def grid(count, left):
    return [(left + 20 * (index % 7), 15 + 20 * (index // 7)) for index in range(count)]


def measured(red=(), pale=(), blood=0.2):
    """Acne on a square of skin 100 mm wide, whose middle is the face's midline."""
    view = replace(plain_skin((334, 334), 0.3), landmarks=np.zeros((468, 2)))
    view = replace(view, rgb=stained(view.rgb, blood=blood * discs(view.skin.shape, red, 5)))
    mask = discs(view.skin.shape, [*red, *pale], 5)
    lesions = np.reshape([(x, y, 5, 0.9) for x, y in (*red, *pale)], (-1, 4))
    face_mm = (np.mgrid[:334, :334].T - 167) * 0.3
    cells = Cells(view, cell_keys(face_mm, np.zeros(view.skin.shape, int)))
    x, y = lesions[:, :2].astype(int).T
    found = Detection(mask, mask > 0, lesions, redness=excess_redness(view)[y, x])
    sums = lesion_sums(KINDS["acne"], view, found, cells)
    return summarise(Tally(cells.keys, sums | {"area_mm2": cells.add_skin() * 0.09}), ACNE)["face"]


@given(st.sampled_from([LIGHT, DARK]), st.floats(0.05, 0.3))
def test_blood_is_red_and_melanin_or_shade_is_not(tone, amount):
    view = plain_skin((200, 100), 0.3, tone)
    blood, melanin, shade = (amount * discs((100, 200), [(x, 50)], 6) for x in (40, 100, 160))
    marked = replace(view, rgb=stained(view.rgb, melanin, blood, shade))
    added = (excess_redness(marked) - excess_redness(view))[50, [40, 100, 160]]
    assert added / amount == pytest.approx([0.87, 0, 0], abs=0.05)


def test_acne_is_inflamed_lesions_plus_comedones():
    face = measured(red=grid(3, 20), pale=grid(4, 190))
    assert (face["inflamed_count"], face["comedone_count"], face["acne_count"]) == (3, 4, 7)


def test_the_load_follows_both_the_area_and_the_redness():
    load = measured(grid(2, 20))["acne_load"]
    assert measured(grid(4, 20))["acne_load"] == pytest.approx(2 * load, rel=0.1)
    assert measured(grid(2, 20), blood=0.1)["acne_load"] == pytest.approx(load / 2, rel=0.1)
    assert measured()["acne_load"] == 0


@pytest.mark.parametrize(
    ("right", "left", "grade"), [(0, 0, 0), (5, 5, 0), (6, 0, 1), (3, 20, 1), (21, 20, 2), (0, 51, 3)]
)
def test_the_grade_is_hayashis_for_the_worse_half(right, left, grade):
    assert measured(red=grid(right, 20) + grid(left, 190))["acne_grade"] == grade


@pytest.fixture(scope="module")
def spotty(portrait):
    """The portrait with pimples on one cheek and the forehead, and moles on the other cheek."""
    points = cutis.analyze(portrait, measures="ita").landmarks
    blood, melanin = (
        discs(portrait.shape[:2], points[places], 3.5) for places in ([50, 205, 187, 151], [280, 425, 411])
    )
    return stained(portrait / np.float32(255), 0.3 * melanin, 0.25 * blood)


def test_every_regions_numbers_agree_with_its_listed_lesions(spotty):
    result = cutis.analyze(spotty)
    from_tally = summarise(result.tally, [cutis.CATALOGUE["acne_count"], cutis.CATALOGUE["spot_count"]])
    assert result.regions["right_cheek"]["inflamed_count"] >= 2
    assert result.regions["left_cheek"]["spot_count"] >= 2
    for feature, prefix in (("acne", "acne"), ("spots", "spot")):
        for region, values in result.regions.items():
            listed = [each for each in result.lesions[feature] if region in ("face", each.region)]
            assert values[f"{prefix}_count"] == from_tally[region][f"{prefix}_count"] == len(listed)
            assert (values[f"{prefix}_area_percent"] > 0) == bool(listed)
    kinds = [each.kind for each in result.lesions["acne"]]
    assert kinds.count("inflamed") == result.regions["face"]["inflamed_count"]
    assert kinds.count("comedone") == result.regions["face"]["comedone_count"]


@pytest.mark.parametrize("detector", ["network", "classical"])
def test_each_mark_has_one_class_whatever_is_asked_for(spotty, detector):
    both = cutis.analyze(spotty, measures="acne,spots", detector=detector).lesions
    assert both["acne"]
    assert min(np.hypot(a.x - b.x, a.y - b.y) for a in both["acne"] for b in both["spots"]) > 3
    assert cutis.analyze(spotty, measures="spots", detector=detector).lesions["spots"] == both["spots"]


def test_the_grade_needs_most_of_one_side(spotty):
    assert cutis.analyze(spotty, measures="acne").regions["face"]["acne_grade"] == 0
    covered, landmarks = spotty.copy(), cutis.analyze(spotty, measures="ita").landmarks.astype(int)
    covered[landmarks[195, 1] :] = (0.45, 0.7, 0.85)  # A surgical mask
    closeup = cutis.analyze(plain_skin((500, 400), 0.1).rgb, closeup=True, measures="acne")
    for part in (closeup, cutis.analyze(covered, measures="acne")):
        assert "inflamed_count" in part.regions["face"]
        assert "part_face" in [each.code for each in part.withheld if "acne_grade" in each.measures]

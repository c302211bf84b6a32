"""Each measure against a value known from elsewhere."""

import io
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab
from skimage.feature import graycomatrix, graycoprops

from cutis import UsageError
from cutis.face.regions import REGIONS, cell_centres_mm, region_of
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.kinds import KINDS
from cutis.measures.catalogue import CATALOGUE, FEATURE_SUMS, catalogue_with, find_measure, select_measures
from cutis.measures.cells import Cells, SkinMap
from cutis.measures.colour import colour_sums
from cutis.measures.tally import Tally, summarise
from cutis.measures.texture import LEVELS, grey_levels
from cutis.measures.withholding import apply_faults
from cutis.photo.colour import to_lab, to_linear, to_srgb

TONE = (0.8, 0.6, 0.5)
SPOTS = "spot_count,spot_area_mm2,spot_contrast"


def patch(mm_per_px=0.5, tone=TONE):
    """60 mm square."""
    side = round(60 / mm_per_px)
    rgb = np.full((side, side, 3), tone, np.float32)
    return SkinView(rgb, np.ones((side, side), bool), mm_per_px, mm_per_px, np.eye(2, 3))


def lit(view, gain, white=0.0):
    return replace(view, rgb=to_srgb(to_linear(view.rgb) * np.atleast_3d(gain) + np.atleast_3d(white)))


def cells_of():
    """The upper half is forehead, and the lower half chin."""
    labels = np.repeat([REGIONS.index("forehead"), REGIONS.index("chin")], 60)[:, None].repeat(120, axis=1)
    return Cells(patch(), labels)


def skin_map(view, **paired):
    return SkinMap(view, to_lab(view.rgb), np.zeros(view.skin.shape, np.uint8), cells_of(), **paired)


def summary(tally, names):
    return summarise(tally, [CATALOGUE[name] for name in select_measures(names)])


def measured(names, view, **paired):
    skin = skin_map(view, **paired)
    sums = dict(skin.area_sums)
    for function in {CATALOGUE[name].sums for name in select_measures(names)} - {None}:
        sums |= function(skin)
    return summary(Tally(skin.cells.keys, sums), names)["face"]


def marked(feature, view, mask, lesions=np.empty((0, 4))):  # noqa: B008
    skin, kind = skin_map(patch()), KINDS[feature]
    sums = FEATURE_SUMS[kind.shape](
        kind, view, Detection(mask.astype(np.float32), mask > 0, lesions), skin.cells
    )
    return Tally(skin.cells.keys, skin.area_sums | sums)


@given(st.floats(0.25, 0.95), st.floats(0.6, 0.9), st.floats(0.6, 0.9))
def test_colour_of_even_skin(red, green, blue):
    tone = (red, red * green, red * green * blue)
    view = patch(tone=tone)
    face = measured("lightness,redness,yellowness,ita,hue_angle,shine,area", view)
    lightness, a, b = rgb2lab(np.array(tone))
    assert [face[name] for name in ("lightness", "redness", "yellowness")] == pytest.approx(
        (lightness, a, b), abs=0.05
    )
    assert face["ita"] == pytest.approx(math.degrees(math.atan((lightness - 50) / b)), abs=0.3)
    assert face["hue_angle"] == pytest.approx(math.degrees(math.atan2(b, a)), abs=0.3)
    assert face["shine"] == 0
    assert face["skin_area_mm2"] == 3600


@given(st.floats(0.5, 1.1))
def test_relative_lightness_is_the_same_at_any_exposure(gain):
    view = patch()
    view.rgb[50:60] = 0.9  # A highlight
    view.rgb[:20], view.skin[:20] = 1, False  # A glare on glasses
    view = lit(view, gain)
    cells = Cells(view, np.zeros(view.skin.shape, int))
    total = colour_sums(SkinMap(view, to_lab(view.rgb), None, cells))["relative_lightness"] / cells.add_skin()
    as_if_white = to_lab(to_srgb(to_linear(np.array([TONE])) / to_linear(0.9)))
    assert total[0] == pytest.approx(0.9 * as_if_white[0, 0] + 0.1 * 100, abs=0.05)


def test_shine_is_added_white_and_not_more_light():
    spot = np.zeros((120, 120), np.float32)
    spot[50:62, 50:62] = 1

    def shine(view):
        return measured("shine", view)["shine"]

    assert shine(lit(patch(), 1, 0.2 * spot)) == pytest.approx(1.0, abs=0.02)
    assert shine(lit(patch(), 1 + 0.5 * spot)) == 0


def test_unevenness_is_a_variance_that_exposure_leaves_alone():
    blotches = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (120, 120)), (0, 0), 2)

    def unevenness(view):
        return measured("unevenness", view)["unevenness"]

    base = unevenness(lit(patch(), 1 + 0.2 * blotches))
    assert unevenness(lit(patch(), 1 + 0.4 * blotches)) == pytest.approx(4 * base, rel=0.03)
    assert unevenness(lit(patch(), (1 + 0.2 * blotches) / 3)) == pytest.approx(base, rel=0.01)


def test_translucency_of_a_polarised_pair_is_the_diffuse_share():
    cross = patch()
    parallel = lit(cross, 1.5).rgb  # Half the diffuse light, and a quarter as much again from the surface.
    face = measured("translucency", cross, parallel=parallel)
    assert face["translucency"] == pytest.approx(80, abs=0.01)


def test_uv_spots():
    gain = np.ones((120, 120), np.float32)
    gain[20:28, 20:28] = gain[80:88, 60:68] = 0.6
    face = measured("uv_spot_area_percent", patch(), uv=lit(patch(), gain).rgb)
    assert face["uv_spot_area_percent"] == pytest.approx(100 * 128 / 120**2, rel=0.15)


@given(st.integers(0, 1000), st.floats(0.02, 0.2))
def test_texture_equals_scikit_image(seed, roughness):
    view = lit(patch(), 1 + roughness * np.random.default_rng(seed).uniform(-1, 1, (120, 120)))
    levels = grey_levels(view, to_lab(view.rgb)[..., 0])
    face = measured("texture", view)
    angles = np.arange(4) * np.pi / 4
    matrix = graycomatrix(levels.astype(np.uint8), [1], angles, LEVELS, symmetric=True).sum(
        axis=3, keepdims=True
    )
    assert face["texture_idm"] == pytest.approx(graycoprops(matrix, "homogeneity").item(), rel=1e-5)
    assert face["texture_entropy"] == pytest.approx(
        graycoprops(matrix, "entropy").item() / math.log(2), rel=1e-5
    )


@pytest.mark.parametrize("angle", [20, 90, 135])
def test_pore_statistics(angle):
    mask = np.zeros((1200, 1200), np.uint8)
    for x in range(100, 1100, 100):
        cv2.ellipse(mask, (x, 200), (12, 6), -angle, 0, 360, 1, -1)
    regions = summary(marked("pores", lit(patch(0.05), 1 - 0.3 * mask), mask), "pores")
    face = regions["face"]
    assert (face["pore_count"], regions["forehead"]["pore_count"], regions["chin"]["pore_count"]) == (
        10,
        10,
        0,
    )
    assert face["pore_density_per_cm2"] == pytest.approx(10 / 36)
    assert face["pore_area_mm2"] == pytest.approx(10 * face["pore_mean_area_mm2"])
    assert face["pore_area_mm2"] == pytest.approx(mask.sum() * 0.05**2, rel=0.02)
    assert face["pore_elongation"] == pytest.approx(2, abs=0.15)
    assert face["pore_orientation"] == pytest.approx(angle, abs=3)
    assert "pore_mean_area_mm2" not in regions["chin"]


@pytest.mark.parametrize("end", [(175, 25), (145, 115), (131, 131)])
def test_a_line_twice_as_deep_scores_twice(end):
    mask = cv2.line(np.zeros((200, 200), np.uint8), (25, 25), end, 1, 3)
    shallow, deep = (
        summary(marked("wrinkles", lit(patch(0.3), 1 - d * mask), mask), "wrinkles")["face"]
        for d in (0.1, 0.2)
    )
    assert shallow["wrinkle_length_mm"] == pytest.approx(45, rel=0.07)
    assert shallow["wrinkle_depth"] == pytest.approx(10, abs=1)
    assert deep["wrinkle_score"] == pytest.approx(2 * shallow["wrinkle_score"], rel=0.01)


def test_lesion_statistics_and_the_stored_tally():
    mask = cv2.circle(np.zeros((200, 200), np.uint8), (100, 150), 6, 1, -1)
    view = lit(patch(0.3), 1 - 0.3 * mask)
    tally = Tally.from_bytes(marked("spots", view, mask, np.array([[100, 150, 6, 0.9]])).to_bytes())
    chin = summary(tally, SPOTS)["chin"]
    assert (chin["spot_count"], chin["spot_area_mm2"]) == (1, pytest.approx(mask.sum() * 0.09))
    assert chin["spot_contrast"] == pytest.approx(math.dist(*rgb2lab(view.rgb[[0, 150], 100])), abs=0.1)
    assert summary(tally.scaled(areas=4), SPOTS)["chin"]["spot_area_mm2"] == pytest.approx(
        4 * chin["spot_area_mm2"]
    )
    assert summary(tally.only(np.array([0])), SPOTS)["face"]["spot_count"] == 0


def test_measures_are_chosen_by_name_or_group_in_any_case():
    assert select_measures(" Texture,ITA, ") == ("ita", "texture_entropy", "texture_idm", "roughness")
    with pytest.raises(UsageError, match="try pore_count"):
        select_measures("pore_cuont")


def test_a_pore_is_sized_by_the_photo_and_not_by_its_mask():
    y, x = np.mgrid[:1200, :1200]
    radius_mm = np.hypot(x - 600, y - 300) * 0.05
    pore = cv2.GaussianBlur(0.5 ** ((radius_mm / 0.15) ** 2), (0, 0), 0.75)
    view = lit(patch(0.05), 1 - 0.1 * pore)
    for reach_mm in (0.3, 0.4):
        face = summary(marked("pores", view, (radius_mm < reach_mm).astype(np.uint8)), "pores")["face"]
        assert face["pore_area_mm2"] == pytest.approx(math.pi * 0.15**2, rel=0.06)


def test_a_misspelt_sum_is_an_error():
    skin = skin_map(patch())
    misspelt = replace(CATALOGUE["skin_area_mm2"], formula=lambda sums: sums["aera_mm2"])
    with pytest.raises(KeyError, match="aera_mm2"):
        summarise(Tally(skin.cells.keys, skin.area_sums), [misspelt])


def test_a_measure_applies_to_its_own_regions_and_can_compare_two():
    gain = np.where(np.arange(120) < 60, 1, 0.5)[:, None].repeat(120, axis=1).astype(np.float32)
    skin = skin_map(lit(patch(), gain))
    lightness = CATALOGUE["lightness"]
    darker = replace(
        lightness,
        name="darker_chin",
        regions=("chin",),
        formula=lambda sums: lightness.formula(sums.of("forehead")) - lightness.formula(sums),
    )
    values = summarise(Tally(skin.cells.keys, skin.area_sums | darker.sums(skin)), [darker])
    given, withheld = apply_faults([], values, [darker], REGIONS)
    expected = skin.lab[0, 0, 0] - skin.lab[-1, 0, 0]
    assert given == {"face": {}, "chin": {"darker_chin": pytest.approx(expected, abs=0.01)}}
    assert not withheld


def test_a_tally_of_format_1_keeps_its_cells_regions_and_sums():
    cell = (512 + 5) * 1024 + 512 - 8  # 5 cells down from the pupils, and 8 to the person's right
    stored = io.BytesIO()
    np.savez(stored, format=1, keys=np.int32([cell * 14 + 7]), names=["area_mm2", "spots"], sums=[[16], [2]])
    tally = Tally.from_bytes(stored.getvalue())
    assert np.ravel(cell_centres_mm(tally.keys)).tolist() == [-30, 22]
    assert REGIONS[region_of(tally.keys)[0]] == "right_cheek"
    assert summary(tally, "spot_count")["right_cheek"] == {"spot_count": 2}
    assert (Tally.from_bytes(tally.to_bytes()).keys == tally.keys).all()


def test_a_labs_own_class_gets_measures_unless_its_name_is_taken():
    added = catalogue_with(["acne", "ice_pick"]).keys() - CATALOGUE.keys()
    assert added == {"ice_pick_count", "ice_pick_area_mm2", "ice_pick_area_percent", "ice_pick_contrast"}
    assert {find_measure(name).group for name in added} == {"ice_pick"}
    tracked = ("new", "new_acne", "new_lesions", "resolved_scars")
    assert "newborn_rash_count" in catalogue_with(["newborn_rash"])
    for name in ("skin", "spot", "colour", "scale", "pigment", "used", *tracked):
        with pytest.raises(UsageError, match="rename it"):
            catalogue_with([name])

import io
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face
from cutis.face.aligned import align_face
from cutis.face.anatomy import EYES
from cutis.face.regions import REGIONS
from cutis.face.skin import near_outlines
from cutis.face.view import warp_mask
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.correction import Correction
from cutis.photo.load import load_photo
from cutis.report.analysis import analysis_page
from cutis.synthetic.plant import plain_skin, plant
from cutis.threads import set_threads, thread_count

COLOUR = ("lightness", "redness", "yellowness")


@pytest.fixture(scope="module")
def result(portrait):
    return cutis.analyze(portrait)


@pytest.fixture(scope="module")
def planted():
    return plant(plain_skin((500, 400), 0.1), acne=20, spots=20, wrinkles=3, pores_per_mm2=0.4, seed=1)


def codes(analysis, region="face"):
    return {name: each.code for each in analysis.withheld if region in each.regions for name in each.measures}


def relit(pixels, gain):
    return to_srgb(to_linear(pixels / np.float32(255)) * gain)


def test_every_measure_is_given_or_withheld_and_never_both(result):
    for region in REGIONS:
        by_region = {name for name, each in CATALOGUE.items() if region in each.regions}
        by_region -= {"uv_spot_area_percent", "youthfulness"}
        given, lost = set(result.regions.get(region, {})), set(codes(result, region))
        assert given | lost >= by_region
        assert not given & lost
    assert {"acne_count", "spot_count", "wrinkle_score", "texture_idm", *COLOUR} <= set(
        result.regions["face"]
    )
    assert codes(result)["pore_count"] == "too_coarse"
    assert set(result.masks) == {"skin", "acne", "spots", "wrinkles"}


def test_json_table_and_masks_agree(result, portrait):
    record = result.to_dict()
    assert json.loads(json.dumps(record, allow_nan=False)) == record
    assert (record["schema"], record["status"], record["calibrated"]) == (1, "ok", False)
    face = result.to_frame().query("region == 'face'").set_index("measure")
    assert face.value.dropna().to_dict() == record["regions"]["face"]
    assert "move closer" in face.reason["pore_count"]
    assert result.masks["skin"].shape == portrait.shape[:2]
    area = result.masks["skin"].sum() * result.mm_per_px**2
    assert area == pytest.approx(result.tally.sums["pixels"].sum() * 0.5**2, rel=0.01)
    assert 1.3 * area < face.value["skin_area_mm2"] < 2 * area  # A hemisphere is twice its outline.


def test_every_kind_of_source_gives_the_same_numbers(result, portrait, tmp_path):
    path = tmp_path / "face.png"
    Image.fromarray(portrait).save(path)
    for source in (path, path.read_bytes(), Image.open(io.BytesIO(path.read_bytes()))):
        face = cutis.analyze(source, measures=COLOUR).regions["face"]
        assert face == {name: result.regions["face"][name] for name in COLOUR}


def test_left_is_the_persons_own(result, portrait):
    x, y = result.landmarks[280].round().astype(int)
    assert x > result.landmarks[1, 0]  # On the photo's right
    flushed = portrait.astype(np.int16)
    flushed[y - 15 : y + 15, x - 15 : x + 15, 1] -= 25
    flushed = flushed.clip(0).astype(np.uint8)
    for pixels, mirrored in ((flushed, False), (flushed[:, ::-1], True)):
        regions = cutis.analyze(pixels, mirrored=mirrored, measures="redness").regions
        rise = {name: regions[name]["redness"] - result.regions[name]["redness"] for name in regions}
        assert rise["left_cheek"] > 1 > 0.3 > abs(rise["right_cheek"])


def test_only_what_is_asked_for_is_run(portrait):
    few = cutis.analyze(portrait, measures="ita")
    assert set(few.regions["face"]) == {"ita"}
    assert "detector" not in few.models


def test_greyscale_spoils_colour_and_leaves_lines(portrait):
    grey = cv2.cvtColor(portrait, cv2.COLOR_RGB2GRAY)
    sepia = (grey[..., None] * np.array([1, 0.85, 0.65])).round().astype(np.uint8)
    for pixels in (np.dstack([grey] * 3), sepia):
        analysis = cutis.analyze(pixels)
        assert {codes(analysis)[name] for name in ("redness", "acne_count", "apparent_age")} == {"greyscale"}
        assert "wrinkle_score" in analysis.regions["face"]


@pytest.mark.parametrize(("sigma_px", "noise"), [(4, 0), (7, 3)])
def test_blur_spoils_detail_and_leaves_colour(portrait, sigma_px, noise):
    blurred = cv2.GaussianBlur(portrait, (0, 0), sigma_px) + np.random.default_rng(0).normal(
        0, noise, portrait.shape
    )
    analysis = cutis.analyze(blurred.clip(0, 255).astype(np.uint8))
    assert codes(analysis)["wrinkle_score"] == codes(analysis)["acne_count"] == "blurred"
    assert "lightness" in analysis.regions["face"]
    assert not analysis.lesions


def test_compression_shows_even_after_saving_again(portrait):
    crushed = cv2.imdecode(
        cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, 12])[1], cv2.IMREAD_COLOR
    )
    analysis = cutis.analyze(crushed)
    assert codes(analysis)["texture_idm"] == "compressed"
    assert "lightness" in analysis.regions["face"]


@pytest.mark.parametrize(("gain", "code"), [(3.0, "overexposed"), (0.06, "too_dark"), (0.01, "too_dark")])
def test_exposure(portrait, gain, code):
    assert codes(cutis.analyze(relit(portrait, gain)))["lightness"] == code


def test_a_chart_does_not_hide_clipping(portrait):
    photo = replace(load_photo(relit(portrait, 3.0)), correction=Correction(1.0, np.eye(3) / 3))
    analysis = measure_face(align_face(photo), Options(measures=COLOUR))
    assert codes(analysis)["lightness"] == "overexposed"


@pytest.mark.parametrize(("sigma_px", "code"), [(0.1, None), (12, "blurred")])
def test_the_edge_of_a_cut_out_does_not_pass_for_focus(planted, sigma_px, code):
    alpha = cv2.circle(np.zeros((400, 500), np.float32), (250, 200), 180, 1, -1)
    pixels = np.dstack([cv2.GaussianBlur(planted.view.rgb, (0, 0), sigma_px), alpha])
    assert codes(cutis.analyze(pixels, closeup=True, measures="pore_count")).get("pore_count") == code


def test_side_light_spoils_colour_and_leaves_lines(portrait):
    analysis = cutis.analyze(relit(portrait, np.interp(np.arange(600), [230, 370], [1, 0.2])[:, None]))
    assert codes(analysis)["lightness"] == "uneven_light"
    assert "wrinkle_score" in analysis.regions["face"]


def test_a_closeup_without_a_scale_gives_what_needs_none(planted):
    analysis = cutis.analyze(planted.view.rgb, closeup=True)
    assert list(analysis.regions) == ["face"]
    assert (analysis.mm_per_px, analysis.assumed_mm_per_px) == (None, 0.1)
    assert {"pore_count", "pore_area_percent", "acne_count", "lightness"} <= set(analysis.regions["face"])
    assert not [name for name in analysis.regions["face"] if name.endswith(("_mm", "_mm2", "_cm2"))]
    assert codes(analysis)["pore_area_mm2"] == "no_scale"


@pytest.mark.parametrize("detector", ["network", "classical"])
def test_lesions_are_listed_where_they_are_in_the_photo(planted, detector):
    rgb = planted.view.rgb[:, ::-1]
    analysis = cutis.analyze(rgb, closeup=True, mm_per_px=0.1, mirrored=True, detector=detector)
    assert analysis.regions["face"]["skin_area_mm2"] == pytest.approx(2000, rel=0.02)
    found = [*analysis.lesions["acne"], *analysis.lesions["spots"]]
    truth = np.vstack([planted.lesions["acne"], planted.lesions["spots"]])
    hits = [np.hypot(499 - each.x - truth[:, 0], each.y - truth[:, 1]).min() < 10 for each in found]
    assert sum(hits) >= max(3, 0.6 * len(hits))
    assert len(analysis.lesions["acne"]) == analysis.regions["face"]["acne_count"]
    assert all(analysis.masks["acne"][round(each.y), round(each.x)] for each in analysis.lesions["acne"])


def test_a_polarised_twin_is_lined_up_or_refused(portrait):
    cross = relit(portrait, 0.6)
    parallel = np.roll(relit(portrait, 0.9), 6, axis=1)
    analysis = cutis.analyze(cross, parallel=parallel, measures="translucency")
    assert analysis.regions["left_cheek"]["translucency"] == pytest.approx(80, abs=0.2)
    assert analysis.to_dict()["translucency_method"] == "polarised"
    for wrong in (parallel[:300], parallel[::-1]):
        with pytest.raises(cutis.PhotoError, match="parallel photo"):
            cutis.analyze(cross, parallel=wrong, measures="translucency")


def test_a_spoiled_twin_costs_only_its_own_measure(portrait):
    wanted = "translucency,unevenness,uv_spot_area_percent"
    analysis = cutis.analyze(
        portrait, parallel=relit(portrait, 0.6), uv=relit(portrait, 0.005), measures=wanted
    )
    assert codes(analysis) == {"translucency": "unmatched", "uv_spot_area_percent": "too_dark"}
    assert list(analysis.regions["face"]) == ["unevenness"]
    assert not codes(cutis.analyze(portrait, parallel=portrait, uv=relit(portrait, 0.2), measures=wanted))
    small = cv2.resize(portrait, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    assert set(codes(cutis.analyze(small, uv=small, measures=wanted)).values()) == {"too_coarse"}


def test_the_report_lists_a_measure_that_no_region_has_only_among_the_withheld(result):
    notes, table = analysis_page(result).split("<h2>By region</h2>")
    assert "Pore density" in notes
    assert "Pore density" not in table
    assert "Wrinkle score" in table


@pytest.mark.parametrize(
    "options", [{"mm_per_px": 0}, {"mm_per_px": float("nan")}, {"measures": ""}, {"detector": "x"}]
)
def test_wrong_options(portrait, options):
    with pytest.raises(cutis.UsageError):
        cutis.analyze(portrait, **options)


def test_a_three_quarter_view_withholds_the_far_side(data):
    analysis = cutis.analyze(data / "train/london/neutral_right_3quarter/012.jpg")
    assert set(codes(analysis, "left_cheek").values()) == {"turned_away"}
    assert "right_cheek" in {each.region for each in analysis.lesions["spots"]}


def test_threads_do_not_change_a_result(portrait):
    usual, results = thread_count(), []
    try:
        for count in (1, 4):
            set_threads(count)
            results.append(cutis.analyze(portrait).to_dict())
    finally:
        set_threads(usual)
    assert results[0] == results[1]


def test_a_group_asks_for_no_uv_photo(portrait):
    assert "no_uv" not in [each.code for each in cutis.analyze(portrait, measures="spots").withheld]
    assert cutis.analyze(portrait, measures="uv_spot_area_percent").withheld[-1].code == "no_uv"


def test_a_group_keeps_its_uv_measure_for_a_twin_given_later():
    options = Options(measures="spots")
    assert "uv_spot_area_percent" in replace(options, uv="uv.jpg").wanted


def test_exposure_leaves_the_youthfulness_index_alone(portrait, result):
    darker = cutis.analyze(to_srgb(to_linear(portrait / np.float32(255)) * 0.7))
    assert darker.regions["face"]["lightness"] < result.regions["face"]["lightness"] - 5
    assert darker.youthfulness.index == pytest.approx(result.youthfulness.index, abs=0.3)


def test_dark_circles_follow_the_skin_under_one_eye_and_not_the_exposure(portrait, result):
    def circles(pixels):
        regions = cutis.analyze(pixels, measures="dark_circles").regions
        return np.array([regions[f"{side}_under_eye"]["dark_circles"] for side in ("left", "right")])

    usual, under_left = circles(portrait), result.region_map.image == REGIONS.index("left_under_eye")
    shadow = warp_mask(under_left, result.region_map.to_photo, result.size)[..., None]
    # Lightness goes with the cube root of the light, so 0.729 of the light is 10% darker.
    assert circles(relit(portrait, 1 - 0.271 * shadow)) - usual == pytest.approx([9.5, 0], abs=1.2)
    liner = near_outlines(result.landmarks, result.size, EYES, 2.5 / result.mm_per_px)[..., None]
    assert circles(relit(portrait, 1 - 0.3 * liner)) == pytest.approx(usual, abs=0.3)
    assert circles(relit(portrait, 0.7)) == pytest.approx(usual, abs=0.3)


def test_the_spot_load_rises_with_the_number_of_spots():
    def load(spots):
        skin = plant(plain_skin((200, 160), 0.3), spots=spots, seed=1).view.rgb
        result = cutis.analyze(skin, closeup=True, mm_per_px=0.3, measures="spot_load")
        return result.regions["face"]["spot_load"]

    assert 3 * load(0) < load(5) < load(20) / 2

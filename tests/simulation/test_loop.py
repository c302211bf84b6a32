import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from simulation_planted import TONES, make_scene, share_left, with_true_masks
from simulation_pores import darkness_left, plain_pores

import cutis
from cutis.analysis.options import Options
from cutis.analysis.result import Layer, Masks
from cutis.photo.colour import D65
from cutis.photo.encode import labelled_png
from cutis.photo.icc import rgb_profile
from cutis.photo.load import load_photo
from cutis.photo.metadata import ADOBE_RGB_PRIMARIES
from cutis.simulation import prepare, trials
from cutis.simulation.search import LEAST_STEP, next_ratio, solve
from cutis.synthetic.light import draw_light
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.scene import paint
from cutis.synthetic.shapes import Blobs

CLOSEUP = {"closeup": True, "mm_per_px": 0.08}


@pytest.fixture(scope="module")
def pores():
    return make_scene("pores", TONES["light"], side_px=240).planted


@pytest.mark.parametrize("detector", ["network", "classical"])
def test_reached_is_what_a_fresh_analysis_finds(pores, detector):
    options = CLOSEUP | {"detector": detector}
    result = cutis.simulate(pores, pores=0.6, **options)
    before, after = (
        cutis.analyze(each, measures="pores", **options).regions["face"]["pore_area_mm2"]
        for each in (pores, result.png())
    )
    assert result.changes["pores"].reached == pytest.approx(after / before, abs=0.01)
    assert after / before == pytest.approx(0.6, abs=0.07)


def grid_of_spots():
    view, rng = plain_skin((300, 300), 0.2, TONES["light"]), np.random.default_rng(0)
    grid = np.mgrid[30:300:40, 30:300:40].reshape(2, -1).T.astype(float)
    spots = Blobs("spots", grid, 1.0, melanin=np.linspace(0.08, 0.35, len(grid)))
    return paint(view, [spots], draw_light(rng, view)).rgb


def test_spots_aim_at_the_detected_area():
    result = cutis.simulate(grid_of_spots(), spots=0.6, closeup=True, mm_per_px=0.2)
    change = result.changes["spots"]
    assert change.reached == change.after["spot_area_percent"] / change.before["spot_area_percent"]
    assert change.reached == pytest.approx(0.6, abs=0.07)


def test_above_one_spots_deepen():
    change = cutis.simulate(grid_of_spots(), spots=1.4, closeup=True, mm_per_px=0.2).changes["spots"]
    assert (change.quantity, change.caution) == ("spot_contrast", None)
    assert change.reached == pytest.approx(1.4, abs=0.03)


@pytest.mark.parametrize("case", [("light", "grey", "Gaussian"), ("dark", "brown", "disc")])
def test_plain_pores_reach_their_ratio(case):
    scene = plain_pores(*case, 0.08)
    pixels = cutis.simulate(scene.planted, pores=0.7, **CLOSEUP).pixels
    assert (share_left(scene, pixels), darkness_left(scene, pixels)) == pytest.approx((0.7, 0.7), abs=0.03)


def test_the_saved_face_states_what_a_new_analysis_finds(portrait):
    result = cutis.simulate(portrait, wrinkles=0.6)
    before, after = (
        cutis.analyze(each, measures="wrinkles").regions["face"] for each in (portrait, result.png())
    )
    fresh = after["wrinkle_score"] / before["wrinkle_score"]
    assert result.changes["wrinkles"].reached == pytest.approx(fresh, abs=1e-6)
    assert f"Wrinkles: {fresh:.0%} left" in Image.open(io.BytesIO(result.png())).info["Description"]


def test_a_ratio_out_of_reach_is_said_to_be_and_is_never_stated(pores):
    # This detector finds the same two lesions in any picture.
    marks = np.zeros(pores.shape[:2], bool)
    marks[60:75, 60:75] = marks[160:175, 160:175] = True
    with with_true_masks({"acne": marks}):
        result = cutis.simulate(pores, acne=0.25, **CLOSEUP)
    change = result.changes["acne"]
    assert (change.reached, change.applied) == (1, 0.25)
    assert change.caution.startswith("25% cannot be reached")
    assert cutis.Course.of(result).notes == [f"acne: {change.caution}"]
    assert "Acne: 100% left" in result.description
    assert "25%" not in result.description


@pytest.mark.parametrize("floor", [0, 0.6])
def test_the_search_draws_no_stronger_than_helps(floor):
    def reached(setting, name):
        return max(dict(setting)[name], floor)

    assert solve({"acne": 0.3}, {"acne": 0.3}, {"acne": 0}, reached) == {"acne": 0.3}


@given(st.floats(0.4, 3), st.floats(0.45, 1.4))
def test_the_search_finds_any_smooth_response(power, target):
    tried = {target: target**power}
    for _ in range(5):
        ratio = max(next_ratio(tried, target), 0)
        tried[ratio] = ratio**power
    assert min(abs(each - target) for each in tried.values()) < 0.03


def test_a_ratio_of_one_returns_the_same_pixels(portrait, pores):
    for pixels, options in ((portrait, {}), (pores, CLOSEUP)):
        result = cutis.simulate(
            pixels, pores=1, spots=1, acne=1, wrinkles=1, red_areas=1, dark_circles=1, **options
        )
        assert np.array_equal(load_photo(result.png()).pixels, pixels)


def test_a_feature_that_the_photo_cannot_support_is_refused_alone(portrait):
    result = cutis.simulate(portrait, pores=0.7, wrinkles=0.6, detector="classical")
    assert result.refused["pores"].code == "too_coarse"
    assert list(result.changes) == ["wrinkles"]
    edited = (result.pixels != portrait).any(axis=2)
    assert edited[~result.prepared.analysis.masks["skin"]].mean() < 0.005
    assert edited.any()
    with pytest.raises(cutis.PhotoError, match="too coarse for pores"):
        cutis.simulate(portrait, pores=0.7)


def test_clear_skin_comes_back_unchanged_and_says_why(pores):
    with with_true_masks({}):
        result = cutis.simulate(pores, acne=0.5, **CLOSEUP)
    assert result.refused["acne"].code == "none_found"
    assert np.array_equal(result.pixels, pores)


def test_pores_that_count_in_part_and_are_in_no_mask_are_not_warped(pores, monkeypatch):
    def unmasked(*call, measure=prepare.measure_face):
        found = measure(*call)
        layer = found.masks.layers["pores"]
        return replace(found, masks=Masks({"pores": Layer(layer.image & False, layer.to_photo)}, found.size))

    monkeypatch.setattr(prepare, "measure_face", unmasked)
    assert prepare.prepare(pores, Options(**CLOSEUP), ["pores"]).refused["pores"].code == "none_found"


@pytest.mark.parametrize(
    "ratios", [{}, {"pores": 70}, {"pores": 0}, {"acne": -0.1}, {"spots": np.nan}, {"acne": "1"}]
)
def test_wrong_ratios_are_refused_before_the_photo_is_read(ratios):
    with pytest.raises(cutis.UsageError):
        cutis.simulate("absent.png", **ratios)


@pytest.mark.parametrize(
    "profile",
    [
        rgb_profile(ADOBE_RGB_PRIMARIES, D65, (2.2,)),
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
    ],
    ids=["Adobe RGB", "sRGB"],
)
def test_the_png_keeps_depth_profile_and_transparency(pores, profile):
    rgba = np.dstack([pores, np.full(pores.shape[:2], 255, np.uint8)]) * np.uint16(257)
    rgba[:12, :, 3] = 1000
    png = cutis.simulate(labelled_png(rgba, "", profile), pores=0.7, **CLOSEUP).png()
    info, written = Image.open(io.BytesIO(png)).info, load_photo(png).rgba
    assert info["icc_profile"] == profile
    assert info["Description"].startswith("Simulation")
    assert np.array_equal(written[:8], rgba[:8])
    assert np.array_equal(written[..., 3], rgba[..., 3])
    assert 0.05 < (written != rgba).any(axis=2).mean() < 0.8


def test_the_input_is_never_overwritten(pores, tmp_path, symlinks):
    Image.fromarray(pores).save(path := tmp_path / "skin.png")
    original = path.read_bytes()
    result = cutis.simulate(path, pores=0.7, **CLOSEUP)
    (tmp_path / "link").symlink_to(tmp_path)
    for output in (path, tmp_path / "link/skin.png", tmp_path / "new/../skin.png", tmp_path / "lossy.jpg"):
        with pytest.raises(cutis.UsageError):
            result.save(output)
    assert path.read_bytes() == original


def test_settled_pores_are_measured_again_only_in_the_final_picture(pores, monkeypatch):
    marks = np.zeros(pores.shape[:2], bool)
    marks[60:75, 60:75] = marks[160:175, 160:175] = True
    with with_true_masks({"acne": marks, "pores": np.roll(marks, 50, 0)}):
        prepared = cutis.prepare(pores, Options(**CLOSEUP), ["pores", "acne"])
    before, measured = prepared.analysis.regions["face"], []

    def measure(picture, features):
        """The pores respond exactly, and the acne not at all."""
        measured.extend(features)
        return before | {"pore_area_percent": before["pore_area_percent"] * dict(picture.setting)["pores"]}

    monkeypatch.setattr(trials._Picture, "measure", measure)
    assert cutis.realise(prepared, {"pores": 0.7, "acne": 0.7}).changes["pores"].reached == pytest.approx(0.7)
    assert measured.count("pores") <= 2 < measured.count("acne")


def test_the_search_does_not_chase_a_step_in_the_measure():
    tried = set()

    def reached(setting, name):
        tried.add(dict(setting)[name])
        return 0.55  # As when another feature's edit hides the only spot.

    solve({"spots": 0.9}, {"spots": 0.9}, {"spots": 0}, reached)
    assert np.diff(sorted(tried)).min() >= LEAST_STEP


def test_an_exclusion_is_left_out_of_the_edit_and_of_its_measure():
    shape = {"label": "exclude", "shape_type": "rectangle", "points": [[0, 0], [299, 130]]}
    regions = json.dumps({"shapes": [shape], "imagePath": "", "imageWidth": 300, "imageHeight": 300})
    options = {"closeup": True, "mm_per_px": 0.2, "regions": regions.encode()}
    result = cutis.simulate(grid_of_spots(), spots=0.6, **options)
    before, after = (
        cutis.analyze(each, measures="spots", **options).regions["face"]["spot_area_percent"]
        for each in (grid_of_spots(), result.png())
    )
    assert result.changes["spots"].reached == pytest.approx(after / before, abs=0.01)
    assert np.array_equal(result.pixels[:125], result.prepared.face.photo.pixels[:125])


def test_among_many_marks_the_search_takes_finer_steps():
    def reached(setting, name):
        return 0.75 if dict(setting)[name] < 0.995 else 0.9

    found = solve({"acne": 0.9}, {"acne": 0.9}, {"acne": 0}, reached, {"acne": 50})
    assert reached(found.items(), "acne") == 0.9

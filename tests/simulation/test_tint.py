import cv2
import numpy as np
import pandas as pd
import pytest
from simulation_planted import TONES

import cutis
from cutis.photo.encode import to_uint8
from cutis.photo.optics import combine, from_density, optical_density
from cutis.synthetic.plant import plain_skin

CLOSEUP = {"closeup": True, "mm_per_px": 0.3}


def blush(shape, x, y, radius_px):
    rows, columns = np.indices(shape[:2])
    return np.exp2(-((np.hypot(columns - x, rows - y) / radius_px) ** 2)).astype(np.float32)


def measures(photo, **options):
    regions = cutis.analyze(photo, measures="red_area_percent,dark_circles", **options).regions
    circles = [each["dark_circles"] for each in regions.values() if "dark_circles" in each]
    return {"red_areas": regions["face"]["red_area_percent"], "dark_circles": sum(circles)}


@pytest.fixture(scope="module")
def tired(portrait):
    """With shadows under the eyes, and red cheeks."""
    points = cutis.analyze(portrait, measures="ita").landmarks
    shadows, cheeks = (
        sum(blush(portrait.shape, *points[each], radius) for each in places)
        for places, radius in (((119, 348), 22), ((205, 425), 26))
    )
    density = optical_density(portrait / np.float32(255)) + combine(
        0.15 * shadows, 0.18 * cheeks, 0.1 * shadows
    )
    return to_uint8(from_density(density))


@pytest.mark.parametrize("tone", ["light", "dark"])
def test_a_red_area_pales_and_keeps_its_texture(tone):
    clear = plain_skin((300, 300), 0.3, TONES[tone]).rgb
    red = blush(clear.shape, 150, 150, 30)
    before = from_density(optical_density(clear) + combine(0.0, 0.2 * red))
    result = cutis.simulate(before, red_areas=0.5, **CLOSEUP)
    fresh = measures(result.png(), **CLOSEUP)["red_areas"] / measures(before, **CLOSEUP)["red_areas"]
    assert fresh == pytest.approx(result.changes["red_areas"].reached) == pytest.approx(0.5, abs=0.03)
    was, now = (each[..., 1].astype("f4") for each in (result.prepared.face.photo.pixels, result.pixels))
    assert (now >= was).all()
    grain = [(each - cv2.GaussianBlur(each, (0, 0), 2))[red > 0.5] for each in (was, now)]
    assert np.corrcoef(*grain)[0, 1] > 0.9


@pytest.mark.parametrize("ratio", [0.6, 1.3])
def test_both_reach_their_ratios_on_a_face(tired, ratio):
    result = cutis.simulate(tired, red_areas=ratio, dark_circles=ratio)
    before, after = measures(tired), measures(result.png())
    for name, change in result.changes.items():
        assert after[name] / before[name] == pytest.approx(change.reached) == pytest.approx(ratio, abs=0.04)
    assert len(result.changes) == 2


def test_even_skin_has_no_red_area_to_fade():
    result = cutis.simulate(plain_skin((200, 200), 0.3, TONES["light"]).rgb, red_areas=0.5, **CLOSEUP)
    assert result.refused["red_areas"].code == "none_found"


def test_a_forecast_drives_both(tired, tmp_path):
    kept = {
        ("red_area_percent", "face"): 0.6,
        ("dark_circles", "left_under_eye"): 0.7,
        ("dark_circles", "right_under_eye"): 0.9,
    }
    rows = [
        {"subject": f"p{n}", "arm": "serum", "day": day, "measure": measure, "region": region}
        | {"value": (5 + n) * (ratio if day else 1)}
        for (measure, region), ratio in kept.items()
        for n in range(5)
        for day in (0, 28)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "manifest.csv", index=False)
    forecast = cutis.fit_forecast(cutis.Study(tmp_path / "manifest.csv").run(tmp_path / "study"))
    [step] = cutis.simulate_course(tired, forecast).steps
    before, after = measures(tired), measures(step.simulation.png())
    assert {name: after[name] / before[name] for name in before} == pytest.approx(
        {"red_areas": 0.6, "dark_circles": 0.8}, abs=0.04
    )
    assert step.predictions["dark_circles"].baseline == pytest.approx(before["dark_circles"] / 2)


def test_a_fine_line_stands_out_no_more_once_a_dark_circle_has_faded(tired):
    x, y = cutis.analyze(tired, measures="ita").landmarks[119].round().astype(int)
    lined = tired.copy()
    lined[y - 12 : y + 12, x] = lined[y - 12 : y + 12, x] * 0.75
    prepared = cutis.prepare(lined, features=["dark_circles"])
    was, now = (
        each[y - 4 : y + 4, [x, x + 4], 1].mean(axis=0)
        for each in (lined, prepared.render({"dark_circles": 0}).pixels)
    )
    assert now[1] > 1.05 * was[1]
    assert now[0] / now[1] == pytest.approx(was[0] / was[1], abs=0.02)

"""What cutis 0.1.0 wrote must open, and what it printed must keep its fields."""

import json

import pytest
from simulation_planted import TONES, make_scene

from cutis.analysis.options import Options
from cutis.report.simulation.folder import save_study_course
from cutis.simulation.forecast import read_forecast

# As 0.1.0 wrote it, with two trees and rounded figures.
FORECAST = """
{"format": 1, "control": "vehicle", "half_faces": true, "detectors": [], "windows": [
 {"first_day": 21, "last_day": 30, "models": [
  {"feature": "pores", "measure": "pore_area_mm2", "region": "face", "catalogued": "pore_area_mm2",
   "arms": {
    "serum": {"subjects": 14, "lowest": 48.8418, "highest": 285.1842, "ratio": 0.7563, "beyond_chance": false,
     "margins": {"mean": [-0.2286, 0.3038], "forest": [-0.1981, 0.2906]}},
    "vehicle": {"subjects": 14, "lowest": 45.8346, "highest": 129.747, "ratio": 1.069, "beyond_chance": false,
     "margins": {"mean": [-0.0933, 0.0773], "forest": [-0.1159, 0.1083]}}},
   "scores": {"mean": {"r2": 0.4951, "mae": 17.3125}, "forest": {"r2": 0.5922, "mae": 16.8124}},
   "forest": [
    {"left": [1, -1, -1], "right": [2, -1, -1], "column": [2, -2, -2], "threshold": [0.5, -2.0, -2.0],
     "value": [0.9344, 0.8147, 1.0382]},
    {"left": [1, -1, -1], "right": [2, -1, -1], "column": [2, -2, -2], "threshold": [0.5, -2.0, -2.0],
     "value": [0.9241, 0.7443, 1.1038]}]}]}]}
"""
FIELDS = "schema version photo status simulation width height mm_per_px models arm windows notes files"
CHANGE = "quantity asked reached applied before after"
PREDICTION = "measure region method ratio low high subjects baseline study_range outside_range beyond_chance"


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "forecast.json").write_text(FORECAST)
    return tmp_path / "forecast.json"


@pytest.mark.parametrize(
    ("start", "expected"), [(70, (0.469, 0.7795, 1.377)), (None, (0.411, 0.7563, 1.377))]
)
def test_a_forecast_of_format_1_predicts_what_it_did(stored, start, expected):
    forecast = read_forecast(stored)
    found = forecast.windows[0].models[0].predict(forecast.choose_arm(None), start)
    assert (found.low, found.ratio, found.high) == pytest.approx(expected, abs=5e-4)


def test_a_folder_of_schema_1_is_reused_and_keeps_its_fields(stored, tmp_path):
    earlier = {
        "schema": 1,
        "version": "0.1.0",
        "simulation": True,
        "files": ["simulated.png", "simulation.html"],
    }
    (tmp_path / "simulation.json").write_text(json.dumps(earlier, indent=1))
    (tmp_path / "simulated.png").touch()
    skin = make_scene("pores", TONES["light"], side_px=200).planted
    save_study_course(skin, stored, tmp_path, options=Options(True, 0.08, detector="classical"))
    assert [each.name for each in tmp_path.glob("*.png")] == ["simulated-day-30.png"]
    assert json.loads(stored.read_text("utf-8")) == json.loads(FORECAST)
    result = json.loads((tmp_path / "simulation.json").read_text("utf-8"))
    [window] = result["windows"]
    assert result.keys() >= {*FIELDS.split()}
    assert window.keys() >= {"title", "day", "forecast", "changes", "refused"}
    assert window["changes"]["pores"].keys() >= {*CHANGE.split()}
    assert window["forecast"]["pores"].keys() >= {*PREDICTION.split(), "scores"}

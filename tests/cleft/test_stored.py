"""What cutis 0.1.0 wrote must open, and what it printed must keep its fields."""

import json

import pytest

import cutis
from cutis.cleft.change import compare_appraisals
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import parse_points
from cutis.photo.encode import png_bytes
from cutis.report.cleft.folder import appraise_photos

# It names the normaliser of 0.1.0 and 0.2.0, which is still shipped so that such scales can be used.
SCALE = """
{"version": 1, "normaliser": "network-be911fd2ad41",
 "scoring": {"heat_map": "pse", "colour": "ycbcr", "erosion": "heat", "erosion_mm": 0.8, "mask": "mouth",
  "even_exposure": true},
 "intercept": 6.3744, "slope": -0.4902, "error": 0.5133}
"""
RESULT = """
{"schema": 1, "version": "0.1.0", "kind": "cleft", "photo": "a.png", "status": "ok", "severity": 0.0924,
 "normality": 13.4751, "percentile": 76.05, "asymmetry_percent": 3.62,
 "peak": {"x": 417.2, "y": 667.8, "side": null}, "withheld": [], "width": 896, "height": 1056,
 "found_by": "face", "window": {"x": 445.108, "y": 679.302, "side": 256.12, "angle": -0.042},
 "normaliser": "network-be911fd2ad41",
 "scoring": {"heat_map": "pse", "colour": "ycbcr", "erosion": "heat", "erosion_mm": 0.8, "mask": "mouth",
  "even_exposure": true},
 "change": {"before": "before.png", "severity": -5.5802, "noise": 1.78, "verdict": "better",
  "age_gap": {"wide": false, "basis": "ages", "years": 0.25, "warning": null}}}
"""
HEADER = "photo,status,severity,normality,percentile,rating,asymmetry_percent,reason\r\n"


def fields(result, within=()):
    inner = (fields(each, (*within, name)) for name, each in result.items() if isinstance(each, dict))
    return {(*within, name) for name in result}.union(*inner)


def test_a_scale_of_version_1_rates_as_it_did(face, tmp_path):
    (tmp_path / "scale.json").write_text(SCALE)
    found = cutis.appraise_cleft(face, scale=tmp_path / "scale.json")
    assert found.rating == pytest.approx(6.3744 - 0.4902 * found.severity)
    assert (found.normaliser, found.percentile is not None) == ("network-be911fd2ad41", True)


def test_points_of_schema_1(points):
    assert parse_points(json.dumps({"schema": 1, "a.png": points})) == {
        k: tuple(v) for k, v in points.items()
    }


def test_a_result_keeps_the_fields_of_schema_1(appraised):
    assert fields(compare_appraisals(appraised["complete"], appraised["scar"]).to_dict()) >= fields(
        json.loads(RESULT)
    ) - {("asymmetry_percent",)}  # Withdrawn


def test_a_folder_of_schema_1_is_reused(face, tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(face))
    (tmp_path / "out/a").mkdir(parents=True)
    (tmp_path / "out/cleft.csv").write_text(HEADER)
    (tmp_path / "out/a/result.json").write_text(RESULT)
    (tmp_path / "out/a/.photo.json").write_text('{"schema": 1, "photo": "../../a.png"}')
    [result] = appraise_photos([tmp_path / "a.png"], CleftOptions(), output=tmp_path / "out")
    assert json.loads((tmp_path / "out/a/result.json").read_text("utf-8")) == result

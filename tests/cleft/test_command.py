import json

import cv2
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cutis.cli import app
from cutis.errors import UsageError
from cutis.photo.encode import png_bytes


@pytest.fixture
def run(tmp_path, monkeypatch, drawn):
    monkeypatch.chdir(tmp_path)
    for grade, (pixels, _) in drawn.items():
        (tmp_path / f"{grade}.png").write_bytes(png_bytes(pixels))
    (tmp_path / "wall.png").write_bytes(png_bytes(np.full((90, 90, 3), 200, np.uint8)))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_batch_goes_on_past_a_refusal(run, tmp_path, appraised, drawn):
    result = run("cleft", "complete.png", "wall.png", "-o", "out", "--json", "--workers", "1")
    good, bad = lines(result)
    assert (result.exit_code, bad["code"]) == (1, "needs_points")
    assert good == appraised["complete"].to_dict() | {"photo": "complete.png"}
    assert pd.read_csv("out/cleft.csv")["status"].tolist() == ["ok", "refused"]
    heat = cv2.imread("out/complete/masks/heat.png", cv2.IMREAD_GRAYSCALE)
    assert heat[drawn["complete"][1]].mean() > 100 > 10 * heat.mean()
    assert "http" not in (tmp_path / "out/complete/report.html").read_text("utf-8").replace("http-equiv", "")


def test_results_of_analyze_are_not_overwritten(run, tmp_path):
    (tmp_path / "out/notch").mkdir(parents=True)
    (tmp_path / "out/notch/result.json").write_text('{"photo": "notch.png"}')
    for _ in range(2):
        run("cleft", "notch.png", "-o", "out")
    assert (tmp_path / "out/notch/result.json").read_text("utf-8") == '{"photo": "notch.png"}'
    assert sorted(each.name for each in (tmp_path / "out").glob("[!.]*")) == ["cleft.csv", "notch", "notch-2"]


def test_before_and_after(run, tmp_path, points):
    (tmp_path / "scar.png").rename(tmp_path / "a&b.png")
    (tmp_path / "points.json").write_text(json.dumps({"a&b.png": points}))
    words = "cleft complete.png --after a&b.png --ages 3m,6y --points points.json -o out --json"
    before, after = lines(run(*words.split()))
    assert (before["found_by"], after["found_by"], after["change"]["verdict"]) == ("face", "points", "better")
    page = (tmp_path / "out/a&b/report.html").read_text("utf-8")
    assert all(
        text in page for text in ("Wide age gap", "Re-shoot noise", "a&amp;b.png", "not a medical device")
    )
    assert "a&b" not in page
    assert after["before"] == before
    row = pd.read_csv("out/cleft.csv").iloc[1]
    assert (row["before"], row["verdict"]) == ("complete.png", "better")
    assert row["change"] == pytest.approx(after["severity"] - before["severity"], abs=1e-3)


def test_each_photo_has_its_own_scale(run):
    words = ["cleft", "complete.png", "--after", "complete.png", "--mm-per-px", "0.2", "--json"]
    assert ["redrawn_mm2" in each for each in lines(run(*words))] == [True, False]
    before, after = lines(run(*words, "--after-mm-per-px", "0.4"))
    assert after["redrawn_mm2"] == pytest.approx(4 * before["redrawn_mm2"], rel=0.01)


@pytest.mark.parametrize(
    "words",
    [
        "notch.png --ages 1,2",
        "notch.png --after-mm-per-px 0.2",
        "notch.png --after scar.png --after-mm-per-px 0",
        "notch.png scar.png --after normal.png",
        "notch.png --after scar.png --ages 2y,3m",
    ],
)
def test_wrong_calls_write_nothing(run, tmp_path, words):
    with pytest.raises(UsageError):
        run("cleft", *words.split(), "-o", "out")
    assert not (tmp_path / "out").exists()


def test_a_normal_face_is_called_normal_and_a_missing_comparison_is_named(run):
    result = run("cleft", "wall.png", "--after", "normal.png")
    assert "within the normal range" in result.stdout
    assert "no comparison" in result.stderr


def test_the_help_cuts_off_no_option(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "…" not in run("cleft", "--help").stdout


def test_ratings_give_a_scale_that_the_command_uses(run, tmp_path, drawn):
    rows = [f"{grade}.png,{7 - index},{min(7.5 - index, 7)}" for index, grade in enumerate(drawn)]
    (tmp_path / "rated.csv").write_text("\n".join(["photo,rater 1,rater 2", *rows, "wall.png,4,4"]))
    result = run("evaluate", "--ratings", "rated.csv", "-o", "fit", "--json", "--workers", "1")
    figures = {row["figure"]: row for row in lines(result) if row["table"] == "agreement"}
    assert result.exit_code == 1
    assert figures["pearson"]["low"] < figures["pearson"]["value"] > 0.9
    assert figures["icc_one_rater"]["value"] > 0.9
    assert len(pd.read_csv("fit/ablation.csv")) == 2 * 2 * 2 * 3
    (rated,) = lines(run("cleft", "complete.png", "--scale", "fit/scale.json", "--json"))
    assert rated["rating"] == pytest.approx(3.25, abs=1)

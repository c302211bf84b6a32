import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import cutis
from cutis.cli import app
from cutis.demo.run import ACNE_LEFT, PEOPLE, PORE_AREA_LEFT


def test_the_demo_names_its_reports_and_its_trial_finds_the_rendered_effect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["demo", "-o", "out", "--workers", "1"], catch_exceptions=False)
    pages = re.findall(r"out\S+\.html", done.stdout)
    assert (done.exit_code, len(pages)) == (0, 4)
    assert done.stderr.count("Measuring the trial") == 1
    assert all(Path(page).is_file() for page in pages)
    study = cutis.read_study("out/study")
    assert set(study["photos"]["status"]) == {"used"}
    summary = study["summary"].query("measure == 'pore_area_percent' and day == 28").set_index("arm")
    assert summary["n"].sum() == PEOPLE
    assert summary["percent"].to_dict() == pytest.approx(
        {"serum": 100 * PORE_AREA_LEFT - 100, "vehicle": 0}, abs=7
    )
    acne = cutis.read_forecast("out/simulation/forecast.json").windows[-1].models[-1]
    assert (acne.measure, acne.arms["serum"].ratio) == ("acne_count", pytest.approx(ACNE_LEFT, abs=0.2))


@pytest.mark.parametrize("name", ["trial.csv", "simulation/simulation.html"])
def test_a_users_file_stops_the_demo_before_it_renders(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    assert "--overwrite" in str(CliRunner().invoke(app, ["demo", "-o", str(tmp_path)]).exception)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]

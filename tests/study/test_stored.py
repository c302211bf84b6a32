"""`format_1` is what cutis 0.1.0 wrote for invented values and rendered skin. Never write it again.

`format_1_by_0_2` is what 0.2.0 wrote for an invented split face. Reports and workbooks are left out, since
nothing reads them.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cutis import fit_forecast, plan_study, read_noise
from cutis.errors import PhotoError, UsageError
from cutis.report.study.page import render_report
from cutis.study.photos.cache import CACHE_FILE, open_cache
from cutis.study.photos.compare import Anchor
from cutis.study.photos.record import Pair
from cutis.study.protocol import Endpoint
from cutis.study.result import read_study


@pytest.fixture
def folder(tmp_path, copy_folder):
    return copy_folder(Path(__file__).with_name("format_1"), tmp_path / "stored")


def cached_keys(folder):
    with closing(sqlite3.connect(folder / CACHE_FILE)) as connection:
        return [key for (key,) in connection.execute("SELECT key FROM photos ORDER BY rowid")]


def test_a_study_of_format_1_opens_whole(folder):
    study = read_study(folder)
    assert study.overview.plan.primary == Endpoint("pore_count", "face", 28)
    assert (study.overview.design.arms, study.overview.photos.refused) == (("+serum", "vehicle"), 1)
    for path in folder.glob("*.csv"):
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        assert len(study[path.stem]) == len(rows)
        assert set(study[path.stem]) >= set(header.split(","))
    last = study.effects.iloc[-1]
    assert (last["contrast"], last["estimate"]) == ("+serum - vehicle", pytest.approx(-2.853716))
    assert "+serum against vehicle at day 28 is \u22122.9 " in render_report(study)


def test_a_study_of_release_0_2_gives_the_same_forecast_and_noise(tmp_path):
    folder = Path(__file__).with_name("format_1_by_0_2")
    study = read_study(folder)
    for path in folder.glob("*.csv"):
        assert len(study[path.stem]) == len(path.read_text(encoding="utf-8").splitlines()) - 1
    assert study.effects["estimate"].iloc[-1] == pytest.approx(-19.0125)
    assert "s\u00e9rum against vehicle at day 28 is \u221219.0 " in render_report(study)
    ratios = [window.models[0].arms["s\u00e9rum"].ratio for window in fit_forecast(study).windows]
    assert ratios == pytest.approx([0.8928963, 0.7908667])
    assert read_noise(folder / "reliability.csv").limits == {
        ("cheek", "pore_area_mm2"): pytest.approx(4.20496)
    }
    assert plan_study(effect=2, pilot=study).sd == pytest.approx(study["comparisons"]["sd"].iloc[-1])
    study.save(tmp_path)
    assert read_study(tmp_path).effects.equals(study.effects)


def test_the_noise_of_release_0_1_is_still_read(folder):
    assert read_noise(folder / "reliability.csv").limits == {("face", "pore_count"): pytest.approx(1.820529)}


def test_a_users_file_in_an_old_folder_is_not_taken_for_a_new_table(study, trial, folder):
    (folder / "subjects.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"its own subjects\.csv over"):
        study(trial()).run(folder)


def test_a_cache_of_format_1_opens_whole(folder):
    with open_cache(folder) as cache:
        baseline, refused, later = (cache[key] for key in cached_keys(folder))
    assert isinstance(refused, PhotoError)
    then, now = Anchor([baseline], "").compare([Pair(baseline, later)]).values["face", "lightness"]
    assert now - then == pytest.approx(-12.526222)


def test_a_folder_of_format_1_takes_a_new_run_and_keeps_its_cache(study, trial, folder):
    keys = cached_keys(folder)
    (folder.parent / "new.png").write_text("not a photo")
    table = trial()
    study(table.assign(photo=["new.png"] + [""] * (len(table) - 1)), measures="lightness").run(folder)
    assert read_study(folder).overview.subjects == 16
    assert cached_keys(folder)[:-1] == keys


def test_a_users_own_database_is_not_taken_for_the_cache(tmp_path):
    with closing(sqlite3.connect(tmp_path / CACHE_FILE)) as connection:
        connection.execute("CREATE TABLE photos (name TEXT)")
    before = (tmp_path / CACHE_FILE).read_bytes()
    with pytest.raises(UsageError, match="not a study's cache"), open_cache(tmp_path):
        pass
    assert (tmp_path / CACHE_FILE).read_bytes() == before

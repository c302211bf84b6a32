"""`format_1` is what cutis 0.1.0 wrote for invented values and rendered skin. Never write it again.

Its report and workbook are left out, since nothing reads them.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cutis.errors import PhotoError
from cutis.report.study.page import render_report
from cutis.study.photos.cache import CACHE_FILE, open_cache
from cutis.study.photos.compare import Anchor
from cutis.study.protocol import Endpoint
from cutis.study.result import read_study


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "stored")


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


def test_a_cache_of_format_1_opens_whole(folder):
    with open_cache(folder) as cache:
        baseline, refused, later = (cache[key] for key in cached_keys(folder))
    assert isinstance(refused, PhotoError)
    anchor = Anchor(baseline, "")
    then, now = (anchor.compare(each).values["face", "lightness"][0] for each in (baseline, later))
    assert now - then == pytest.approx(-12.526222)


def test_a_folder_of_format_1_takes_a_new_run_and_keeps_its_cache(study, trial, folder):
    keys = cached_keys(folder)
    (folder.parent / "new.png").write_text("not a photo")
    table = trial()
    study(table.assign(photo=["new.png"] + [""] * (len(table) - 1)), measures="lightness").run(folder)
    assert read_study(folder).overview.subjects == 16
    assert cached_keys(folder)[:-1] == keys

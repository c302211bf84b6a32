import json

import cv2
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cutis.cli import app
from cutis.errors import UsageError
from cutis.photo.encode import png_bytes
from cutis.synthetic.plant import plain_skin
from cutis.youthfulness.reference import read_cohort


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def blotchy_patch(age, seed):
    """Skin whose tone grows less even with age."""
    rgb = plain_skin((128, 128), 0.3, seed=0).rgb
    blotches = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(128, 128)), (0, 0), 3)
    return png_bytes((rgb * (1 + age / 1500 * blotches / blotches.std())[..., None]).clip(0, 1).astype("f4"))


def test_a_table_becomes_a_cohort_a_report_and_scores(tmp_path, sheet):
    sheet.to_csv(tmp_path / "panel.csv", index=False)
    sheet.drop(columns="age")[:7].to_csv(tmp_path / "new.csv", index=False)
    out = tmp_path / "out"
    done = run("cohort", tmp_path / "panel.csv", "-o", out, "--score", tmp_path / "new.csv", "--name", "<b>A")
    assert done.exit_code == 0
    assert read_cohort(out).description == "<b>A: 60 people aged 20 to 60"
    assert pd.read_csv(out / "scores.csv")["skin_age"].count() == 7
    assert pd.read_csv(out / "members.csv")["held_out_age"].count() == 60
    page = (out / "report.html").read_text("utf-8")
    assert page.count("<svg") == 4 and "&lt;b&gt;A" in page and "<b>A" not in page


def test_photos_become_a_cohort_that_analyze_can_use(tmp_path):
    rows = [(f"{number}.png", 20 + 10 * (number % 5)) for number in range(25)]
    for seed, (name, age) in enumerate([*rows, ("new.png", 45)]):
        (tmp_path / name).write_bytes(blotchy_patch(age, seed))
    (tmp_path / "broken.png").write_bytes(b"not a photo")
    pd.DataFrame([*rows, ("broken.png", 30)], columns=["Photo", "Age"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    about = ("--closeup", "--mm-per-px", 0.3)
    done = run("cohort", tmp_path / "t.csv", "-o", tmp_path / "c.json", "--workers", 1, *about)
    assert done.exit_code == 1 and "broken.png" in done.stdout
    cohort = read_cohort(tmp_path / "c.json")
    assert (cohort.people, cohort.basis, set(cohort.models)) == (
        25,
        "closeup",
        {"landmarks", "skin", "detector"},
    )
    done = run("analyze", tmp_path / "new.png", "--cohort", tmp_path / "c.json", "--json", *about)
    age = json.loads(done.stdout)["youthfulness"]["skin_age"]
    assert age["low"] < age["years"] < age["high"]
    assert age["years"] == pytest.approx(45, abs=8)


def test_nothing_of_the_users_is_overwritten(tmp_path, sheet):
    sheet.to_csv(tmp_path / "members.csv", index=False)
    with pytest.raises(UsageError, match="written over"):
        run("cohort", tmp_path / "members.csv", "-o", tmp_path)
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "report.html").write_text("a study's")
    with pytest.raises(UsageError, match="not a cohort's report"):
        run("cohort", tmp_path / "members.csv", "-o", tmp_path / "study")


@pytest.mark.parametrize("name", ["scores.csv", "members.csv"])
def test_a_table_that_no_cohort_wrote_is_kept(tmp_path, sheet, name):
    sheet.to_csv(tmp_path / "panel.csv", index=False)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=f"{name} is not a cohort's"):
        run("cohort", tmp_path / "panel.csv", "-o", tmp_path)
    assert (tmp_path / name).read_text("utf-8") == "mine"


def test_members_keep_their_names_and_columns_say_what_they_hold(tmp_path, sheet):
    names = [f"{number:03}" for number in range(len(sheet) - 1)] + ["Ann"]
    patches = sheet.drop(columns="subject").assign(Panelist=names, skin_area_mm2=5000)
    patches.to_csv(tmp_path / "panel.csv", index=False)
    run("cohort", tmp_path / "panel.csv", "-o", tmp_path / "out", "--closeup")
    members = pd.read_csv(tmp_path / "out" / "members.csv", dtype={"person": str})
    assert members["person"].tolist() == names
    assert members["pore_count_per_100_cm2"].tolist() == pytest.approx(2 * sheet["pore_count"])

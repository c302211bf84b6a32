"""Folders as releases 0.1.0 and 0.2.0 left them, with no record of their files."""

import json
import os
import shutil
from pathlib import Path

import pytest

import cutis
from cutis.files import write_json, write_text
from cutis.report.cohort import cohort_files
from cutis.study.result import study_output

TESTS = Path(__file__).parents[1]
PAGE = "<!doctype html>\n<footer>cutis 0.2.0 is a research tool.</footer>\n</body>\n</html>"


@pytest.mark.parametrize("release", ["format_1", "format_1_by_0_2"])
def test_a_study_is_known_by_its_hashes(tmp_path, release, copy_folder):
    folder = copy_folder(TESTS / "study" / release, tmp_path / "study")
    write_text(folder / "report.html", PAGE)
    study_output(folder, False).check()
    with (folder / "summary.csv").open("a", encoding="utf-8") as file:
        file.write("my total\n")
    with pytest.raises(cutis.UsageError, match=r"summary\.csv"):
        study_output(folder, False).check()


def test_a_cohort_is_known_by_its_content_and_a_users_scores_are_not(tmp_path):
    shutil.copyfile(TESTS / "cohort/format_1/cohort.json", tmp_path / "cohort.json")
    write_text(tmp_path / "report.html", PAGE)
    write_text(tmp_path / "members.csv", "person,age,group\n")
    output = cohort_files(tmp_path).output(False)
    output.check()
    write_text(tmp_path / "scores.csv", "person,age,my score\n")
    with pytest.raises(cutis.UsageError, match=r"scores\.csv"):
        output.check()


def test_results_are_replaced_in_place_unless_a_file_was_saved_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(f"{name}.png").touch()
        write_json(Path(f"out/{name}/result.json"), {"schema": 1, "version": "0.2.0", "photo": f"{name}.png"})
        write_json(Path(f"out/{name}/.photo.json"), {"schema": 1, "photo": f"../../{name}.png"})
        write_text(Path(f"out/{name}/masks/skin.png"), "a mask")
    rows = [f"{name}.png,face,ita,-3.5,degrees,ok," for name in "ab"]
    write_text(
        Path("out/measures.csv"), "\r\n".join(["photo,region,measure,value,unit,status,reason", *rows, ""])
    )
    list(cutis.analyze_photos(tmp_path / "a.png", output="out"))
    assert json.loads(Path("out/a/result.json").read_bytes())["status"] == "refused"
    assert not Path("out/a/masks/skin.png").exists()
    _, kept, added = Path("out/measures.csv").read_text("utf-8").splitlines()
    assert (kept, "refused" in added) == (rows[1], True)
    later = Path("out/b/result.json").stat().st_mtime + 3600
    os.utime("out/b/masks/skin.png", (later, later))
    with pytest.raises(cutis.UsageError, match=r"skin\.png"):
        list(cutis.analyze_photos("b.png", output="out"))

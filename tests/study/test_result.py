import codecs
import json
import zipfile
from unittest.mock import patch

import openpyxl
import pandas as pd
import pytest
from PIL import Image

from cutis.errors import UsageError
from cutis.report.study.findings import terminal_lines
from cutis.report.study.page import write_report
from cutis.study.result import read_study
from cutis.study.study import Study


def test_a_saved_study_reads_back_with_its_text_intact(study, trial, tmp_path):
    table = trial().replace({"arm": {"A": "=1+1", "B": "NA"}})
    result = study(table, control="NA", primary="acne_count:face:28").run(tmp_path / "out")
    stored = read_study(tmp_path / "out")
    assert stored.overview == result.overview
    for name in ("changes", "windows", "effects"):
        pd.testing.assert_frame_equal(stored[name], result[name].astype(stored[name].dtypes))
    assert stored["changes"]["subject"].iloc[0] == "000"
    effects = pd.read_csv(tmp_path / "out" / "effects.csv")
    assert " ".join(effects) == "measure region day contrast n estimate ci_low ci_high p p_adjusted"
    assert not effects["contrast"].dropna().str.startswith("=").any()
    book = openpyxl.load_workbook(tmp_path / "out" / "results.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


@pytest.mark.parametrize(
    ("stored", "message"), [({"format": 3}, "newer cutis"), ({"format": 1}, "damaged"), (None, "no finished")]
)
def test_a_folder_that_cannot_be_read_is_refused(tmp_path, stored, message):
    if stored:
        (tmp_path / "study.json").write_text(json.dumps(stored))
    with pytest.raises(UsageError, match=message):
        read_study(tmp_path)


def test_the_manifest_is_never_overwritten(trial, tmp_path):
    trial().to_csv(tmp_path / "values.csv", index=False)
    with pytest.raises(UsageError, match="over the manifest"):
        Study(tmp_path / "values.csv").run(tmp_path)


@pytest.mark.parametrize("name", ["summary.csv", "results.xlsx", "report.html"])
def test_a_file_that_no_study_wrote_is_never_overwritten(study, trial, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=f"its own {name} over"):
        study(trial()).run(tmp_path)
    assert (tmp_path / name).read_text("utf-8") == "mine"


def test_a_study_stopped_while_saving_cannot_be_read_and_runs_again(study, trial, tmp_path):
    with (
        patch("cutis.study.result.write_workbook", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        study(trial()).run(tmp_path)
    with pytest.raises(UsageError, match="unfinished"):
        read_study(tmp_path)
    assert study(trial()).run(tmp_path).overview == read_study(tmp_path).overview


def test_excel_reads_accents_and_units(study, trial, tmp_path):
    table = trial(measures=("pore_area_mm2",)).replace({"arm": {"A": "s\u00e9rum"}})
    study(table).run(tmp_path / "out")
    for path in (tmp_path / "out").glob("*.csv"):
        content = path.read_bytes()
        assert content.isascii() != content.startswith(codecs.BOM_UTF8)
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert summary[["measure", "arm", "unit"]].iloc[-1].tolist() == [
        "pore_area_mm2",
        "s\u00e9rum",
        "mm\u00b2",
    ]


@pytest.mark.parametrize("photos", ["trial/photos", "elsewhere"])
def test_outputs_hold_no_absolute_path_and_move_with_their_photos(astronaut, tmp_path, photos):
    home = tmp_path / "before"
    for folder in ("trial", photos):
        (home / folder).mkdir(parents=True, exist_ok=True)
    Image.fromarray(astronaut).save(home / photos / "a.png")
    (home / photos / "b.png").write_text("not a photo")
    rows = [f"1,{day},{home / photos / name}" for day, name in ((0, "a.png"), (7, "a.png"), (14, "b.png"))]
    (home / "trial" / "t.csv").write_text("\n".join(["subject,day,photo", *rows]))
    result = Study(home / "trial" / "t.csv", measures="lightness").run(home / "out")
    write_report(result, home / "out")
    for path in (home / "out").iterdir():
        contents = [path.read_bytes()]
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                contents = [book.read(name) for name in book.namelist()]
        assert not any(tmp_path.name.encode() in content for content in contents), path.name
    assert "Many photos were left out: 1 of 3" in " ".join(terminal_lines(result))
    moved = read_study(home.rename(tmp_path / "after") / "out")
    assert moved["photos"]["photo"][0] == str(tmp_path / "after" / photos / "a.png")

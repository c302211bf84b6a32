import json

import numpy as np
import pandas as pd
import pytest

from cutis.analysis.options import Options
from cutis.cohort.ages import age_lookup
from cutis.cohort.sources import read_people
from cutis.errors import UsageError


def read(path, frame, ages=None, **how):
    frame.to_csv(path, index=False, **how)
    return read_people(path, ages)


def assert_same(one, other):
    assert one.ages.tolist() == other.ages.tolist()
    pd.testing.assert_frame_equal(one.inputs.reset_index(drop=True), other.inputs.reset_index(drop=True))


def test_a_table_gives_the_same_people_however_it_is_saved(tmp_path, sheet):
    clean = read(tmp_path / "clean.csv", sheet)
    assert clean.inputs["wrinkle_score"].tolist() == sheet["wrinkle_score"].tolist()
    titles = {"age": "Age (years)", "wrinkle_score": "Wrinkle Score", "yellowness": "b*", "ita": "ITA°"}
    typed = sheet.rename(columns=titles).assign(Notes="none")
    other = read(tmp_path / "typed.csv", typed, sep=";", decimal=",", float_format="%.4f", encoding="utf-16")
    assert_same(clean, other)
    assert other.unused_columns == ("Notes",)
    assert_same(clean, read(tmp_path / "nameless.csv", sheet.drop(columns="subject")))
    assert_same(clean, read(tmp_path / "long.csv", sheet.melt(["subject", "age"], var_name="measure")))
    sheet.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    assert_same(clean, read_people(tmp_path / "book.xlsx"))
    sheet[["subject", "age"]][::-1].to_csv(tmp_path / "ages.csv", index=False)
    assert_same(clean, read(tmp_path / "apart.csv", sheet.drop(columns="age"), tmp_path / "ages.csv"))


def test_a_person_counts_once(tmp_path, sheet):
    first = sheet[:1]
    again = [
        first.assign(subject="P0 ", wrinkle_score=0, age=np.nan),
        first.assign(age=33, wrinkle_score=1e4),
    ]
    people = read(tmp_path / "t.csv", pd.concat([sheet, *again]))
    assert len(people) == len(sheet)
    assert people.inputs["wrinkle_score"]["p0"] == pytest.approx(sheet["wrinkle_score"][0] / 2)
    assert people.left_out[0][0] == "p0 at age 33"


def test_every_bad_cell_is_listed_with_its_row(tmp_path, sheet):
    sheet = sheet.astype(object)
    sheet.loc[0, "age"], sheet.loc[1, "pore_count"], sheet.loc[2, "unevenness"] = 1984, -999, "high"
    with pytest.raises(UsageError, match=r"(?s)row 2: age '1984.*row 3: pore_count.*row 4: unevenness"):
        read(tmp_path / "t.csv", sheet)


def test_ages_are_asked_for(tmp_path, sheet):
    with pytest.raises(UsageError, match="no column named age"):
        read(tmp_path / "t.csv", sheet.drop(columns="age"))
    with pytest.raises(UsageError, match="needs --ages"):
        read_people(tmp_path)


def test_a_photo_finds_its_age_by_any_tail_of_its_path(tmp_path):
    (tmp_path / "ages.csv").write_text("Photo,Age\n7,20\nA.JPG,30\nold\\b.jpg,40\nyoung/b,50\n")
    age_of = age_lookup(tmp_path / "ages.csv")
    names = ["x/007.jpg", "/x/a.jpg", "x/old/b.jpg", "x/young/b.png"]
    assert [age_of(name)[1] for name in names] == [20, 30, 40, 50]
    assert np.isnan(age_of("x/b.jpg")[1])
    (tmp_path / "ages.csv").write_text("photo,age\na,20\nA,21\n")
    with pytest.raises(UsageError, match="row 3: a has another age"):
        age_lookup(tmp_path / "ages.csv")


def test_the_table_from_analyze_is_read_by_region_and_keeps_its_models(tmp_path):
    rows = [
        (photo, region, measure, value)
        for photo in ("a.jpg", "b.jpg")
        for region, yellow in (("face", 99), ("left_cheek", 10), ("right_cheek", 20))
        for measure, value in (("yellowness", yellow), ("skin_area_mm2", 500))
    ]
    frame = pd.DataFrame(rows, columns=["photo", "region", "measure", "value"]).assign(age=30)

    def leave_result(name, detector):
        result = {"photo": f"{name}.jpg", "models": {"detector": detector}, "closeup": False}
        (tmp_path / name).mkdir()
        (tmp_path / name / "result.json").write_text(json.dumps(result | {"translucency_method": "proxy"}))

    leave_result("a", "one")
    people = read(tmp_path / "measures.csv", frame)
    assert (people.basis, people.models, people.polarised) == ("regions", {"detector": "one"}, False)
    assert people.inputs["yellowness"].tolist() == [15, 15]
    leave_result("b", "another")
    with pytest.raises(UsageError, match="not all measured alike"):
        read_people(tmp_path / "measures.csv")


def test_a_table_may_hold_the_measures_of_a_labs_own_class(tmp_path, sheet, monkeypatch):
    sheet.assign(scars_count=3).to_csv(tmp_path / "panel.csv", index=False)
    assert "scars_count" in read_people(tmp_path / "panel.csv").unused_columns
    monkeypatch.setattr(Options, "features", ("scars",))
    people = read_people(tmp_path / "panel.csv")
    assert set(people.face["scars_count"]) == {3} and "scars_count" not in people.unused_columns

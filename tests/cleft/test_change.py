import io
import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from cleft_accuracy import reshoot
from PIL import ExifTags, Image

import cutis
from cutis.cleft.change import compare_appraisals, read_ages
from cutis.photo.load import load_photo
from cutis.report.cleft.folder import LAYOUT
from cutis.report.cleft.page import cleft_page, cleft_summary


def test_a_repair_is_real_and_a_reshoot_is_not(appraised, drawn):
    before = appraised["complete"]
    again = cutis.appraise_cleft(reshoot(drawn["complete"][0], np.random.default_rng(1)))
    assert compare_appraisals(before, again).verdict == "within_noise"
    assert compare_appraisals(before, appraised["scar"]).verdict == "better"
    assert compare_appraisals(appraised["scar"], before).verdict == "worse"


@pytest.mark.parametrize(("ages", "wide"), [("3m,6m", False), ("12 weeks, 5y", True), ("20,24", False)])
def test_ages(appraised, ages, wide):
    gap = compare_appraisals(appraised["complete"], appraised["scar"], read_ages(ages)).age_gap
    assert (gap.wide, gap.basis, gap.warning is not None) == (wide, "ages", wide)


@pytest.mark.parametrize("ages", ["3", "3m,", "1,5,2", "5y,3m", "-1,2", "3 miles,4", "1y6,2y", "1,121"])
def test_wrong_ages(ages):
    with pytest.raises(cutis.UsageError):
        read_ages(ages)


@pytest.mark.parametrize("ages", ["3m,1y6m", "3 Months, 1 year 6 months", ".25,18mo"])
def test_ages_as_a_clinic_writes_them(ages):
    assert read_ages(ages) == pytest.approx((0.25, 1.5))


def test_without_ages_dates_and_proportions_tell(appraised):
    before, after = appraised["complete"], appraised["scar"]
    assert compare_appraisals(before, after).age_gap.wide is None
    gap = compare_appraisals(
        replace(before, taken=datetime(2019, 1, 1)), replace(after, taken=datetime(2024, 1, 1))
    ).age_gap
    assert (gap.wide, gap.years) == (True, 5.0)
    grown = replace(after.pair.placement, nose_share=1.1 * before.pair.placement.nose_share)
    assert (
        compare_appraisals(before, replace(after, pair=replace(after.pair, placement=grown))).age_gap.basis
        == "proportions"
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [("2020:02:03 04:05:06", datetime(2020, 2, 3, 4, 5, 6)), ("0000:00:00 00:00:00", None)],
)
def test_the_date_comes_from_exif(face, written, read):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    Image.fromarray(face).save(file := io.BytesIO(), "JPEG", exif=exif)
    assert load_photo(file.getvalue()).taken == read


def test_a_saved_comparison_holds_both_photos_maps(appraised, tmp_path):
    cutis.save_appraisal(compare_appraisals(appraised["complete"], appraised["normal"]), tmp_path)
    for folder, grade in ((tmp_path / "before", "complete"), (tmp_path, "normal")):
        assert json.loads((folder / "result.json").read_bytes())["severity"] == round(
            appraised[grade].severity, 4
        )
        assert (np.array(Image.open(folder / "masks/heat.png")).max() > 200) == (grade == "complete")


def test_scores_made_in_different_ways_are_not_compared(appraised, face, points):
    other = cutis.appraise_cleft(face, points=points, erosion="none")
    with pytest.raises(cutis.UsageError):
        compare_appraisals(appraised["normal"], other)
    assert "verdict" not in compare_appraisals(other, other).to_dict()["change"]


def test_unlike_faces_get_a_caution_unless_the_patient_has_grown(appraised, drawn, points):
    before = appraised["complete"]
    again = cutis.appraise_cleft(reshoot(drawn["scar"][0], np.random.default_rng(1)))
    assert not compare_appraisals(before, again).cautions
    by_hand = cutis.appraise_cleft(drawn["scar"][0], points=points)
    upper = by_hand.upper_face
    other = replace(by_hand, upper_face=replace(upper, logs=np.roll(upper.logs, 12, axis=0)))
    change = compare_appraisals(before, other)
    assert (list(change.cautions), change.verdict) == (["unlike_faces"], "better")
    for shown in (cleft_page(change), cleft_summary(change.to_dict() | {"photo": "a.jpg"})):
        assert "same patient" in shown
    assert "same patient" in LAYOUT.rows(change.to_dict())[0][LAYOUT.columns.index("caution")]
    assert not compare_appraisals(before, other, read_ages("3m,5y")).cautions


def test_real_people_are_told_apart(data):
    one, smiling, other = (
        cutis.appraise_cleft(data / f"train/london/{name}.jpg")
        for name in ("neutral_front/099", "smiling_front/099", "neutral_front/129")
    )
    assert not compare_appraisals(one, smiling).cautions
    assert list(compare_appraisals(one, other).cautions) == ["unlike_faces"]


def test_photos_in_the_wrong_order_get_a_caution(appraised):
    early, late = (replace(appraised["scar"], taken=datetime(2024, month, 1)) for month in (1, 3))
    assert not compare_appraisals(early, late).cautions
    assert list(compare_appraisals(late, early).cautions) == ["dates_reversed"]

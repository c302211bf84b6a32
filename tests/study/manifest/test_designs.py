import pandas as pd
import pytest

import cutis
from cutis.study.timepoints import visit_name


@pytest.mark.parametrize(
    ("design", "kind"), [("single", "single-arm"), ("parallel", "parallel-group"), ("split", "split-face")]
)
def test_the_design_follows_from_the_arms(study, trial, design, kind):
    assert study(trial(design)).manifest.design.kind == kind


@pytest.fixture
def crossover():
    """Two periods of 28 days with a washout of about two weeks. A value is its subject, period and day."""
    rows = []
    for subject in range(1, 9):
        for period, arm in enumerate(("AB", "BA")[subject % 2], 1):
            for day in (0, 28):
                overall = day + 42 * (period - 1)
                date = pd.Timestamp(2026, 1, subject) + pd.Timedelta(days=overall + subject * (period - 1))
                visit = "Week 4" if day else "Baseline"
                rows.append(
                    (
                        subject,
                        period,
                        arm,
                        day,
                        overall,
                        visit,
                        date,
                        "m",
                        1000 * subject + 100 * period + day,
                    )
                )
    return pd.DataFrame(
        rows, columns=["subject", "period", "arm", "day", "overall", "visit", "date", "measure", "value"]
    )


def keep(table, times):
    table = table[["subject", "arm", "measure", "value", *times.split()]]
    return table.rename(columns={"overall": "day"})


def assert_periods(found):
    assert found["period"].tolist() == (found["value"] // 100 % 10).tolist()
    assert found["visit"].tolist() == (found["value"] % 100).tolist()


@pytest.mark.parametrize(
    "times",
    [
        "period day",
        "period overall",
        "period visit",
        "period date",
        "period day date",
        "day date",
        "overall",
        "date",
        "visit date",
    ],
)
def test_a_crossover_is_known_by_its_periods_or_its_dates(read, crossover, times):
    assert_periods(read(keep(crossover, times), twice="period" not in times, primary="m:face:28"))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: keep(table, "period day").assign(
            period="Period " + table["period"].map({1: "I", 2: "II"})
        ),
        lambda table: keep(table, "period").assign(visit="Week " + (table["overall"] // 7).astype(str)),
        lambda table: keep(table, "period date").assign(visit="V" + (table.index % 4 + 1).astype(str)),
        lambda table: keep(table, "period day").assign(arm=table["arm"].where(table["day"] > 0, "")),
        lambda table: keep(table, "date").assign(arm=table["arm"].where(table["day"] > 0, "washout")),
        lambda table: keep(table, "period day").assign(side="L"),
        lambda table: keep(table, "period overall").drop([3, 6, 7]),
    ],
)
def test_a_crossover_as_labs_type_it(read, crossover, change):
    assert_periods(read(change(crossover)))


@pytest.mark.parametrize("times", ["period overall", "period visit", "period day", "date"])
def test_a_common_baseline_serves_every_period(read, crossover, times):
    found = read(keep(crossover.query("period == 1 or day > 0"), times))
    assert found.query("subject == '1'")[["period", "arm", "visit", "value"]].to_numpy().tolist() == [
        [1, "B", 0, 1100], [2, "A", 0, 1100], [1, "B", 28, 1128], [2, "A", 28, 1228]
    ]  # fmt: skip


@pytest.mark.parametrize("times", ["period", "period day", "period overall", "period visit", "date"])
def test_a_crossover_needs_no_baseline(read, crossover, times):
    table = keep(crossover.query("day > 0"), times)
    assert_periods(read(table, twice=times == "date", primary="m:face:28"))


def test_two_arms_without_sides_or_periods_are_a_split_face(study, refusal, crossover):
    assert study(keep(crossover, "day")).manifest.design.kind == "split-face"
    assert "suggests a crossover" in refusal(keep(crossover, "day").assign(sequence="AB"))
    assert "needs a column period or date" in refusal(keep(crossover, "day"), design="crossover")


def test_a_period_under_another_title_or_name_is_not_read_as_a_split_face(cured, crossover):
    table = keep(crossover, "period day")
    assert_periods(cured(table.rename(columns={"period": "Phase"}), "--column Phase=period"))
    lettered = table.assign(period=table["period"].map({1: "spring", 2: "autumn"}))
    assert_periods(cured(lettered, "--rename 'period:spring=1\nperiod:autumn=2'"))


def test_a_stated_design_must_fit_the_arms(refusal, clean):
    assert "each has one" in refusal(clean, design="split-face")


def test_a_period_column_of_phases_makes_no_crossover(study, clean):
    phases = clean["visit"].map({"Baseline": "run-in", "Week 2": "treatment", "Week 4": "follow-up"})
    assert study(clean.assign(period=phases)).manifest.design.kind == "parallel-group"


@pytest.fixture
def series():
    """One person, twice a day for eight days, who switches every four readings."""
    taken = pd.Timestamp(2026, 1, 1, 8) + pd.to_timedelta(range(0, 192, 12), "h")
    on = [step // 4 % 2 == 1 for step in range(16)]
    return pd.DataFrame(
        {"taken": taken, "on_treatment": on, "redness": range(30, 46), "rater_1": 1, "Rater 2": 2}
    )


def test_an_on_off_series_needs_no_subject_and_has_no_visits(study, read, series):
    manifest = study(series, primary="redness:face:28").manifest
    assert (manifest.design.kind, manifest.design.main_contrasts) == ("on-off", ["on - off"])
    found = read(series[::-1], twice=True, primary="redness:face").sort_values("value")
    assert found["period"].tolist() == [1 + step // 4 for step in range(16)]
    assert found["time"].tolist() == pytest.approx([1 / 3 + step / 2 for step in range(16)])
    assert found["visit"].isna().all()
    assert manifest.grades.groupby("grader")["score"].mean().to_dict() == {"rater_1": 1, "rater_2": 2}


def test_several_people_can_each_have_a_series(study, cured, series):
    arms = series.assign(on_treatment=series["on_treatment"].map({True: "gel", False: "none"}))
    people = pd.concat([arms.assign(subject=name) for name in "ab"]).rename(columns={"on_treatment": "arm"})
    assert study(people, control="none").manifest.design.kind == "on-off"
    assert cured(people[::4], "--design on-off")["period"].tolist() == [1, 2, 3, 4] * 2


def test_a_series_whose_days_start_again_in_each_period_is_laid_end_to_end(read):
    rows = [
        f"1,{period},{'AB'[period % 2]},{day},{3 * period + day}"
        for period in (1, 2, 3, 4)
        for day in (1, 2, 3)
    ]
    found = read("subject,period,arm,day,tewl\n" + "\n".join(rows))
    assert found["time"].tolist() == (found["value"] - 4).tolist()


def test_a_centre_is_a_stratum(study, clean):
    table = clean.assign(Centre=(clean["subject"] < "S05").map({True: "Lyon", False: "Kiel"}))
    for options in ({}, {"covariates": "centre"}):
        assert study(table, **options).manifest.covariates["centre"].value_counts().to_dict() == {
            "Kiel": 8,
            "Lyon": 4,
        }


def test_a_small_arm_can_be_declared(cured, refusal, clean):
    table = clean.assign(arm=clean["arm"].mask(clean["subject"] == "S01", "untreated"))
    assert cured(table, "--arms serum,vehicle,untreated")["arm"].nunique() == 3
    assert "'untreated' is not one of the protocol's arms" in refusal(table, arms="serum,vehicle")


def test_arms_with_similar_names_are_not_typing_errors(read, clean):
    arms = clean["subject"].map(lambda name: "Cream B" if name > "S10" else "Cream A")
    assert read(clean.assign(arm=arms))["arm"].nunique() == 2


def test_a_reading_after_application_is_a_visit_of_its_own(study, read, clean):
    after = clean.assign(timepoint="T1h", value=clean["value"] + 20)
    table = pd.concat([clean.assign(timepoint="T0"), after[after["visit"] != "Week 2"]])
    for layout in (table, table.drop(columns="date"), table.drop(columns="visit")):
        found = read(layout, primary="hydration:face:1h")
        names = ["day 0", "1 h", "day 14", "day 28", "day 28 + 1 h"]
        assert found.sort_values("visit")["visit"].map(visit_name).value_counts(
            sort=False
        ).to_dict() == dict.fromkeys(names, 12)
    effects = study(table).run().effects
    assert effects["estimate"][
        effects["day"].between(0.04, 0.05) & (effects["contrast"] == "serum")
    ].item() == pytest.approx(20)


def test_a_second_baseline_reading_an_hour_later_is_not_taken_for_a_repeat(cured, clean):
    table = pd.concat(
        [clean.assign(date=clean["date"] + " 09:00"), clean[::3].assign(date=clean["date"] + " 10:00")]
    )
    assert (cured(table, "--sitting-minutes 90")["visit"] == 0).sum() == 24


def test_an_endpoint_without_a_side_means_both(study, clean):
    sides = [
        clean.assign(region=f"{side} crow's feet", value=clean["value"] * k)
        for side, k in (("Left", 1), ("Right", 3))
    ]
    both = study(pd.concat(sides), control="vehicle", primary="hydration:crows_feet:28").run().effects
    mean = (
        study(clean.eval("value = value * 2"), control="vehicle", primary="hydration:face:28").run().effects
    )
    assert both["estimate"][both["region"] == "crows_feet"].tolist() == pytest.approx(
        mean["estimate"].tolist()
    )


def test_one_row_can_give_both_sides_their_arms(study, tmp_path):
    (tmp_path / "a.jpg").touch()
    found = study("subject,day,left arm,right arm,photo\n007,0,A,B,a.jpg\n7,0,b,A,a.jpg\n").manifest.entries
    assert found[["subject", "side", "arm"]].to_numpy().tolist() == [
        ["007", "left", "A"], ["007", "right", "B"], ["7", "left", "B"], ["7", "right", "A"]
    ]  # fmt: skip


@pytest.mark.parametrize("title", ["region", "site"])
def test_regions_alone_can_name_the_sites_of_a_split_face(study, trial, title):
    table = trial("split", subjects=6)
    places = {"L": "Left cheek", "R": "right_cheek"} if title == "region" else {"L": "wrist", "R": "elbow"}
    found = study(table.assign(**{title: table["side"].map(places)}, side="")).run().effects
    assert found["estimate"].tolist() == study(table).run().effects["estimate"].tolist()


def test_a_photo_can_be_listed_once_for_each_grader(study, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jpg").touch()
    rows = "1,0,a.jpg,Ann,3\n1,0,a.jpg,Bo,2\n1,7,b.jpg,Ann,1\n1,7,b.jpg,Bo,0\n"
    manifest = study("subject,day,photo,grader,score\n" + rows).manifest
    grades = manifest.grades.join(manifest.entries["day"], on="entry")
    assert len(manifest.entries) == 2
    assert grades[["day", "grader", "score"]].to_numpy().tolist() == [
        [0, "Ann", 3],
        [0, "Bo", 2],
        [7, "Ann", 1],
        [7, "Bo", 0],
    ]


def test_a_measure_with_graders_is_a_scale(study, clean):
    scores = [
        clean.assign(measure="IGA", grader=name, value=score) for name, score in (("Ann", 2), ("Bo", 3))
    ]
    grades = study(pd.concat([clean, *scores])).manifest.grades
    assert grades.groupby(["scale", "grader"]).size().to_dict() == {("IGA", "Ann"): 36, ("IGA", "Bo"): 36}


@pytest.mark.parametrize(
    ("arms", "control", "sides"),
    [
        ("aaa", None, {""}),
        (("", "", ""), "left", {"left", "right"}),
        (("", "a", "b"), "b", {"left", "right"}),
    ],
)
def test_sides_that_are_treated_alike_beside_a_front_photo_are_views(tmp_path, arms, control, sides):
    lines = ["subject,day,side,arm,photo"]
    for subject, day in ((s, d) for s in "123" for d in (0, 28)):
        for side, arm in zip(("front", "left", "right"), arms, strict=True):
            (tmp_path / (photo := f"{subject}{side}{day}.jpg")).touch()
            lines.append(f"{subject},{day},{side},{arm},{photo}")
    (tmp_path / "trial.csv").write_text("\n".join(lines))
    assert set(cutis.Study(tmp_path / "trial.csv", control=control).manifest.entries["side"]) == sides

import pandas as pd
import pytest

from cutis.errors import UsageError


def entries(study, header, *rows, **options):
    """Of a manifest whose rows all hold the same value."""
    text = f"{header},measure,value\n" + "".join(f"{row},m,1\n" for row in rows)
    return study(text, **options).manifest.entries


def test_a_manifest_as_typed_gives_the_clean_result(study, trial):
    clean = trial("split", subjects=6)
    typed = clean.assign(
        day=(
            pd.Timestamp("2026-01-20") + pd.to_timedelta(clean["day"] + clean["subject"].astype(int), "D")
        ).dt.strftime("%d.%m.%Y"),
        side=clean["side"].map({"L": " Left", "R": "r"}),
        arm=clean["arm"].mask(clean.index == 1, "a").mask(clean.index == 5, ""),
    ).rename(columns={"day": "DATE", "subject": "Subject ID"})
    text = "Serum trial\n\n" + typed[::-1].to_csv(sep=";", decimal=",", index=False) + ";;;\n"
    pd.testing.assert_frame_equal(
        study(text, control="b").run().effects, study(clean, control="B").run().effects
    )


def test_every_problem_is_listed_with_its_row(study):
    text = (
        "subject,arm,side,date,photo,measure,value\n"
        "1,A,L,01/02/2026,,m,1\n"
        "1,B,L,01/03/2026,,m,two\n"
        "2,A,up,01/01/2026,gone.jpg,,\n"
        ",A,L,01/01/2026,,m,1\n"
        "3,A,L,,,,1\n"
    )
    with pytest.raises(UsageError) as error:
        study(text)
    for expected in [
        "rows 2, 3: date '01/02/2026' could have the day or the month first",
        "row 3: subject 1 is in arm B here, but in arm A in row 2",
        "row 3: value 'two' is not a number",
        "row 4: side 'up' is not left or right",
        "row 4: photo 'gone.jpg' is not a file",
        "row 5: the subject is empty",
        "row 6: the date is empty",
        "row 6: no measure is named",
    ]:
        assert expected in str(error.value)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (
            "subject,day,date",
            ["1,0,2026-01-01", "1,14,2026-01-15", "1,28,2025-01-29"],
            "row 4: the day and the date",
        ),
        ("subject,day,visit", ["1,0,BL", "1,28,W2", "1,14,W4"], "row 4: this visit is dated on or before"),
        ("subject,day,side,region", ["1,0,L,Right cheek"], "row 2: right_cheek is on the other side"),
        ("subject,day", [",0", ",7"], "rows 2, 3: the subject is empty"),
        ("subject,day,date", ["1,0,2026-01-01", "2,,2026-01-15"], "row 3: the day is empty"),
        ("subject,day", ["1,0.5"], "row 2: day '0.5' is not a whole number"),
        (
            "subject,day,arm,side",
            ["1,0,A,L", "1,0,B,R", "1,7,A,L", "1,9,B,L"],
            "row 5: the left side of subject 1",
        ),
    ],
)
def test_a_contradiction_is_named(study, header, rows, message):
    with pytest.raises(UsageError, match=message):
        entries(study, header, *rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "C"}, "no arm 'C'"),
        ({"primary": "acne_cont:face:28"}, "try acne_count"),
        ({"primary": "acne_count:face:14"}, "day 14 is not a visit"),
        ({"primary": "acne_count"}, "MEASURE:REGION:DAY"),
        ({"covariates": "weight"}, "no covariate 'weight'"),
        ({"covariates": "age", "visits": "0,two"}, "whole days"),
    ],
)
def test_a_wrong_plan_is_refused_before_any_work(study, trial, options, message):
    with pytest.raises(UsageError, match=message):
        study(trial(), **options)


@pytest.mark.parametrize("planned", [(0, 14, 28, 56), (0, 7, 14, 21)])
@pytest.mark.parametrize("given", [True, False])
def test_slipped_visits_are_grouped(study, planned, given):
    slips = [(s, day, day and (s * (1 + day % 4) + day) % 5 - 2) for s in range(15) for day in planned]
    rows = [f"{s},{pd.Timestamp(2026, 1, 1 + s) + pd.Timedelta(days=day + slip)}" for s, day, slip in slips]
    found = entries(study, "subject,date", *rows, visits=planned if given else ())
    assert found["visit"].tolist() == [day for _, day, _ in slips]
    assert found["day"].tolist() == [day + slip for _, day, slip in slips]


def test_visits_can_be_given_as_the_manifest_numbers_them(study):
    assert entries(study, "subject,day", "1,7", "1,21", "1,36", visits="7,21,35")["visit"].tolist() == [
        0,
        14,
        28,
    ]


def test_daily_photos_stay_daily(study):
    rows = [f"{subject},{day}" for subject in range(4) for day in range(6) if (subject, day) != (1, 2)]
    found = entries(study, "subject,day", *rows)
    assert (found["visit"] == found["day"]).all()


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        ("subject,day", ["1,-7", "1,0", "1,14"], {}),
        ("subject,day", ["1,1", "1,8", "1,22"], {"baseline": 7}),
        ("subject,date", ["1,2026-01-01", "1,2026-01-08", "1,2026-01-22"], {"baseline": 7}),
        ("subject,day,visit", ["1,1,Screening", "1,8,Baseline", "1,22,Week 2"], {}),
        ("subject,day,visit", ["1,1,V1", "1,8,V2", "1,22,V3"], {"baseline": "v2"}),
        ("subject,day,visit", ["1,0,Week 0", "1,7,Week 1", "1,21,Week 3"], {"baseline": "week 1"}),
        ("subject,date", ["1,2026-01-01", "1,2026-01-08", "1,2026-01-22"], {"visits": "-7,0,14"}),
        ("subject,day,date", ["1,-7,2026-01-01", "1,0,2026-01-08", "1,,2026-01-22"], {}),
        ("subject,day,visit", ["1,-7,0", "1,0,1", "1,14,2"], {}),
    ],
)
def test_a_baseline_can_follow_a_run_in(study, header, rows, options):
    found = entries(study, header, *rows, **options)
    assert found["day"].tolist() == [-7, 0, 14]
    assert found["visit"].fillna(-1).tolist() == [-1, 0, 14]


def test_a_missed_baseline_is_not_replaced_by_a_treated_visit(study, trial):
    result = study(trial("single", days=(0, 14, 28)).iloc[1:]).run()
    assert result.effects["n"].tolist() == [15, 15]
    assert result["exclusions"][["row", "code"]].to_numpy().tolist() == [
        [2, "no_baseline"],
        [3, "no_baseline"],
    ]


def test_clock_times_go_with_the_nearest_baseline_sitting(study):
    rows = ["1,0,7:30", "1,0,21:00", "1,7,08:45", "1,7,11 pm", "1,7,14:00"]
    found = entries(study, "subject,day,time of day", *rows)
    assert found["time_of_day"].tolist() == ["morning", "evening", "morning", "evening", "another time"]


def test_an_hour_that_came_with_the_date_loses_no_visit(study):
    result = study("subject,date,measure,value\n1,2026-01-01 09:00,m,5\n1,2026-01-15 16:00,m,3\n").run()
    assert result.effects["estimate"].tolist() == [-2]
    assert result["flags"]["code"].tolist() == ["time_of_day"]


def test_a_baseline_that_slips_either_way_is_no_run_in(study):
    found = entries(study, "subject,day", "1,-1", "1,27", "2,0", "2,28", "3,1", "3,29")
    assert found["visit"].tolist() == [0, 28] * 3


@pytest.mark.parametrize("last", ["Day 29", "Week 4"])
def test_named_visits_count_from_a_baseline_on_day_1(study, last):
    assert entries(study, "subject,day,visit", "1,1,Day 1", f"1,29,{last}")["visit"].tolist() == [0, 28]


@pytest.mark.parametrize("label", ["n/a", "Unscheduled", "Early termination"])
def test_an_unplanned_visit_is_placed_by_its_day(study, label):
    rows = ["1,0,BL", "1,14,W2", "1,28,W4", f"1,33,{label}", "2,0,BL", f"2,5,{label}", f"2,15,{label}"]
    found = entries(study, "subject,day,visit", *rows)
    assert found["visit"].fillna(-1).tolist() == [0, 14, 28, 28, 0, -1, 14]
    assert found["days_off"][3] > found["days_off"][2]


def test_a_time_of_day_marked_missing_is_empty(study):
    found = entries(study, "subject,day,time_of_day", "1,0,morning", "1,7,n/a")
    assert found["time_of_day"].tolist() == ["morning", "morning"]


@pytest.mark.parametrize("given", ["visits", "names", "nothing"])
def test_a_visit_has_a_window(study, given):
    days = [84] * 8 + [80, 91, 93, 45, 125]
    rows = [
        f"{s},{day},{name}" for s, last in enumerate(days) for day, name in ((0, "BL"), (last, "Week 12"))
    ]
    header = "subject,day,visit" if given == "names" else "subject,day,notes"
    found = entries(study, header, *rows, visits="0,84" if given == "visits" else ()).query("day > 0")
    assert found["visit"].fillna(-1).tolist() == [84] * 11 + [-1, -1]
    assert found.set_index("day")["deviation"].loc[lambda text: text != ""].to_dict() == {
        93: "day 93 is outside the window of day 84 (days 77 to 91)"
    }


def test_the_protocol_sets_the_windows(study):
    rows = ["1,0", "1,30", "2,0", "2,31", "3,0", "3,33"]
    found = entries(study, "subject,day", *rows, visits="0,28", visit_window=2)
    assert (found["deviation"] != "").tolist() == [False] * 3 + [True, False, True]
    found = entries(study, "subject,day", *rows, visits=[{"day": 28, "analysis_window": [26, 32]}])
    assert found["visit"].fillna(-1).tolist() == [0, 28, 0, 28, 0, -1]


def test_a_day_between_visits_is_no_deviation_beside_the_visit_itself(study):
    found = entries(study, "subject,day", *(f"1,{day}" for day in range(30)), visits="0,14,28")
    assert set(found["deviation"]) == {""}


def test_the_manifest_can_mark_a_deviation(study):
    found = entries(study, "subject,day,deviation", "1,0,no", "1,7,sunburn", "2,0,", "2,7,yes")
    assert found["deviation"].tolist() == ["", "sunburn", "", "the manifest marks a deviation"]


def test_days_that_form_no_visits_are_refused_until_they_are_listed(study):
    rows = [f"{s},{day}" for s in range(8) for day in (0, 20 + 12 * s)]
    with pytest.raises(UsageError, match=r"do not fall into clear visits.*--visits"):
        entries(study, "subject,day", *rows)
    assert entries(study, "subject,day", *rows, visits="0,28")["visit"].eq(28).sum() == 1


def test_a_visit_that_few_have_reached_is_still_a_visit(study):
    rows = [f"{s},{day}" for s in range(12) for day in (0, 28, 55 + s)[: 3 if s < 3 else 2]]
    assert entries(study, "subject,day", *rows)["visit"].value_counts().to_dict() == {0: 12, 28: 12, 56: 3}


def test_visits_survive_heavy_dropout(study):
    rows = [f"{s},{14 * visit}" for s in range(22) for visit in range(1 + s // 2)]
    found = entries(study, "subject,day", *rows)
    assert (found["visit"] == found["day"]).all()


def test_a_daily_series_does_not_take_day_1_for_a_missed_day_0(study):
    rows = [f"{subject},{day}" for subject in range(5) for day in range(4) if (subject, day) != (1, 0)]
    assert entries(study, "subject,day", *rows).query("visit == 0")["subject"].tolist() == list("0234")


@pytest.mark.parametrize(("days", "planned"), [((84, 83, 86), 84), ((91, 90, 88), 90)])
def test_a_month_is_as_long_as_the_dates_say(study, days, planned):
    rows = [
        f"{s},{day},{name}" for s, last in enumerate(days) for day, name in ((0, "BL"), (last, "Month 3"))
    ]
    assert set(entries(study, "subject,day,visit", *rows)["visit"]) == {0, planned}

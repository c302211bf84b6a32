"""A manifest as a lab types it gives the clean reading, or is refused until one option settles it."""

import openpyxl
import pandas as pd
import pytest

from cutis.cohort.sources import read_people
from cutis.errors import UsageError
from cutis.study.study import Study

VISITS = ["Baseline", "Week 2", "Week 4"]
DAYS = dict(zip(VISITS, (0, 14, 28), strict=True))


def courses(found):
    """Each subject's arm and values at the three visits, whatever the subject is called."""
    found = found[found["visit"].isin(DAYS.values())].sort_values(["visit", "value"])
    return sorted(
        (own["arm"].iloc[0], *zip(own["visit"], own["value"], strict=True))
        for _, own in found.groupby("subject")
    )


def named(*names):
    return lambda table: table.assign(visit=table["visit"].map(dict(zip(VISITS, names, strict=True))))


def undated(change):
    return lambda table: change(table).drop(columns="date")


def with_visit(name, days, change=lambda table: table, column="visit"):
    """Adds a reading `days` after the baseline."""

    def add(table):
        extra = table[table["visit"] == "Baseline"]
        dates = (pd.to_datetime(extra["date"]) + pd.Timedelta(days=days)).dt.strftime("%Y-%m-%d")
        extra = extra.assign(visit=name, date=dates, value=extra["value"] + 20)
        return pd.concat([change(table), extra], ignore_index=True).rename(columns={"visit": column})

    return add


def numbered(start=0):
    return lambda table: table.assign(day=table["visit"].map(DAYS) + start).drop(columns=["visit", "date"])


def some(column, rows, text):
    return lambda table: table.assign(
        **{column: table[column].astype(object).mask(table.index.isin(rows), text)}
    )


def wide(title):
    def spread(table):
        table = table.assign(visit=table["visit"].map(lambda name: title.format(name=name, day=DAYS[name])))
        return table.pivot(index=["subject", "arm"], columns="visit", values="value").reset_index()

    return spread


def summed(*names):
    return lambda table: pd.concat([table, *(table[:3].assign(subject=name, value=4) for name in names)])


def in_centres(title):
    def number(table):
        numbers = table["subject"].str[1:].astype(int) - 1
        return table.assign(subject=numbers % 6, **{title: (numbers // 6).map({0: "Paris", 1: "Lyon"})})

    return number


def later_centre(table):
    """The second centre starts a few days later, so no two rows share a date."""
    table = in_centres("site")(table)
    return table.assign(
        date=pd.to_datetime(table["date"]) + pd.to_timedelta((table["site"] == "Lyon") * 4, "D")
    )


def lost_zeros(form):
    def spell(table):
        numbers = table["subject"].str[1:].astype(int)
        return table.assign(
            subject=numbers.map(form.format).where(
                table["visit"] == "Baseline", numbers.map(form.replace(":03", "").format)
            )
        )

    return spell


ONE_READING = {
    "names alone": undated(lambda table: table),
    "dates alone": lambda table: table.drop(columns="visit"),
    "days from 0": numbered(),
    "days from 1": numbered(1),
    "weeks": lambda table: numbered()(table).eval("day = day // 7").rename(columns={"day": "Week"}),
    "T numbers": named("T0", "T14", "T28"),
    "T numbers that only count": named("T0", "T1", "T2"),
    "V numbers on days of the calendar": lambda table: (
        numbered()(table)
        .eval("day = day + index // 3 * 5")
        .assign(visit=named("V1", "V2", "V3")(table)["visit"])
    ),
    "V numbers": named("V1", "V2", "V3"),
    "D numbers": undated(named("D0", "D14", "D28")),
    "French": undated(named("J0", "J14", "J28")),
    "units last": undated(named("BL", "2 weeks", "T 4 wks")),
    "day 1 and weeks": undated(named("Day 1", "Week 2", "Day 29")),
    "pre and post": named("Pre", "Mid", "Post"),
    "T-14": with_visit("T-14", -14, named("T0", "T14", "T28")),
    "D-7 without dates": undated(with_visit("D-7", -7, named("D0", "D14", "D28"))),
    "screening without dates": undated(with_visit("Screening", -14)),
    "screening on the baseline's day": with_visit("Screening", 0),
    "baseline in brackets": with_visit(
        "Visit 1 (screening)", -7, named("Visit 2 (baseline)", "Visit 3", "Visit 4")
    ),
    "screening, then day 1": with_visit("Screening", -14, named("Day 1", "Day 15", "Day 29")),
    "day -14, then day 1": lambda table: pd.concat([numbered(1)(table), numbered(-14)(table[::3])]),
    "1 h": with_visit("1 h", 0, column="timepoint"),
    "T30min": with_visit("T30min", 0, named("T0", "T14", "T28"), column="Time"),
    "T2h without dates": undated(with_visit("T2h", 0)),
    "immediately": with_visit("Immediately after", 0),
    "12 h, next morning": with_visit("12 h", 1),
    "24 h": with_visit("24h", 1),
    "two names for the baseline": some("visit", [0, 3, 6], "Day 0"),
    "T0 for some": some("visit", [0, 3, 6], "T0"),
    "two names for a visit": some("visit", [2, 5], "D28"),
    "a mistyped visit": some("visit", [1], "Wek 2"),
    "an arm typed once": lambda table: table.assign(arm=table["arm"].where(table["visit"] == "Baseline", "")),
    "a phase typed as the arm": lambda table: table.assign(
        arm=table["arm"].mask(table["visit"] == "Baseline", "baseline")
    ),
    "summary rows": summed(
        "Mean", "SD", "N", "Std. Dev.", "n = 12", "Mean (serum)", "SEM", "CV%", "Max", "Moyenne"
    ),
    "a footnote": lambda table: table.to_csv(index=False) + "* Values are in arbitrary units\n",
    "a row of units": lambda table: table.to_csv(index=False).replace("\n", "\n,,,,,(g/m2/h)\n", 1),
    "units under a column for each visit": lambda table: (
        wide("{name}")(table).to_csv(index=False).replace("\n", "\n,,%,%,%\n", 1)
    ),
    "a total without a subject": lambda table: table.to_csv(index=False) + ",Total,,,,1500\n",
    "centres that share numbers": in_centres("Center"),
    "a clinic for each subject": lambda table: table.assign(
        Site=(table["subject"] < "S05").map({True: "Lyon", False: "Kiel"})
    ),
    "other titles": lambda table: table.set_axis(
        ["Patient ID", "Product", "Time point", "Visit date", "Parameter", "Result"], axis=1
    ),
    "a column for each measure": lambda table: (
        table.drop(columns="measure")
        .rename(columns={"value": "hydration"})
        .assign(age=30, No=table.index, Notes="none")
    ),
    "a column for each visit": wide("{name}"),
    "the measure in each title": wide("hydration_D{day}"),
    "the visit first in each title": wide("{name}: hydration"),
}

TWO_READINGS = {
    "T numbers without dates": (undated(named("T0", "T14", "T28")), "--time-unit days"),
    "screening, then numbers": (with_visit("Screening", -7, named("V2", "V3", "V4")), "--baseline V2"),
    "screening and day 1 without dates": (
        undated(with_visit("Screening", -7, named("Day 1", "Day 15", "Day 29"))),
        "--baseline 'Day 1'",
    ),
    "two baselines": (with_visit("Day 0", -3), "--baseline Baseline"),
    "days -1 and 1": (
        lambda table: pd.concat([numbered(1)(table), numbered(-1)(table[::3])]),
        "--baseline 1",
    ),
    "days of the calendar": (
        lambda table: numbered()(table).eval("day = day + index // 3 * 5"),
        "--baseline first",
    ),
    "a mistyped baseline": (some("visit", [3], "Basline"), "--rename visit:Basline=Baseline"),
    "day 1 for some": (some("visit", [0, 3], "Day 1"), "--rename 'visit:Day 1=Baseline'"),
    "after washing": (with_visit("After washing", 0), "--rename 'visit:After washing=10 min'"),
    "day 0, post": (with_visit("Day 0 post", 0), "--rename 'visit:Day 0 post=15 min'"),
    "minutes without their unit": (with_visit("T30", 0), "--rename visit:T30=T30min"),
    "a name that the dates contradict": (
        named("Baseline", "Week 2", "Week 12"),
        "--rename 'visit:Week 12=Week 4'",
    ),
    "pre and post at every visit": (
        lambda table: pd.concat([numbered()(table).assign(timepoint=name) for name in ("pre", "post")]),
        "--rename timepoint:post=1h",
    ),
    "a dash in a name": (
        undated(named("Baseline", "Week-2", "Week-4")),
        "--rename 'visit:Week-2=W2\nvisit:Week-4=W4'",
    ),
    "lost zeros": (lost_zeros("{:03}"), "--leading-zeros ignore"),
    "lost zeros after a letter": (lost_zeros("S-{:03}"), "--leading-zeros ignore"),
    "a mistyped arm with one subject": (some("arm", [3, 4, 5], "vehicel"), "--rename arm:vehicel=vehicle"),
    "a mistyped arm in one row": (some("arm", [4], "vehicule"), "--rename arm:vehicule=vehicle"),
    "no product at baseline": (
        lambda table: table.assign(arm=table["arm"].mask(table["visit"] == "Baseline", "none")),
        "--rename arm:none=",
    ),
    "a mistyped measure": (some("measure", [4], "hydraton"), "--rename measure:hydraton=hydration"),
    "a site that is a centre": (in_centres("site"), "--column site=centre"),
    "centres whose subject 1 are in different arms": (
        lambda table: table.assign(
            subject=table.index // 6, site=table["arm"].map({"serum": "Paris", "vehicle": "Lyon"})
        ),
        "--column site=centre",
    ),
    "centres on different dates": (later_centre, "--column site=centre"),
    "centres with dates alone": (
        lambda table: later_centre(table).drop(columns="visit"),
        "--column site=centre",
    ),
    "a country": (lambda table: later_centre(table).rename(columns={"site": "Land"}), "--column Land=centre"),
    "merged cells saved as CSV": (
        lambda table: table.assign(subject=table["subject"].mask(table["subject"].duplicated(), "")),
        "--fill-down subject",
    ),
    "initials and a summary": (
        lambda table: summed("SD")(
            table.assign(subject=table["subject"].map(lambda name: "A" + chr(65 + int(name[1:]))))
        ),
        "--skip subject=SD",
    ),
    "a column of subjects by another name": (
        lambda table: table.rename(columns={"subject": "Proband"}),
        "--column Proband=subject",
    ),
    "groups that share numbers": (
        lambda table: table.assign(
            subject=table.index // 6,
            age=30 + table.index // 3,
            date=table["date"].str[:5]
            + table["visit"].map({"Baseline": "01-13", "Week 2": "01-27", "Week 4": "02-10"}),
        ),
        "--design parallel",
    ),
}


@pytest.fixture
def expected(clean):
    return courses(clean.assign(visit=clean["visit"].map(DAYS)))


@pytest.mark.parametrize("name", ONE_READING)
def test_a_manifest_with_one_reading_gives_it(read, clean, expected, name):
    assert courses(read(ONE_READING[name](clean), control="vehicle", primary="hydration:face:28")) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("dates alone", "days from 1", "weeks", "day 1 and weeks", "baseline in brackets", "T30min"),
        *("two names for the baseline", "a mistyped visit", "a column for each visit"),
    ],
)
def test_the_written_protocol_reads_the_manifest_in_the_same_way(read, clean, expected, name):
    assert courses(read(ONE_READING[name](clean), twice=True, primary="hydration:face:28")) == expected


@pytest.mark.parametrize("name", TWO_READINGS)
def test_a_manifest_with_two_readings_names_the_option_that_settles_it(cured, clean, expected, name):
    change, option = TWO_READINGS[name]
    assert courses(cured(change(clean), option)) == expected


@pytest.mark.parametrize("code", ["-999", "9999", "999.9", "-1", "0", "ND"])
def test_a_code_for_a_missing_value_is_never_a_value(cured, clean, code):
    found = cured(some("value", [2], code)(clean), f"--missing {code}")
    assert found["value"].tolist() == clean["value"].drop(2).tolist()


def test_a_value_that_looks_like_a_code_can_be_real(read, cured, clean):
    assert 99 in set(cured(some("value", [2], 99)(clean), "--not-missing 99")["value"])
    assert 99 in set(read(some("value", [2], 99)(clean.eval("value = value * 2.2")))["value"])


@pytest.mark.parametrize(("separator", "beside_decimals"), [(",", False), (";", False), ("\t", True)])
def test_a_thousands_point_is_not_taken_for_a_decimal_point(cured, clean, separator, beside_decimals):
    counts = (clean["value"] * 24).round()
    table = clean.assign(value=counts.map("{:,.0f}".format).str.replace(",", "."))
    table = pd.concat([table, clean.assign(measure="tewl")]) if beside_decimals else table
    found = cured(table.to_csv(sep=separator, index=False), "--decimal comma")
    assert found["value"][found["measure"] == "hydration"].tolist() == counts.tolist()


@pytest.mark.parametrize(
    ("title", "texts"),
    [
        ("site", (1, 2)),
        ("Spot", ("A", "B")),
        ("Phase", ("", "after washing")),
        ("Probe", (1, 2)),
        ("Notes", ("dry", "wet")),
    ],
)
def test_rows_that_a_column_tells_apart_are_not_repeats(cured, clean, title, texts):
    both = pd.concat(
        [clean.assign(**{title: text}, value=clean["value"] + at) for at, text in enumerate(texts)]
    )
    both = both if title != "Probe" else both.drop(columns="measure").rename(columns={"value": "hydration"})
    assert cured(both, f"--column {title}=region")["region"].nunique() == 2


@pytest.mark.parametrize(
    ("title", "texts"), [("Replicate", (1, 2)), ("Operator", ("Ann", "")), ("Notes", ("", "late"))]
)
def test_repeats_are_averaged_and_counted(study, clean, title, texts):
    both = study(pd.concat([clean.assign(**{title: text}) for text in texts]))
    assert "72 rows repeat another reading" in both.describe()


@pytest.mark.parametrize(("title", "texts"), [("Site", ("Forearm", "Cheek")), ("Zone", ("1", "2"))])
def test_places_on_the_skin_are_regions(read, clean, title, texts):
    found = read(pd.concat([clean.assign(**{title: text}) for text in texts]))
    assert set(found["region"]) == {text.lower() for text in texts}


def test_a_second_baseline_for_most_subjects_is_not_averaged(refusal, clean):
    assert "most subjects have the baseline on two days" in refusal(with_visit("Baseline", 2)(clean))


def test_an_option_can_name_a_column_by_its_role(read, clean):
    table = clean.rename(columns={"arm": "Product", "subject": "Patient"})
    found = read(table, columns="arm=ignore", skip="subject=S01")
    assert (set(found["arm"]), found["subject"].nunique()) == ({"all"}, 11)


def test_values_in_two_units_are_refused(cured, study, clean):
    table = some("unit", [4], "%")(clean.assign(unit="a.u."))
    assert len(cured(table, "--rename unit:%=a.u.")) == len(clean)
    assert study(clean.assign(unit="a.u.")).manifest.units == {"hydration": "a.u."}


def test_subjects_007_and_7_are_two_people_if_both_come_to_a_visit(read, clean):
    assert read(clean.replace({"S01": "007", "S03": "7"}))["subject"].nunique() == 12


def test_rows_that_are_left_out_are_in_the_exclusions(study, clean):
    result = study(summed("Mean")(clean), skip=["subject=s01", "row=7"]).run()
    rows = result["exclusions"].groupby("code")["row"].agg(list)
    assert (rows["skipped"], rows["summary_row"]) == ([2, 3, 4, 7], [38, 39, 40])


def test_a_cohort_reads_subjects_and_summaries_as_a_study_does(tmp_path):
    def people(*rows):
        (tmp_path / "panel.csv").write_text("subject,age,wrinkle_score\n" + "\n".join(rows))
        return read_people(tmp_path / "panel.csv")

    found = people("P1,30,5", "p1,30,7", "007,40,8", "7,50,9", "Mean,40.5,7", "SD,8,2", "N,3,3")
    assert found.ages.to_dict() == {"007": 40, "7": 50, "P1": 30}
    assert [name for name, _ in found.left_out] == ["Mean", "SD", "N"]
    with pytest.raises(UsageError, match="'007' and '7' could be one person"):
        people("007,40,8", "7,40,9")
    with pytest.raises(UsageError, match="9999 looks like a code"):
        people("1,30,5", "2,40,8", "3,50,9999")


def workbook(tmp_path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(tmp_path / "trial.xlsx")
    return Study(tmp_path / "trial.xlsx").manifest


def joined(manifest):
    return manifest.values.join(manifest.entries, on="entry").astype({"subject": str, "arm": str})


def test_merged_cells_hold_their_text_in_every_row(tmp_path, clean, expected):
    merged = [f"{column}{row}:{column}{row + 2}" for row in range(3, 39, 3) for column in "AB"]
    rows = [["Serum trial"], clean.columns, *clean.to_numpy(), ["Measured at 21 degrees"]]
    assert courses(joined(workbook(tmp_path, rows, [*merged, "A1:F1", "A39:F39"]))) == expected


@pytest.mark.parametrize("subject_row", ["merged", "upper", "lower"])
def test_a_title_can_span_the_columns_of_its_visits(tmp_path, clean, expected, subject_row):
    table = wide("{name}")(clean)
    starts = [["Subject", "Arm"], [None, None]][:: -1 if subject_row == "lower" else 1]
    rows = [[*starts[0], "Hydration", None, None, "TEWL"], [*starts[1], *VISITS, *VISITS]]
    rows += [[*row, 1, 2, 3] for row in table.to_numpy()]
    found = joined(
        workbook(tmp_path, rows, ["C1:E1", "F1:H1", "A1:A2", "B1:B2"] if subject_row == "merged" else [])
    )
    assert courses(found[found["measure"] == "Hydration"]) == expected
    assert found["value"][found["measure"] == "TEWL"].tolist() == [1, 2, 3] * 12


def test_a_column_for_each_visit_can_hold_photos_and_dates(study, refusal, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.jpg").touch()
    header = "subject,Baseline,Week 4,Date Baseline,Date Week 4\n"
    entries = study(header + "1,a.jpg,b.jpg,2026-01-01,2026-01-31\n2,a.jpg,,2026-01-02,\n").manifest.entries
    assert entries[["row", "day", "visit"]].to_numpy().tolist() == [[2, 0, 0], [2, 30, 28], [3, 0, 0]]
    assert "row 2: photo 'c.jpg' is not a file" in refusal(header + "1,a.jpg,c.jpg,2026-01-01,2026-01-31\n")


def test_the_protocol_can_say_what_each_column_of_a_visit_is(read):
    columns = {"bdi.pre": "bdi at baseline", "bdi.2m": "bdi at day 60", "rownames": "subject"}
    found = read("rownames,bdi.pre,bdi.2m\n1,29,2\n2,32,16\n", columns=columns)
    assert found[["measure", "visit", "value"]].to_numpy().tolist()[:2] == [["bdi", 0, 29], ["bdi", 60, 2]]


def test_the_table_is_found_among_a_workbooks_sheets(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "trial.xlsx") as book:
        clean[["subject", "date"]].to_excel(book, sheet_name="Visits", index=False)
        clean.to_excel(book, sheet_name="Values", index=False)
    assert len(Study(tmp_path / "trial.xlsx").manifest.values) == 36
    with pd.ExcelWriter(tmp_path / "trial.xlsx", mode="a") as book:
        clean[:6].to_excel(book, sheet_name="Pilot", index=False)
    with pytest.raises(UsageError, match="--sheet"):
        Study(tmp_path / "trial.xlsx")
    assert len(Study(tmp_path / "trial.xlsx", sheet="pilot").manifest.values) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,visit,tewl\n1,Baseline,5\n1,V2,6\n", "row 3: visit 'V2' names no day"),
        ("subject,day,tewl\n1,0,5\n1,7,high\n1,14,6\n", "row 3: tewl 'high' is not a number"),
        ("subject,day,age,picture\n1,0,30,a.jpg\n1,7,30,b.jpg\n", "no column named photo or value"),
        ("subject,day,measure,amount\n1,0,m,5\n1,7,m,6\n", "no column named photo or value"),
        ("subject,tewl\n1,5\n", "no column named day, date or visit"),
        ("subject,day,tewl,tewl\n1,0,5,5\n1,7,6,6\n", "two columns titled 'tewl'"),
    ],
)
def test_a_layout_that_cannot_be_read_is_refused_with_the_cause(refusal, text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("clean", {}),
        ("one_hour_reading", {}),
        ("screening_then_baseline", {}),
        ("screening_then_day_1", {}),
        ("two_names_for_baseline", {}),
        ("summary_rows", {}),
        ("lost_zeros", {"leading_zeros": "ignore"}),
        ("two_centres", {"columns": "site=centre"}),
    ],
)
def test_the_known_cases_give_the_clean_result(data, name, options):
    path, plan = (
        data / "cases" / "manifests" / f"{name}.csv",
        {"control": "vehicle", "primary": "hydration:face:28"},
    )
    if options:
        with pytest.raises(UsageError, match=f"--{next(iter(options))[:6]}"):
            Study(path, **plan)
    effect = Study(path, **plan, **options).run().effects.query("day == 28 and contrast == 'serum - vehicle'")
    assert (effect["n"].item(), effect["estimate"].item()) == (
        12,
        pytest.approx(5.25 if "centres" in name else 5.54, abs=0.01),
    )


@pytest.mark.parametrize(
    "name",
    [
        "Day 28 (\u00b13 days)",
        "Week 4 +/- 3d",
        "D28\u00b12",
        "Week 4 (days 25-31)",
        "Week 3 + 7 days",
        "W4 (2 days post)",
    ],
)
def test_a_second_number_of_days_in_a_name_is_not_the_visits_day(clean, read, name):
    table = clean.drop(columns="date").replace("Week 4", name)
    assert read(table, twice=True)["visit"].tolist() == [0, 14, 28] * 12


def test_measures_may_spell_a_visits_column_differently(read):
    values = read("subject,oil Baseline,TEWL BL,oil Week 4,TEWL W4 (+/- 3 days)\nS1,1,2,3,4\nS2,5,6,7,9\n")
    assert values.groupby(["measure", "visit"])["value"].sum().tolist() == [8, 13, 6, 10]


def test_a_follow_up_is_not_taken_for_the_baseline(clean, refusal, read):
    table = clean[clean["visit"] != "Baseline"]
    assert "--baseline='Week 2'" in refusal(table)
    assert "only a crossover" in refusal(table, baseline="none")
    assert set(read(table, baseline="Week 2")["visit"]) == {0, 14}


def test_values_of_one_measure_need_no_column_for_it(clean, read):
    table = clean.drop(columns="measure")
    assert set(read(table, twice=True, primary="sebum:face:28")["measure"]) == {"sebum"}
    assert set(read(table)["measure"]) == {"value"}

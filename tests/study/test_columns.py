import pandas as pd
import pytest

from cutis.errors import UsageError
from cutis.report.study.findings import gather_findings
from cutis.study.study import Study

NAMES = {0: "Baseline", 14: "Week 2", 28: "4 weeks"}


@pytest.fixture
def table(trial):
    return trial(subjects=8, days=(0, 14, 28), measures=("TEWL (g/m²/h)", "R2"))


def wide(table):
    return table.pivot_table("value", ["subject", "arm", "side", "day", "age"], "measure").reset_index()


LAYOUTS = {
    "a column for each measure": wide,
    "with columns that are no measures": lambda table: wide(table).assign(
        week=lambda rows: rows["day"] // 7, No=lambda rows: rows.index, height=170, notes="none"
    ),
    "visits without days": lambda table: table.assign(visit=table["day"].map(NAMES)).drop(columns="day"),
    "time points": lambda table: table.replace({"day": NAMES}).rename(columns={"day": "Time point"}),
    "weeks": lambda table: wide(table).assign(Week=lambda rows: rows["day"] // 7).drop(columns="day"),
    "other titles": lambda table: table.rename(columns={"measure": "Parameter", "value": "Result"}),
    "a clinic": lambda table: table.assign(
        Site=(table["subject"] < "004").map({True: "Lyon", False: "Kiel"})
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_labs_own_layout_gives_the_same_effects(study, table, layout):
    expected = study(table, control="B", covariates="age").run().effects
    found = study(LAYOUTS[layout](table), control="B", covariates="age").run().effects
    pd.testing.assert_frame_equal(found, expected)


def test_sites_on_the_skin_are_not_averaged(study, table):
    both = pd.concat([table.assign(region="Forearm"), table.assign(region="Cheek", value=-table["value"])])
    found = study(both.rename(columns={"region": "Site"})).run().effects
    pd.testing.assert_frame_equal(found, study(both).run().effects)


def test_arms_on_their_own_sites_are_still_compared(study, trial):
    table = trial("split", subjects=6)
    found = study(
        table.replace({"side": {"L": "wrist", "R": "elbow"}}).rename(columns={"side": "site"})
    ).run()
    pd.testing.assert_frame_equal(found.effects, study(table).run().effects)


def test_a_column_that_tells_repeats_apart_is_named(study, table):
    def cautions(**columns):
        both = pd.concat(
            [table.assign(**{name: each[at] for name, each in columns.items()}) for at in (0, 1)]
        )
        return " ".join(gather_findings(study(both).run()).cautions)

    assert "differ in Phase are averaged" in cautions(Phase=("before washing", "after washing"))
    assert "averaged" not in cautions(Shot=(1, 2), Notes=("late", ""))


def test_a_list_of_visits_on_another_sheet_is_passed_over(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "trial.xlsx") as book:
        table[["subject", "day"]].to_excel(book, sheet_name="Visits", index=False)
        table.to_excel(book, sheet_name="Values", index=False)
    assert len(Study(tmp_path / "trial.xlsx").manifest.values) == len(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,visit,tewl\n1,Baseline,5\n1,V2,6\n", "row 3: visit 'V2' names no day"),
        ("subject,visit,tewl\n1,1,5\n1,2,6\n", "row 2: visit '1' names no day"),
        ("subject,day,tewl\n1,0,5\n1,7,high\n1,14,6\n", "row 3: tewl 'high' is not a number"),
        ("subject,day,age,picture\n1,0,30,a.jpg\n1,7,30,b.jpg\n", "no column named photo or value"),
        ("subject,day,measure,amount\n1,0,m,5\n1,7,m,6\n", "no column named photo or value"),
        ("subject,day,tewl\n1,0,5\n1,7,6\nMean,7,6\n", "row 4: subject 'Mean' is no subject"),
    ],
)
def test_a_layout_that_cannot_be_read_is_refused_with_the_cause(study, text, message):
    with pytest.raises(UsageError, match=message):
        study(text)

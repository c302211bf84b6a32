"""Crossovers, on/off series, centres, and readings within a day."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import study_trials
from scipy import stats

from cutis.report.study.findings import gather_findings
from cutis.report.study.page import render_report
from cutis.study.design import Design
from cutis.study.result import read_study
from cutis.study.stats import on_off
from cutis.study.stats.contrasts import estimate_contrasts


def main_row(result):
    table = result["comparisons"]
    return table[table["contrast"] == result.overview.design.main_contrasts[0]].iloc[-1]


def crossover(orders, days=(0, 28)):
    """A lowers the value by 3, and each later period adds 5."""
    rng, rows = np.random.default_rng(0), []
    for subject, order in enumerate(orders):
        level = rng.normal(50, 8)
        for period, arm in enumerate(order, 1):
            for day in days:
                value = level + rng.normal() + (day > 0) * (5 * period - 3 * (arm == "A"))
                rows.append((subject, period, arm, day, "m", value))
    return pd.DataFrame(rows, columns=["subject", "period", "arm", "day", "measure", "value"])


def series(people=1, days=42, effect=-4.0, trend=0.3, seed=0):
    rng, day = np.random.default_rng(seed), np.arange(days)
    tables = []
    for person in range(people):
        on = (day // 7 + person) % 2 == 1
        value = rng.normal(50, 5) + trend * day + effect * on + study_trials.correlated(rng, (days,), 0.5)
        tables.append(pd.DataFrame({"subject": person, "day": day, "on_treatment": on, "value": value}))
    return pd.concat(tables, ignore_index=True).assign(measure="m")


@pytest.mark.parametrize("days", [(0, 28), (28,)])
def test_a_crossover_is_the_linear_model_with_subject_and_period(study, days):
    table = crossover(["AB"] * 9 + ["BA"] * 4, days)
    wide = table.pivot_table("value", ["subject", "period", "arm"], "day")
    outcomes = (wide[28] - wide.get(0, 0)).rename("outcome").reset_index()
    fit = smf.ols("outcome ~ C(subject) + C(period) + I(1 * (arm == 'A'))", outcomes).fit()
    result = study(table, control="B", primary="m:face:28").run()
    row = main_row(result)
    assert row["contrast"] == "A - B"
    assert (row["estimate"], row["se"], row["df"]) == pytest.approx(
        (fit.params.iloc[-1], fit.bse.iloc[-1], 11)
    )
    assert row["estimate"] == pytest.approx(-3, abs=1)
    assert "allowing for period" in render_report(result)


def test_three_arms_in_a_latin_square_are_free_of_the_periods(study):
    effects = study(crossover(["ABC", "BCA", "CAB"] * 5 + ["ABC"] * 6), control="B").run().effects
    estimates = effects.set_index("contrast")["estimate"]
    assert (estimates["A - B"], estimates["C - B"]) == pytest.approx((-3, 0), abs=1)


def test_a_crossover_in_one_order_gives_no_number(study):
    result = study(crossover(["AB"] * 8), control="B", primary="m:face:28", design="crossover").run()
    assert np.isnan(main_row(result)["estimate"])
    assert "in the same order" in gather_findings(result).primary[0][0]


def test_someone_who_left_after_one_period_is_missing_from_the_other_arm(study):
    table = crossover(["AB", "BA"] * 5).query("subject > 0 or period == 1")
    flow = study(table, control="B").run()["flow"].set_index("arm")
    assert flow[["enrolled", "left", "completed", "analysed"]].T.to_dict("list") == {
        "A": [10, 0, 10, 9],
        "B": [10, 1, 9, 9],
    }


def test_one_persons_series_is_freed_of_its_trend(study, tmp_path):
    table = series()
    assert table.groupby("on_treatment")["value"].mean().diff().iloc[-1] > -2.5
    study(table, primary="m:face").run(tmp_path / "out")
    result = read_study(tmp_path / "out")
    row = main_row(result)
    assert row["contrast"] == "on - off"
    flat = main_row(study(series(effect=0, trend=0)).run())
    assert (row["estimate"], row["se"]) == pytest.approx((flat["estimate"] - 4, flat["se"]))
    assert "only for this person" in render_report(result)


def test_at_a_known_correlation_a_series_is_generalised_least_squares(study, monkeypatch):
    for name, value in (("CORRELATIONS", 0.6), ("PERIOD_RATIOS", 0.25), ("PERIOD_PRIOR", 1.0)):
        monkeypatch.setattr(on_off, name, np.array([value]))
    table = series().drop(index=[3, 4, 20])
    day = table["day"].to_numpy()
    covariance = 0.6 ** np.abs(day[:, None] - day) + 0.25 * (day[:, None] // 7 == day // 7)
    fit = smf.gls("value ~ on_treatment + day", table, sigma=covariance).fit()
    row = main_row(study(table).run())
    assert (row["estimate"], row["se"], row["df"]) == pytest.approx((fit.params.iloc[1], fit.bse.iloc[1], 36))


def test_more_readings_of_the_same_days_add_no_certainty(study):
    once, thrice = (main_row(study(pd.concat([series()] * count)).run()) for count in (1, 3))
    assert thrice["se"] == pytest.approx(once["se"])


def test_several_peoples_effects_are_compared_between_people(study):
    result = study(series(people=6), primary="m:face").run()
    own = result["individuals"].sort_values("subject")["estimate"].to_numpy()
    expected = stats.ttest_ind(own[::2], -own[1::2])  # the test of a crossover between its two sequences
    assert (main_row(result)["t"], main_row(result)["df"]) == pytest.approx((expected.statistic, 4))
    assert "6 of 6" in render_report(result)


@pytest.mark.parametrize("table", [series(days=9).iloc[5:], series().assign(value=3.0), series(2, days=21)])
def test_a_thin_series_still_gets_a_report(study, table):
    assert "nan" not in render_report(study(table, design="on-off", primary="m:face").run()).split()


def test_the_centre_is_a_stratum(study, trial):
    table = trial(subjects=40)
    number = table["subject"].astype(int)
    table["centre"] = np.where(number % 8 < np.where(table["arm"] == "A", 6, 2), "Lyon", "Oslo")
    table["value"] += 10 * (table["centre"] == "Lyon") * (table["day"] > 0)
    result = study(table.drop(columns="age"), control="B", primary="acne_count:face:28").run()
    assert main_row(result)["estimate"] == pytest.approx(-4, abs=1)
    centres = result["analyses"].dropna(subset="centre").set_index("centre")["estimate"]
    assert centres.to_dict() == pytest.approx({"Lyon": -4, "Oslo": -4}, abs=1.5)


def test_hours_after_application_have_their_own_model_and_stay_out_of_trends(study):
    rng = np.random.default_rng(0)
    rises = {"Baseline": 0, "30 min": 20, "2 h": 10, "Week 2": 1, "Week 4": 2}
    rows = [
        (s, name, "m", 40 + s + rise + rng.normal(0, 0.3)) for s in range(12) for name, rise in rises.items()
    ]
    table = pd.DataFrame(rows, columns=["subject", "timepoint", "measure", "value"])
    result = study(table, primary="m:face:2h").run()
    assert result.effects["estimate"].tolist() == pytest.approx([20, 10, 1, 2], abs=0.4)
    assert result["mixed"]["estimate"][result["mixed"]["day"].isna()].item() == pytest.approx(15, abs=0.4)
    assert result["daily"]["estimate"].tolist() == pytest.approx([0, 1, 2], abs=0.4)
    assert "from baseline to 2 h" in render_report(result)


def test_simulated_trials_with_dropout_keep_their_error_rate():
    """The trials of benchmarks/study_trials.py, without the time that it takes to read them as a manifest."""
    table = study_trials.visit_trials("parallel-group", 60, 0, 1500, np.random.default_rng(0))
    baseline = table.groupby(["measure", "subject"])["value"].transform("first")
    changes = table.assign(region="face", baseline=baseline, change=table["value"] - baseline)
    found = estimate_contrasts(changes, Design("parallel-group", ("A", "B"), "B"), pd.DataFrame(), 56, False)
    p = found.query("day == 56 and method == 'MMRM'")["p"]
    assert p.count() == 1500
    assert 0.035 <= (p < 0.05).mean() <= 0.065

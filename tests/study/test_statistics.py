from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import study_published
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestIndPower, TTestPower

from cutis.study.stats import run
from cutis.study.stats.comparisons import holm
from cutis.study.stats.paired import signed_rank_p
from cutis.study.stats.reliability import sample_size


def row_of(table, contrast, day=28):
    return table[(table["contrast"] == contrast) & (table["day"] == day)].iloc[0]


def long(wide, **columns):
    """A table of values from an array of subjects by days."""
    table = pd.DataFrame(wide).rename_axis("subject").reset_index().melt("subject", var_name="day")
    return table.assign(measure="m", **columns)


@pytest.mark.parametrize("table", ["beat_the_blues", "pixel", "sleep"])
def test_published_results_from_r(data, table):
    figures = getattr(study_published, table)(data / "eval" / "tables")
    ours, published = zip(*figures.values(), strict=True)
    assert ours == pytest.approx(published, rel=2e-3)


def test_repeats_are_averaged_into_paired_tests(study, trial):
    table = trial("single", repeats=3, noise=6)
    means = table.pivot_table("value", "subject", "day")
    expected = stats.ttest_rel(means[28], means[0])
    row = study(table).run()["summary"].iloc[-1]
    assert row["n"] == 16
    assert (row["p"], row["ci_low"], row["ci_high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert row["p_wilcoxon"] == pytest.approx(stats.wilcoxon(means[28], means[0], method="exact").pvalue)
    assert row["percent"] == pytest.approx(100 * (means[28].mean() / means[0].mean() - 1))
    assert row["share_improved"] == (means[28] < means[0]).mean()
    for end in ("percent_low", "percent_high"):  # Fieller's ends are the ratios that a t-test just rejects
        assert stats.ttest_rel(means[28], means[0] * (1 + row[end] / 100)).pvalue == pytest.approx(0.05)


def test_wilcoxon_with_ties_and_zeros_follows_r():
    differences = pd.DataFrame({"g": 0, "x": [1.2, 2.4, 0.1 + 1.2, 1.3 + 1e-15, 0, 1.0, 1.8, 0.8, 4.6, 1.4]})
    assert signed_rank_p(differences, ["g"], "x") == pytest.approx([0.009091], abs=1e-6)


def test_split_face_compares_within_subjects(study, trial):
    table = trial("split").drop(index=1)
    wide = table.pivot_table("value", "subject", ["arm", "day"]).dropna()
    expected = stats.ttest_rel(wide["A", 28] - wide["A", 0], wide["B", 28] - wide["B", 0])
    row = row_of(study(table, control="B").run()["comparisons"], "A - B")
    assert (row["n"], row["t"], row["p"]) == pytest.approx((15, expected.statistic, expected.pvalue))


def test_parallel_groups_match_a_linear_model(study, trial):
    table = trial(subjects=30).drop(index=[1, 7])
    number = table["subject"].astype(int)
    table = table.assign(arm=table["arm"].mask(number > 21, "C"), site=(number % 3).map("site {}".format))
    wide = table.pivot_table("value", ["subject", "arm", "age", "site"], "day").dropna()
    wide = wide.set_axis(["before", "after"], axis=1).reset_index()
    fit = smf.ols("after ~ before + C(arm, Treatment('B')) + age + site", wide).fit()
    effects = study(table, control="B", covariates="age,site").run().effects
    for arm in "AC":
        name, row = f"C(arm, Treatment('B'))[T.{arm}]", row_of(effects, f"{arm} - B")
        expected = (fit.params[name], *fit.conf_int().loc[name], fit.pvalues[name])
        assert tuple(row[["estimate", "ci_low", "ci_high", "p"]]) == pytest.approx(expected)


def test_a_covariate_that_is_the_arm_gives_no_number(study, trial):
    table = trial(days=(0, 14, 28))
    result = study(table.assign(site=table["arm"]), covariates="site").run()
    assert row_of(result.effects, "A - B")[["estimate", "p"]].isna().all()
    assert result["mixed"]["estimate"].isna().all()


def test_like_times_of_day_are_compared(study):
    rows = [(s, day, time, 10 + s + 5 * (time == "evening")) for s in range(5) for day, time in
            [(0, "Morning"), (0, "evening"), (7, "evening"), (7, "noon")]]  # fmt: skip
    result = study(
        pd.DataFrame(rows, columns=["subject", "day", "time_of_day", "value"]).assign(measure="m")
    ).run()
    assert result.effects["estimate"].tolist() == [0]
    assert result["exclusions"]["code"].tolist() == ["time_of_day"] * 5


def test_a_visit_takes_the_nearest_day_and_windows_take_all(study):
    table = long(np.add.outer([100, 110, 120], -np.arange(21.0)))
    result = study(table, visits="0,10,20").run()
    assert result.effects["estimate"].tolist() == [-10, -20]
    assert result["windows"].groupby("window")["change"].mean().to_dict() == {10: -5.5, 20: -15.5}


def test_a_new_visit_leaves_earlier_estimates_alone(study, trial):
    table = trial(days=(0, 14, 28))
    before, after = (
        study(rows).run().effects.drop(columns="p_adjusted") for rows in (table[table["day"] < 28], table)
    )
    pd.testing.assert_frame_equal(before, after[after["day"] == 14])


def test_batches_give_the_same_results(study, trial, monkeypatch):
    trial_study = study(trial(measures=("pore_count", "pore_area_mm2", "ita")))
    whole = trial_study.run().effects
    monkeypatch.setattr(run, "BATCH_VALUES", 10)
    pd.testing.assert_frame_equal(trial_study.run().effects, whole)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from("ab")), min_size=1))
def test_holm_within_families(pairs):
    p, family = (pd.Series(column) for column in zip(*pairs, strict=True))
    with patch("gc.collect"):  # statsmodels does so on each call, which takes longer than all else
        expected = p.groupby(family).transform(lambda own: multipletests(own, method="holm")[1])
    assert holm(p, family).tolist() == pytest.approx(expected.tolist())


def test_the_primary_endpoint_is_not_corrected(study, trial):
    table = trial(days=(0, 14, 28), measures=("pore_count", "pore_area_mm2"))
    tests = (
        study(table, control="B", primary="Pore count:face:28")
        .run()["comparisons"]
        .query("contrast == 'A - B'")
    )
    families = {"pores, face, A - B": 3, "youthfulness, face, A - B": 2, "primary": 1}
    assert tests["family"].value_counts().to_dict() == families
    assert (tests["p_adjusted"] == tests["p"])[tests["family"] == "primary"].all()
    assert (tests["p_adjusted"] > tests["p"]).sum() >= 2


def test_cleaning_feeds_the_sensitivity_analysis_alone(study, trial):
    table = trial("single", days=range(7), repeats=3, subjects=5)
    table.loc[19, "value"] += 150
    result = study(table, visits="0,6").run()
    values = result["values"]
    day, expected = table["day"], []
    for index, row in table.iterrows():
        start = np.clip(row["day"] - 1, 0, 4)
        window = table["value"][(table["subject"] == row["subject"]) & day.between(start, start + 2)]
        expected += [index] * bool(abs(row["value"] - window.mean()) > 2 * window.std())
    assert 19 in expected
    assert (values["row"][values["outlier"]] - 2).tolist() == expected
    assert row_of(result.effects, "A", 6)["estimate"] == pytest.approx(6, abs=1)
    assert row_of(result["sensitivity"], "A", 6)["estimate"] == pytest.approx(-4, abs=1)


def test_trends_rank_the_measure_that_moves_and_leave_counts_level(study):
    rng = np.random.default_rng(0)
    counts = long(rng.poisson(3, (300, 5))).assign(measure="level")
    falling = long(rng.normal(50 - np.arange(5), 2, (300, 5))).assign(measure="falling")
    result = study(pd.concat([counts, falling]).query("day in (0, 4)")).run()
    trends = result["trends"].set_index("measure")
    assert trends["rank"].to_dict() == {"falling": 1, "level": 2}
    assert trends["estimate"]["falling"] == pytest.approx(-100 / 48, abs=0.2)
    assert trends["ci_low"]["level"] < 0 < trends["ci_high"]["level"]


@pytest.mark.parametrize("design", ["single", "split"])
def test_the_mixed_model_gives_plain_means_when_nobody_leaves(study, trial, design):
    result = study(trial(design, days=(0, 14, 28))).run()
    contrast = result.overview.design.main_contrasts[0]
    assert row_of(result["mixed"], contrast)["estimate"] == pytest.approx(
        row_of(result.effects, contrast)["estimate"], abs=0.01
    )


def test_adjusting_for_the_baseline_does_not_narrow_one_arms_interval(study):
    rng = np.random.default_rng(0)
    result = study(long(rng.normal(50, 10, (40, 1)) * [1, 0.5, 0.5] + rng.normal(0, 1, (40, 3)))).run()
    assert row_of(result["mixed"], "all", 2)["se"] == pytest.approx(
        row_of(result["comparisons"], "all", 2)["se"], rel=0.05
    )


def test_icc_of_shrout_and_fleiss(study):
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    row = study(long(ratings)).run()["reliability"].iloc[0]
    assert (row["icc"], row["df"]) == pytest.approx((0.715, 15), abs=1e-3)


def test_noise_between_days_is_kept_apart_from_noise_within_a_day(study):
    rng = np.random.default_rng(2)
    days = rng.normal(50, 10, (150, 1)) + rng.normal(0, 4, (150, 2))
    table = pd.concat(long(days + rng.normal(0, 3, days.shape)) for _ in range(3))
    rows = study(table).run()["reliability"].set_index("basis")
    assert rows["sd"].to_dict() == pytest.approx({"between days": 5, "within a day": 3}, rel=0.1)
    assert rows["sdc"]["between days"] == pytest.approx(2.772 * rows["sd"]["between days"], rel=1e-3)
    assert rows["cv_percent"]["between days"] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("size", [0.2, 0.5, 0.8, 1.2])
def test_sample_sizes_match_the_noncentral_t(size):
    for arms, power in ((1, TTestPower()), (2, TTestIndPower())):
        n = sample_size(pd.Series([size]), arms)[0]
        assert power.power(size, n - 1, 0.05) < 0.8 < power.power(size, n, 0.05)


@pytest.mark.parametrize("design", ["split", "parallel"])
def test_equal_changes_differ_by_exactly_nothing(study, trial, design):
    table = trial(design)
    start = table.groupby(["subject", "arm"])["value"].transform("first").round(1)
    row = row_of(
        study(table.assign(value=(start + 0.1 * (table["day"] > 0)).round(1))).run().effects, "A - B"
    )
    assert row["estimate"] == 0
    assert np.isnan(row["p"])

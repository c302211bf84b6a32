"""The mixed model for repeated measures. `benchmarks/study_mmrm.py --pin` wrote R's answers."""

import numpy as np
import pandas as pd
import pytest
import study_mmrm
from scipy import stats

from cutis.report.study.findings import terminal_lines
from cutis.study.stats import mmrm
from cutis.study.stats.mmrm import FitError, fit_mmrm


def long(wide):
    table = pd.DataFrame(wide).rename_axis("subject").reset_index().melt("subject", var_name="day")
    return table.dropna().assign(measure="m")


def visit_means(response):
    visits = response.shape[1]
    return fit_mmrm(response, np.broadcast_to(np.eye(visits), (len(response), visits, visits)))


def with_dropout(subjects=60, visits=3, seed=0):
    """The SD doubles, and those with a poor first follow-up leave."""
    wide = 50 + (
        np.random.default_rng(seed).normal(size=(subjects, visits)) * np.linspace(2, 6, visits)
    ).cumsum(1)
    wide[wide[:, 1] > 52, 2:] = np.nan
    return wide


@pytest.mark.parametrize("case", study_mmrm.CASES)
def test_estimates_errors_and_degrees_of_freedom_match_r(case, request, tmp_path):
    data = request.getfixturevalue("data") if case == "beat_the_blues" else None
    expected = pd.read_csv(study_mmrm.PINNED).query("case == @case")
    result = study_mmrm.run_case(case, data, tmp_path)
    assert len(expected) >= 3
    for name in ("mixed", "comparisons"):
        ours = expected[["day", "contrast"]].merge(result[name], "left")
        np.testing.assert_allclose(ours[study_mmrm.FIGURES], expected[study_mmrm.FIGURES], rtol=1e-3)


def test_the_primary_result_is_the_models_and_not_the_completers(study):
    result = study(study_mmrm.chicks().assign(measure="m"), control="B", primary="m:face:21").run()
    assert result.effects["estimate"].iloc[-1] == pytest.approx(112.772, abs=1e-3)
    assert "+113 " in terminal_lines(result)[0]
    assert result["analyses"].set_index("analysis")["estimate"]["per_protocol"] == pytest.approx(
        99.27, abs=0.01
    )


def test_leaving_after_a_poor_visit_does_not_look_like_a_change(study):
    result = study(long(with_dropout(2000))).run()
    assert result["summary"]["estimate"].iloc[-1] < -1.5
    assert result.effects["ci_low"].iloc[-1] < 0 < result.effects["ci_high"].iloc[-1] < 0.7


def test_with_complete_data_it_is_the_paired_t_test(study):
    wide = np.random.default_rng(1).normal(50, 5, (12, 4)).cumsum(axis=1)
    row, expected = study(long(wide)).run()["comparisons"].iloc[-1], stats.ttest_rel(wide[:, 3], wide[:, 0])
    assert row["method"] == "MMRM"
    assert (row["t"], row["df"]) == pytest.approx((expected.statistic, 11))


def test_one_arms_error_is_that_of_the_regression_that_extrapolates_for_those_who_left(study):
    """With one incomplete visit, the mean's variance has a closed form."""
    wide = with_dropout(3000)
    wide[:, 0] = 50
    stayed = wide[~np.isnan(wide[:, 2])]
    line = stats.linregress(stayed[:, 1], stayed[:, 2])
    gap = wide[:, 1].mean() - stayed[:, 1].mean()
    variance = line.stderr**2 * (stayed[:, 1].var() + gap**2) + line.slope**2 * wide[:, 1].var() / len(wide)
    row = study(long(wide)).run()["comparisons"].iloc[-1]
    assert row["estimate"] == pytest.approx(line.intercept + line.slope * wide[:, 1].mean() - 50)
    assert row["se"] == pytest.approx(np.sqrt(variance), rel=2e-3)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_the_unit_and_the_origin_do_not_matter(factor, offset):
    change, wide = np.array([[-1.0, 0, 1]]), with_dropout()
    (estimate, se, df), moved = (
        visit_means(each).contrasts(change) for each in (wide, factor * wide + offset)
    )
    np.testing.assert_allclose(moved, (factor * estimate, factor * se, df), rtol=1e-5)


def test_visits_that_nobody_attended_together_still_fit():
    wide = np.random.default_rng(2).normal(size=(40, 3)).cumsum(axis=1)
    wide[::2, 1] = wide[1::2, 2] = np.nan
    assert np.isfinite(visit_means(wide).contrasts(np.eye(3))).all()


def test_a_singular_covariance_is_refused():
    wide = np.random.default_rng(3).normal(size=(20, 3))
    wide[:, 2] = wide[:, 0] + wide[:, 1]
    with pytest.raises(FitError):
        visit_means(wide)


def test_a_fit_that_fails_leaves_the_visits_own_test_and_a_warning(study, monkeypatch):
    monkeypatch.setattr(mmrm, "MOST_STEPS", 1)
    result = study(long(with_dropout()), primary="m:face:2").run()
    assert result["mixed"]["failure"].tolist() == ["the model did not converge"]
    assert result["mixed"][["estimate", "se", "p"]].isna().all(axis=None)
    assert result["comparisons"]["method"].tolist() == ["paired t"] * 2
    assert result.effects["estimate"].iloc[-1] == pytest.approx(result["summary"]["estimate"].iloc[-1])
    assert "could not be used: the model did not converge" in terminal_lines(result)[-1]


def test_few_subjects_get_fewer_visits_and_too_few_get_no_model(study):
    wide = np.random.default_rng(4).normal(50, 5, (8, 11))
    tests = study(long(wide), primary="m:face:7").run()["comparisons"].set_index("day")
    assert (tests["method"] == "MMRM").sum() == 4
    assert tests["method"][7] == "MMRM"
    assert tests["p"].notna().all()
    assert "too few subjects" in study(long(wide[:5])).run()["mixed"]["failure"].item()


def test_a_visit_that_few_came_to_does_not_spoil_the_others(study):
    wide = np.random.default_rng(5).normal(50, 5, (20, 5))
    wide[3:, 4] = np.nan
    assert study(long(wide)).run()["comparisons"]["method"].tolist() == ["MMRM"] * 3 + ["paired t"]


def test_a_visit_at_which_everyone_reads_zero_is_left_out_of_the_model(study):
    wide = with_dropout(visits=4)
    wide[:, 1] = 0
    assert study(long(wide)).run()["comparisons"]["method"].tolist() == ["paired t", "MMRM", "MMRM"]

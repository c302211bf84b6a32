from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated_people import INFORMATIVE, simulate_people

from cutis.cohort import validation
from cutis.cohort.fit import fit_cohort, score_people
from cutis.cohort.people import People
from cutis.cohort.terms import CohortMethod, fit_terms
from cutis.cohort.validation import regress
from cutis.cohort.weights import age_groups, compare_groups, critical_r, select_forward, weigh
from cutis.errors import UsageError
from cutis.report.cohort import cohort_page
from cutis.youthfulness.index import PUBLISHED_WEIGHTS


def with_values(people, **columns):
    values = people.inputs.assign(**columns)
    return replace(people, inputs=values, face=values)


def test_the_fit_finds_the_informative_parameters_with_their_signs(fit):
    weights = {term.measure: term.weight for term in fit.cohort.terms}
    assert set(weights) == INFORMATIVE
    assert [name for name, weight in weights.items() if weight > 0] == ["translucency"]
    assert min(weights, key=weights.get) == "wrinkle_score"
    assert sum(map(abs, weights.values())) == pytest.approx(1)


def test_each_new_person_gets_an_age_and_the_intervals_cover_them(fit):
    scored = score_people(fit.cohort, simulate_people(2000, seed=99))
    assert scored["skin_age"].between(20, 60).all()
    assert 0.87 <= scored["age"].between(scored["skin_age_low"], scored["skin_age_high"]).mean() <= 0.93
    assert (scored["skin_age"] - scored["age"]).abs().mean() == pytest.approx(
        fit.errors["mean"]["index"], rel=0.06
    )


def test_group_means_flatter_the_fit(fit):
    on_groups = np.abs(fit.groups["by_index"] - fit.groups.index).mean()
    errors = fit.errors["mean"]
    assert 3 * on_groups < errors["index"] < errors["group_line"] < errors["guess"]


def test_a_variant_has_its_own_age_line(fit):
    others = simulate_people(2000, seed=98)
    assert score_people(fit.cohort, with_values(others, wrinkle_score=np.nan))["variant"].isna().all()
    scored = score_people(fit.cohort, with_values(others, pore_count=np.nan))
    assert set(scored["variant"]) == {"Wr+T+b+U"}
    assert 0.87 <= scored["age"].between(scored["skin_age_low"], scored["skin_age_high"]).mean() <= 0.93


@pytest.mark.parametrize("seed", range(4))
def test_measures_unrelated_to_age_give_no_skin_age(seed):
    people = simulate_people(90, seed)
    people = replace(people, ages=people.ages.sample(frac=1, random_state=seed).set_axis(people.ages.index))
    cohort = fit_cohort(people, "noise").cohort
    assert score_people(cohort, people)["skin_age"].isna().all()


def test_a_lone_parameter_whose_group_means_line_up_by_chance_is_no_index():
    people = simulate_people(90)
    noise = people.inputs["redness"] / people.inputs["redness"].groupby(people.ages).transform("mean")
    inputs = pd.DataFrame({"redness": noise * (10 + people.ages / 1000), "yellowness": noise})
    found = fit_cohort(People(people.ages, inputs, inputs), "chance")
    assert found.factors["linear"]["redness"]
    assert (found.cohort.weights, list(found.cohort.variants)) == ("published", ["b"])
    assert "published ones are used" in cohort_page(found)


def test_a_held_out_age_cannot_reach_its_own_prediction():
    people = simulate_people(90)
    groups = people.ages.copy()
    folds = validation.fit_folds(people, groups, CohortMethod())
    assert (sum(~fold.fitted for fold in folds) == 1).all()
    seen = people.only(people.ages.index[folds[0].fitted])
    assert folds[0].measures == [term.measure for term in fit_terms(seen, seen.ages, CohortMethod()).terms]
    assert len({tuple(fold.measures) for fold in folds}) > 1
    unseen, ages = ~folds[0].fitted, people.ages.to_numpy()
    first, second = (validation.ages_by_index(folds, each)[unseen] for each in (ages, ages + 30 * unseen))
    assert first == pytest.approx(second)


def test_the_order_of_the_rows_changes_nothing():
    people = simulate_people(90)
    one, other = (fit_cohort(each, "a") for each in (people, people.only(people.ages.index[::-1])))
    pd.testing.assert_frame_equal(one.errors, other.errors)


def test_weights_on_worked_group_means():
    means = pd.DataFrame(
        {"up": [10, 20, 30, 40, 50], "down": [110, 105, 100, 95, 90], "flat": [5, 7, 4, 7, 5]},
        [20, 30, 40, 50, 60],
    )
    table = weigh(means)
    assert table["linear"].tolist() == [True, True, False]
    assert table["sign"].tolist()[:2] == [-1, 1]
    assert table["max_impact_percent"].tolist()[:2] == pytest.approx([400 / 3, 20])
    assert table["weight"].tolist() == pytest.approx([20 / 23, 3 / 23, 0])
    curved = weigh(pd.DataFrame({"x": [1, 2, 4, 8, 16]}, [20, 30, 40, 50, 60])).loc["x"]
    assert curved["sig_co"] == pytest.approx((36**2 / 1488) ** 2)


def test_critical_values_are_those_of_the_printed_tables():
    assert [round(critical_r(count), 3) for count in (5, 9, 12)] == [0.878, 0.666, 0.576]


def test_the_papers_selection_keeps_the_steps_up_to_the_least_rss():
    ages = pd.Series([20.0, 30, 40, 50, 60])
    bend = np.array([1, -1, 0, -1, 1.0])
    parts = pd.DataFrame({"a": -ages + 2 * bend, "b": -0.1 * ages - 2 * bend, "c": -0.1 * ages + 5 * bend})
    steps = select_forward(parts, ages, ages, "groups")
    assert [(step.measure, step.kept) for step in steps] == [("a", True), ("b", True), ("c", False)]
    assert steps[1].rss == pytest.approx(0, abs=1e-9)


def test_neighbours_are_compared_as_scipy_compares_all_pairs():
    groups = pd.Series(np.repeat([20.0, 30, 40, 50], [8, 15, 6, 11]))
    index = 80 - groups / 8 + np.random.default_rng(0).normal(size=len(groups))
    anova, pairs = compare_groups(index, groups)
    expected = stats.tukey_hsd(*(members for _, members in index.groupby(groups)))
    assert pairs["p"].tolist() == pytest.approx(np.diag(expected.pvalue, -1), abs=1e-8)
    assert pairs["ci_low"].tolist() == pytest.approx(np.diag(expected.confidence_interval().low, -1))
    assert (anova["df_groups"], anova["df_people"]) == (3, 36)


def test_ages_are_grouped_as_in_the_paper_and_a_thin_group_is_merged():
    ages = pd.Series([50.0] * 6 + [54, 55] * 3 + [59, 60, 61] * 2)
    assert sorted(set(age_groups(ages, 5))) == [50, 54.5, 60]
    assert age_groups(pd.concat([ages, pd.Series([81.0], [99])]), 5)[99] == 63
    with pytest.raises(UsageError, match="group-years"):
        age_groups(pd.Series([20.0, 21, 22, 23] * 10), 5)


def test_the_regression_recovers_coefficients_and_drops_noise():
    inputs = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 4)), columns=[*"abc", "error"])
    inputs[:] = 20 * np.linalg.qr(inputs - inputs.mean())[0]  # No column follows another, even by chance.
    ages = 40 + 3 * inputs["a"] - 2 * inputs["b"] + 0.1 * inputs.pop("error")
    found = regress(inputs, ages).coefficients["estimate"].to_dict()
    assert found == pytest.approx({"a": 3, "b": -2, "intercept": 40}, abs=0.03)


def test_uv_spots_replace_visible_ones():
    people = simulate_people(200)
    found = fit_cohort(with_values(people, uv_spot_area_percent=people.inputs["wrinkle_score"] ** 0.5), "uv")
    assert found.factors["linear"]["uv_spot_area_percent"]
    assert "UV" in found.absent["spot_count"]
    assert len(found.factors) == 10


def test_zeros_negative_angles_and_constants_are_all_usable():
    people = simulate_people(200)
    wrinkles = people.inputs["wrinkle_score"]
    awkward = {"wrinkle_score": wrinkles.where(wrinkles > 80, 0), "ita": 20 - people.ages, "redness": 5.0}
    found = fit_cohort(with_values(people, **awkward), "awkward")
    assert np.isfinite(found.members["youthfulness"]).all()
    assert found.factors["sign"]["ita"] == 1
    assert found.absent["redness"] == "it is the same for everyone"


def test_a_rare_parameter_goes_and_a_person_with_a_gap_goes():
    people = simulate_people(100)
    gaps = {"pore_count": people.inputs["pore_count"][:30], "redness": people.inputs["redness"][1:]}
    found = fit_cohort(with_values(people, **gaps), "gaps")
    assert found.absent["pore_count"] == "only 30 of 100 people have it"
    assert found.people.left_out == (("p0", "no redness"),)


def test_published_weights_do_not_reward_lighter_skin_and_a_fitted_cohort_owns_up():
    def toned(seed):
        people = simulate_people(600, seed)
        light = np.random.default_rng(seed + 50).uniform(30, 75, len(people))
        wrinkles = people.inputs["wrinkle_score"] * np.exp(-0.04 * light)
        return with_values(people, lightness=light, ita=3 * light - 150, wrinkle_score=wrinkles)

    cohort = fit_cohort(toned(0), "toned", CohortMethod(weights="published")).cohort
    assert {term.measure: term.weight for term in cohort.terms} == PUBLISHED_WEIGHTS
    others = toned(1)
    index = score_people(cohort, others)["youthfulness"]
    assert abs(np.corrcoef(index, others.lightness)[0, 1]) < 0.1
    assert "favours lighter skin" in " ".join(fit_cohort(toned(0), "toned").cohort.limits)


def test_too_few_people_are_refused():
    with pytest.raises(UsageError, match="needs 20 people with ages and measures, not 19"):
        fit_cohort(simulate_people(19), "few")


def test_people_measured_otherwise_are_not_scored(fit):
    others = simulate_people(5)
    with pytest.raises(UsageError, match="not measured as the cohort was"):
        score_people(fit.cohort, People(others.ages, others.inputs, others.face, "regions"))

import json
from functools import partial

import numpy as np
import pytest
import study_trials
from statsmodels.stats.power import TTestIndPower, TTestPower
from typer.testing import CliRunner

from cutis import UsageError, plan_study
from cutis.cli import app


def plan(*words):
    return CliRunner().invoke(app, ["plan", *map(str, words)], catch_exceptions=False).stdout


@pytest.mark.parametrize("size", [0.2, 0.5, 1.2])
@pytest.mark.parametrize("design", ["single-arm", "split-face"])
def test_paired_designs_follow_the_noncentral_t(design, size):
    found = plan_study(design, effect=-size, sd=1, power=0.9)
    assert found.power == pytest.approx(TTestPower().power(size, found.subjects, 0.05))
    assert TTestPower().power(size, found.subjects - 1, 0.05) < 0.9 <= found.power


@pytest.mark.parametrize("size", [0.2, 0.5, 1.2])
def test_parallel_groups_need_at_most_one_more_than_the_t_test(size):
    plain = np.ceil(TTestIndPower().solve_power(size, alpha=0.05, power=0.8))
    assert plan_study("parallel", effect=size, sd=1).per_arm - plain in (0, 1)


def test_dropout_costs_less_when_earlier_visits_predict_the_last():
    sizes = [
        plan_study("parallel", effect=1, sd=4, **options).subjects
        for options in ({}, {"dropout": 0.2, "follow_ups": 3, "correlation": 0.9}, {"dropout": 0.2})
    ]
    assert sizes == sorted(set(sizes))
    assert sizes[2] == pytest.approx(sizes[0] / 0.8, abs=2)


def test_a_pilot_gives_the_sd_of_its_own_analysis(study, trial, tmp_path):
    for design in ("single", "parallel", "split"):
        result = study(trial(design, days=(0, 14, 28)), primary="acne_count:face:28").run(tmp_path / design)
        found = json.loads(plan("--pilot", tmp_path / design, "--effect", "2%", "--json"))
        assert found["sd"] == pytest.approx(result["comparisons"].query("family == 'primary'")["sd"].item())
        assert found["effect"] == pytest.approx(0.02 * result["changes"]["baseline"].mean())
        assert (found["design"], found["follow_ups"]) == (result.overview.design.kind, 2)
        assert found["cautious_subjects"] > found["subjects"]


def test_a_pilot_of_one_arm_plans_two_independent_sides(study, trial):
    pilot = study(trial("single")).run()
    one, two = (plan_study(design, effect=1, pilot=pilot).sd for design in ("single-arm", "split-face"))
    assert two == pytest.approx(one * np.sqrt(2))


def test_a_series_of_several_people_plans_another(study):
    table = study_trials.on_off_trials(6, 28, -3, 1, np.random.default_rng(0)).assign(measure="m")
    pilot = study(table, control="B", design="on-off").run()
    assert plan_study(effect=2, pilot=pilot).sd == pytest.approx(pilot["individuals"]["estimate"].std())


def test_the_planned_power_is_the_simulated_power():
    size = plan_study("crossover", effect=study_trials.EFFECT, sd=6, dropout=0.25)
    simulate = partial(study_trials.planned_trials, "crossover", size.subjects, 1, 0.25)
    found = study_trials.run_trials("crossover", simulate, 500)
    assert (found["p"] < 0.05).mean() == pytest.approx(size.power, abs=0.05)


@pytest.mark.parametrize("shares", [("0.9", "0.2"), ("90%", "20%"), ("90", "20")])
def test_shares_are_read_however_they_are_typed(shares):
    printed = plan("--design=parallel", "--effect=3", "--sd=6", "--power", shares[0], "--dropout", shares[1])
    assert printed.startswith("Enrol 214 subjects: 107 in each arm.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sd": None}, "either a standard deviation"),
        ({"sd": float("nan")}, "standard deviation must be"),
        ({"effect": 0}, "size of the effect"),
        ({"effect": "much"}, "is a number"),
        ({"effect": "10%"}, "needs a mean"),
        ({"effect": 1e-6}, "over 1,000,000"),
        ({"power": 1}, "power must be"),
        ({"dropout": 1}, "dropout must be"),
        ({"dropout": 1 - 1e-12}, "over 1,000,000"),
        ({"design": "latin"}, "design cannot be"),
        ({"design": None}, "give the design"),
    ],
)
def test_what_cannot_be_planned_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        plan_study(**{"design": "parallel", "effect": 1, "sd": 2} | options)

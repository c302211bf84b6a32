import json

import numpy as np
import pandas as pd
import pytest
from simulation_forecast import EFFECTS, draw_people, run_study, trial_table
from sklearn.ensemble import RandomForestRegressor

from cutis.errors import UsageError
from cutis.simulation.fit import fit_forecast
from cutis.simulation.forecast import SMALLEST_LEAF, TREES, fit_forest, predict_forest, read_forecast
from cutis.study.result import read_study

UNEVEN = EFFECTS["larger pores gain more"]


def table(subjects=6, **keywords):
    return trial_table(np.random.default_rng(0), subjects, UNEVEN, **keywords)


@pytest.fixture(scope="module")
def forecast(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    run_study(table(60), folder, folder / "study")
    return fit_forecast(read_study(folder / "study"))


def test_the_stored_forest_is_scikit_learns():
    rng = np.random.default_rng(0)
    rows, targets, weights, new = rng.random((80, 2)), rng.random(80), rng.random(80), rng.random((30, 2))
    theirs = RandomForestRegressor(TREES, min_samples_leaf=SMALLEST_LEAF, random_state=0).fit(
        rows, targets, weights
    )
    assert predict_forest(fit_forest(rows, targets, weights), new) == pytest.approx(theirs.predict(new))


def test_the_forest_learns_who_gains_and_its_interval_covers_new_people(forecast):
    [window] = forecast.windows
    [model] = window.models
    assert window.title == "Days 21 to 30"
    assert model.scores["forest"].r2 > model.scores["mean"].r2
    assert [model.predict("serum", area).ratio for area in (75, 130)] == pytest.approx([0.9, 0.7], abs=0.06)
    assert model.predict("vehicle", 100).ratio == pytest.approx(1, abs=0.06)
    before, after = draw_people(np.random.default_rng(1), 300, UNEVEN)
    predictions = [model.predict("serum", each) for each in before]
    assert (
        0.8 < np.mean([p.low <= r <= p.high for p, r in zip(predictions, after / before, strict=True)]) < 0.97
    )


def test_an_arm_without_an_effect_is_named(forecast):
    arms = forecast.windows[0].models[0].arms
    assert (arms["serum"].beyond_chance, arms["vehicle"].beyond_chance) == (True, False)


def test_a_face_outside_the_range_or_without_the_measure(forecast):
    model = forecast.windows[0].models[0]
    assert [model.predict("serum", area).outside_range for area in (10, 100, 900)] == [True, False, True]
    assert (model.predict("serum", None).method, model.predict("serum", 100).method) == ("mean", "forest")


def test_both_sides_of_a_subject_leave_the_fit_together(tmp_path):
    """Each person's sides are twins with a random response, which a forest could learn only by a leak."""
    rng = np.random.default_rng(0)
    start = pd.DataFrame({"subject": range(40), "day": 0, "value": rng.uniform(50, 150, 40)})
    person = pd.concat([start, start.assign(day=28, value=start["value"] * rng.uniform(0.5, 1.5, 40))])
    sides = pd.concat([person.assign(arm=arm) for arm in ("vehicle", *"abcde")])
    [model] = fit_forecast(run_study(sides.assign(measure="pore_area_mm2"), tmp_path)).windows[0].models
    assert model.scores["forest"].r2 < 0
    assert model.predict("a", 100).method == "mean"


def test_unchanged_counts_do_not_seem_to_rise(tmp_path):
    counts = table(150, measure="acne_count").assign(value=np.random.default_rng(0).poisson(4, 600))
    [model] = fit_forecast(run_study(counts, tmp_path)).windows[0].models
    assert np.mean([arm.ratio for arm in model.arms.values()]) == pytest.approx(1, abs=0.08)


def test_a_trace_at_baseline_does_not_set_the_interval(tmp_path):
    counts = trial_table(np.random.default_rng(0), 12, EFFECTS["20% for all"], measure="acne_count")
    own = counts["subject"] == "s0"
    counts.loc[own, "value"] = np.where(counts["day"][own] == 0, 0.01, 1.0)
    found = fit_forecast(run_study(counts, tmp_path)).windows[0].models[0].predict("serum", 100)
    assert 0.5 < found.low < 0.8 < found.high < 1.1


def test_a_late_visit_and_another_instruments_name(tmp_path):
    study = run_study(table(day=84, measure="Pore_Area_total"), tmp_path)
    [window] = fit_forecast(study, leave_out=["s0"]).windows
    [model] = window.models
    assert (window.title, model.feature, model.catalogued) == ("Day 84", "pores", None)
    assert model.arms["serum"].subjects == 5


@pytest.mark.parametrize("keywords", [{"subjects": 2}, {"measure": "hydration"}])
def test_there_is_no_effect_without_data(tmp_path, keywords):
    with pytest.raises(UsageError, match="supports no forecast"):
        fit_forecast(run_study(table(**keywords), tmp_path))


def test_choosing_an_arm(forecast):
    assert (forecast.choose_arm(None), forecast.choose_arm("VEHICLE")) == ("serum", "vehicle")
    with pytest.raises(UsageError, match="no arm"):
        forecast.choose_arm("cream")
    with pytest.raises(UsageError, match="--arm"):
        forecast.model_copy(update={"control": None}).choose_arm(None)


def test_the_file_is_json_and_is_checked(forecast, tmp_path):
    forecast.save(path := tmp_path / "forecast.json")
    assert read_forecast(path) == forecast
    stored = json.loads(path.read_text("utf-8"))
    stored["windows"][0]["models"][0]["forest"][0]["left"][0] = 0
    for content, message in ((stored, "damaged"), ([], "damaged"), ({"format": 3}, "newer")):
        path.write_text(json.dumps(content))
        with pytest.raises(UsageError, match=message):
            read_forecast(path)

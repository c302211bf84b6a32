import numpy as np
import pandas as pd
import pytest

from cutis.analysis.options import Options
from cutis.report.study.page import render_report
from cutis.study.result import read_study
from cutis.study.youthfulness import with_parameters


def ratios(by_arm, subjects=12, unit=1.0, noise=0.0, region="face"):
    """Each arm's measures are multiplied by its ratios on day 28. The arms share the two sides of a face."""
    rng, rows = np.random.default_rng(0), []
    for subject in range(subjects):
        for (arm, measures), side in zip(by_arm.items(), "LR", strict=False):
            for measure, ratio in measures.items():
                level = unit * rng.uniform(20, 80)
                for day, value in ((0, level), (28, level * ratio * np.exp(rng.normal(0, noise)))):
                    rows.append((f"s{subject}", arm, side, day, measure, region, f"{value:.8f}"))
    return pd.DataFrame(rows, columns=["subject", "arm", "side", "day", "measure", "region", "value"])


@pytest.mark.parametrize(("unit", "region"), [(1, "face"), (0.001, "face"), (1, "crows_feet")])
def test_ten_per_cent_less_wrinkle_score_is_a_year_and_a_half(study, unit, region):
    result = study(ratios({"A": {"Wrinkle score": 0.9}}, unit=unit, region=region)).run()
    (row,) = result["youthfulness"].itertuples()
    assert (row.variant, row.n) == ("Wr", 12)
    assert (row.estimate, row.years) == pytest.approx((0.6606, -1.493), abs=0.001)


def test_the_effect_against_a_control_has_the_paired_interval(study, tmp_path):
    treated = {"wrinkle_score": 0.8, "pore_count": 0.9, "translucency": 1.05}
    table = ratios({"A": treated, "B": dict.fromkeys(treated, 1)}, noise=0.05)
    study(table, control="B", primary="youthfulness:face:28").run(tmp_path / "out")
    result = read_study(tmp_path / "out")

    logs = np.log(table.astype({"value": float}).pivot_table("value", ["day", "arm", "subject"], "measure"))
    years = -22.6 * (logs.loc[28] - logs.loc[0])[list(treated)] @ [-0.627, -0.174, 0.081]
    paired = years["A"] - years["B"]
    margin = 2.201 * paired.sem()  # t for 11 degrees of freedom
    row = result["youthfulness"].set_index("contrast").loc["A - B"]
    expected = [paired.mean(), paired.mean() - margin, paired.mean() + margin]
    assert row[["years", "years_low", "years_high"]].tolist() == pytest.approx(expected, abs=0.001)
    assert row["estimate"] in result.effects["estimate"].tolist()
    assert "Variant Wr+P+T of" in render_report(result)


def test_variants_are_never_mixed(study):
    table = ratios({"A": {"wrinkle_score": 0.9, "pore_count": 0.5}})
    later_pores = table.index[(table["measure"] == "pore_count") & (table["day"] == 28)]
    result = study(table.drop(later_pores[:1])).run()
    assert result["youthfulness"][["variant", "n"]].values.tolist() == [["Wr+P", 11]]
    assert "other_variant" in set(result["exclusions"]["code"])
    assert study(table.drop(later_pores[:6])).run()["youthfulness"][["variant", "n"]].values.tolist() == [
        ["Wr", 12]
    ]


def test_a_fall_to_zero_stops_at_the_floor(study):
    (row,) = study(ratios({"A": {"wrinkle_score": 0}})).run()["youthfulness"].itertuples()
    assert row.estimate == pytest.approx(6.27 * np.log(10), abs=1)


def test_resting_lines_stand_in_for_the_wrinkle_score(study):
    result = study(ratios({"A": {"wrinkle_score": 2, "resting_wrinkle_score": 0.9}})).run()
    assert result["youthfulness"]["years"].tolist() == pytest.approx([-1.493], abs=0.001)


@pytest.mark.parametrize("measures", [{"acne_count": 0.5}, {"youthfulness": 1.1, "wrinkle_score": 0.9}])
def test_no_years_are_claimed_without_parameters_or_for_anothers_index(study, measures):
    result = study(ratios({"A": measures})).run()
    assert result["youthfulness"].empty
    assert set(result.effects["measure"]) == set(measures)


def test_asking_for_the_index_alone_measures_its_parameters():
    wanted = with_parameters(Options(measures="youthfulness")).wanted
    assert {"resting_wrinkle_score", "pore_count", "yellowness"} <= set(wanted) and "acne_count" not in wanted

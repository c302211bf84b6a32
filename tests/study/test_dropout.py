import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cutis.cli import app
from cutis.report.study.findings import gather_findings, terminal_lines
from cutis.report.study.page import render_report

OPTIONS = {"control": "B", "primary": "acne_count:face:28"}


def without_effect():
    """Thirty subjects an arm, of whom the eleven who did worst with A have no second row."""
    rng = np.random.default_rng(5)
    start, change = rng.normal(40, 5, 60), np.tile(rng.normal(0, 5, 30), 2)
    people = pd.DataFrame({"subject": range(60), "arm": np.repeat(["A", "B"], 30), "measure": "acne_count"})
    later = people.assign(day=28, value=start + change).drop(index=np.argsort(change[:30])[-11:])
    return pd.concat([people.assign(day=0, value=start), later])


def test_removing_the_worst_of_one_arm_is_said_in_the_headline_and_on_the_terminal(tmp_path):
    without_effect().to_csv(tmp_path / "t.csv", index=False)
    call = ["study", str(tmp_path / "t.csv"), "-o", str(tmp_path / "out"), "--control=B"]
    printed = CliRunner().invoke(app, [*call, "--primary=acne_count:face:28"], catch_exceptions=False).stdout
    first_page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8").split("</section>")[0]
    for text in (printed, first_page):
        assert "estimated effect of A" in text
        assert "11 of 30 with A, 0 of 30 with B" in text
        assert "does not hold in the conservative analysis" in text
    assert "Left before day 28" in first_page
    assert "at day 28, allowing for baseline. Many subjects are missing.</p>" in first_page


def test_the_conservative_estimate_and_the_tipping_point_match_filling_in_the_missing(study):
    result = study(without_effect(), **OPTIONS).run()
    checks = result["analyses"].set_index("analysis")
    main, conservative = checks.loc["main"], checks.loc["conservative"]
    assert conservative["estimate"] == pytest.approx((19 * main["estimate"] + 11 * 0) / 30)
    assert conservative["se"] == main["se"]
    assert main["ci_high"] + conservative["tipping_point"] * 11 / 30 == pytest.approx(0, abs=1e-9)


def test_subjects_deleted_altogether_leave_a_warning(study):
    table = without_effect()
    result = study(table[table.duplicated("subject", keep=False)], **OPTIONS).run()
    assert "differ in size, from 19 to 30" in terminal_lines(result)[1]


def test_arms_in_a_planned_ratio_get_only_a_caution(study, trial):
    table = trial(subjects=40)
    findings = gather_findings(study(table.query("arm == 'A' or subject < '020'"), **OPTIONS).run())
    assert not findings.warnings
    assert "differ in size, from 10 to 20" in " ".join(findings.cautions)


@pytest.mark.parametrize(("design", "skipped"), [("parallel", [4, 0]), ("split", [4, 4])])
def test_skipped_subjects_stay_in_the_flow(study, trial, design, skipped):
    table = trial(design).assign(centre=lambda rows: np.where(rows["subject"] < "008", "Lyon", "Paris"))
    last_row = str(len(table) + 1)  # its subject has other rows, so is not skipped
    result = study(table, skip={"subject": ["000", "002", "004", "010"], "row": [last_row]}, **OPTIONS).run()
    assert result["flow"]["skipped"].tolist() == skipped
    assert result["subjects"]["subject"].nunique() == 16
    assert result["analyses"]["centre"].dropna().tolist() == ["Lyon", "Paris"]
    assert "Many subjects are missing or left out" in terminal_lines(result)[1]
    assert "Excluded by the protocol" in render_report(result)


def test_a_skipped_arm_is_not_dropout(study, trial):
    table = trial(subjects=24)
    table.loc[table["subject"] >= "016", "arm"] = "C"
    assert study(table, skip={"arm": ["C"]}, **OPTIONS).run()["flow"]["enrolled"].tolist() == [8, 8]


def test_a_lost_decimal_point_is_named(study, trial):
    table = trial()
    table.loc[5, "value"] = 312
    assert "includes 312 in row 7" in terminal_lines(study(table, **OPTIONS).run())[1]


def test_the_result_names_all_that_it_allows_for(study, trial):
    table = trial(days=(0, 14, 28)).assign(centre=lambda rows: rows["subject"] < "008")
    [(sentence, support)] = gather_findings(study(table, covariates="age", **OPTIONS).run()).primary
    assert "allowing for baseline, age and centre;" in sentence
    assert not support  # the per-protocol set is everyone


def test_each_subject_is_counted_once_in_the_flow(study, trial):
    table = trial(subjects=24, days=(0, 14, 28, 56)).assign(deviation="")
    for subject, days in {"000": [0], "002": [14, 28, 56], "004": [28, 56], "006": [28]}.items():
        table = table[(table["subject"] != subject) | ~table["day"].isin(days)]
    table.loc[(table["subject"] == "008") & (table["day"] == 14), "deviation"] = "used another cream"
    table.loc[(table["subject"] == "010") & (table["day"] == 56), "deviation"] = "after the main visit"
    result = study(table, baseline=0, **OPTIONS).run()
    assert result["flow"].set_index("arm").loc["A"].to_dict() == {
        "enrolled": 12,
        "skipped": 0,
        "no_baseline": 1,
        "left": 2,
        "missed": 1,
        "photo_unusable": 0,
        "completed": 8,
        "analysed": 10,
        "deviated": 1,
        "per_protocol": 7,
    }
    checks = result["analyses"].set_index("analysis")
    assert (checks["n"]["main"], checks["n"]["per_protocol"]) == (22, 19)
    kept = result["subjects"].query("per_protocol")["subject"]
    alone = study(table[table["subject"].isin(kept) & table["day"].isin([0, 28])], **OPTIONS).run()
    assert checks["estimate"]["per_protocol"] == pytest.approx(alone.effects["estimate"].iloc[-1])


def test_a_complete_trial_has_no_warning(study, trial):
    result = study(trial(days=(0, 14, 28)), **OPTIONS).run()
    assert len(terminal_lines(result)) == 1
    assert result["analyses"]["estimate"].tolist() == pytest.approx([result["analyses"]["estimate"][0]] * 3)
    assert 'class="warning"' not in render_report(result)


def test_only_the_headline_of_the_arm_that_lost_subjects_says_so(study, trial):
    table = trial(subjects=24)
    table.loc[table["subject"] >= "016", "arm"] = "C"
    result = study(table, skip={"subject": ["000", "002", "004"]}, **OPTIONS).run()
    assert ["Many subjects" in line for line in gather_findings(result).headlines] == [True, False]

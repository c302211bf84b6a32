import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from typer.testing import CliRunner

from cutis.cli import app
from cutis.errors import UsageError
from cutis.report.study.page import render_report
from cutis.training.evaluation import ratings

GRADERS = ["grader_1", "grader_2", "grader_3"]


@pytest.fixture
def graded():
    """`ranks` tells people apart as the graders do, and `follows` tracks each person's changes."""
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(20), (0, 14, 28)], names=["subject", "day"]).to_frame(
        index=False
    )
    person, swing = rng.normal(0, 3, 20).repeat(3), rng.normal(0, 1, 60)
    table["ranks"] = 20 + person + rng.normal(0, 1, 60)
    table["follows"] = 20 + rng.normal(0, 3, 20).repeat(3) + swing
    return table.assign(**{name: 10 + person + swing + rng.normal(0, 0.5, 60) for name in GRADERS})


def test_agreement_between_and_within_subjects_are_kept_apart(study, graded):
    result = study(graded).run()
    found = result["agreement"].set_index(["measure", "basis"])
    scores = graded.assign(mean=graded[GRADERS].mean(axis=1)).drop(columns="day").set_index("subject")
    means = scores.groupby("subject").mean()
    for basis, rows in (("between subjects", means), ("within subjects", scores - means.loc[scores.index])):
        peers = [stats.spearmanr(rows[name], 3 * rows["mean"] - rows[name])[0] for name in GRADERS]
        for measure in ("ranks", "follows"):
            row = found.loc[measure, basis]
            assert row["spearman"] == pytest.approx(stats.spearmanr(rows[measure], rows["mean"])[0])
            assert row["pearson"] == pytest.approx(stats.pearsonr(rows[measure], rows["mean"])[0])
            assert row["graders_spearman"] == pytest.approx(np.mean(peers))
    assert found["ci_low"]["ranks", "between subjects"] > 0.8 > found["ci_high"]["ranks", "within subjects"]
    assert (
        found["ci_low"]["follows", "within subjects"] > 0.8 > found["ci_high"]["follows", "between subjects"]
    )
    assert "Agreement with graders" in render_report(result)


def test_a_strict_grader_who_skips_rows_does_not_lower_the_agreement(study, graded):
    strict = graded.assign(grader_3=(graded["grader_3"] + 30).where(graded.index % 2 == 0))
    found = study(strict).run()["agreement"].set_index(["measure", "basis"])
    assert found["spearman"]["follows", "within subjects"] > 0.85


def test_one_grader_has_nobody_to_agree_with(study, graded):
    result = study(graded.drop(columns=GRADERS[1:]).rename(columns={"grader_1": "rater_1"})).run()
    assert result["agreement"]["spearman"].notna().sum() == 4
    assert result["agreement"]["graders_spearman"].isna().all()


def test_evaluate_compares_a_feature_with_ratings_on_any_scale(tmp_path, monkeypatch):
    def measured(options, photo):
        assert "acne_count" in options.measures
        assert "pore_count" not in options.measures
        return {"acne_count": float(photo[-5])}, ""

    monkeypatch.setattr(ratings, "_whole_face", measured)
    rows = [f"{number}.png,{number / 10},{number**2}" for number in range(8)]
    for number in range(8):
        (tmp_path / f"{number}.png").touch()
    (tmp_path / "r.csv").write_text("\n".join(["photo,rater 1,rater 2", *rows]))
    call = ["evaluate", "--ratings", str(tmp_path / "r.csv"), "--feature=acne", "--json", "--workers=1"]
    row = json.loads(CliRunner().invoke(app, call, catch_exceptions=False).stdout)
    assert (row["measure"], row["basis"], row["n"]) == ("acne_count", "between photos", 8)
    assert (row["spearman"], row["graders_spearman"]) == pytest.approx((1, 1))


def test_evaluate_says_why_photos_gave_no_values(tmp_path, astronaut):
    for number in range(5):
        Image.fromarray(astronaut[:300, 80:380]).save(tmp_path / f"{number}.png")
    (tmp_path / "r.csv").write_text("photo,rating\n" + "".join(f"{n}.png,{n}\n" for n in range(5)))
    call = ["evaluate", "--ratings", str(tmp_path / "r.csv"), "--feature=pores", "--workers=1"]
    with pytest.raises(UsageError, match=r"0 could be measured.*too coarse"):
        CliRunner().invoke(app, call, catch_exceptions=False)

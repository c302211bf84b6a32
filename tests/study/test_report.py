import re
from unittest.mock import patch

import pytest
from PIL import Image
from typer.testing import CliRunner

from cutis.cli import app
from cutis.report.study.figures import course_plot
from cutis.report.study.findings import gather_findings
from cutis.report.study.page import render_report
from cutis.report.study.wording import figure, per_cent
from cutis.study.result import read_study

PRIMARY = "acne_count:face:28"


@pytest.mark.parametrize("design", ["single", "parallel", "split"])
def test_without_a_control_nothing_is_called_an_effect(study, trial, design):
    page = render_report(study(trial(design, days=(0, 14, 28)), primary=PRIMARY).run())
    assert "Acne count changed" in page
    assert "effect" not in page.lower()


def test_a_control_allows_an_effect_and_noise_does_not(study, trial):
    def sentence(**options):
        return gather_findings(study(trial("split", **options), control="B", primary=PRIMARY).run()).primary[
            0
        ][0]

    assert re.match(
        r"Acne count: the estimated effect of A against B at day 28 is \u2212[34]\..*favours A", sentence()
    )
    assert "no clear effect" in sentence(noise=100)


def test_the_page_stands_alone_and_keeps_text_as_text(study, trial, tmp_path):
    name = "<script>$\\frac$ \u6bdb\u7a74"
    study(trial(measures=(name,)).replace({"arm": {"A": "_<i>"}})).run(tmp_path / "out")
    page = render_report(read_study(tmp_path / "out"))
    assert page.count("<svg") == 2
    assert "&lt;script&gt;$\\frac$ \u6bdb\u7a74" in page
    assert not re.search(r"<script|<i>|<img|<link|(src|href)=\"[^#]", page)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1,0,1\n2,0,2\n", "nothing to compare"),
        ("1,0,1\n1,7,2\n", "too few for a test"),
        ("1,0,0\n1,7,0\n2,0,0\n2,7,0\n", "no spread"),
    ],
)
@pytest.mark.parametrize("arms", [False, True])
def test_a_thin_study_says_so(study, rows, expected, arms):
    lines = [f"m,{row}" + f",{'AB'[int(row[0]) % 2]}" * arms for row in rows.split()]
    page = render_report(study("\n".join(["measure,subject,day,value" + ",arm" * arms, *lines])).run())
    assert expected in page or (arms and "too few for a test" in page)
    assert not re.search(r"\bnan\b", page)


def test_the_command_shows_faces_only_on_request(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "a.png")
    Image.fromarray(astronaut[:400]).save(tmp_path / "b.png")
    (tmp_path / "c.png").write_text("not a photo")
    (tmp_path / "trial.csv").write_text("subject,day,photo\n1,0,a.png\n1,7,b.png\n1,14,c.png\n")
    call = [
        "study",
        str(tmp_path / "trial.csv"),
        "-o",
        str(tmp_path / "out"),
        "--measures=lightness",
        "--workers=1",
    ]
    for extra, pictures in (([], 0), (["--faces"], 2), ([], 0)):
        outcome = CliRunner().invoke(app, [*call, *extra], catch_exceptions=False)
        assert outcome.exit_code == 1
        assert "1 refused" in outcome.stderr
        assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count("<img") == pictures
    with patch("cutis.report.study.page.write_report") as write:
        CliRunner().invoke(app, call, catch_exceptions=False)
        assert not write.called
        CliRunner().invoke(app, [*call, "--windows=5"], catch_exceptions=False)
        assert write.called


def test_cleaning_backs_a_finding_only_if_it_dropped_something(study, trial):
    def backing(table):
        return " ".join(gather_findings(study(table, primary=PRIMARY).run()).primary[0][1])

    table = trial("single", subjects=4, repeats=8)
    assert "Without outliers" in backing(table.assign(value=table["value"].mask(table.index == 9, 500)))
    assert "Without outliers" not in backing(trial("single", subjects=4))


def test_arms_that_cannot_be_compared_are_named(study, trial):
    result = study(trial().query("arm == 'A' or day == 0"), control="B", primary=PRIMARY).run()
    findings = gather_findings(result)
    assert "The primary endpoint has no result: too few" in findings.primary[0][0]
    assert "A and B could not be compared" in " ".join(findings.cautions)


def test_a_primary_endpoint_that_no_photo_supports_gets_its_reason(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "a.png")
    (tmp_path / "t.csv").write_text("subject,day,photo,Room\n1,0,a.png,A\n1,7,a.png,A\n")
    call = ["study", str(tmp_path / "t.csv"), "-o", str(tmp_path / "out"), "--measures=lightness,pores"]
    outcome = CliRunner().invoke(app, [*call, "--primary=pore_count:face:7"], catch_exceptions=False)
    assert re.search("no value of pore_count on face.*too coarse", outcome.stdout)
    assert "Columns not used: 'Room'" in outcome.stdout
    assert "no value of pore_count" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_what_all_arms_share_is_not_featured_first(study, trial):
    table = trial("split", measures=("treated", "seasonal"))
    seasonal = table["measure"] == "seasonal"
    table.loc[seasonal, "value"] += (table["day"] > 0) * (20 + 4 * (table["arm"] == "A"))
    result = study(table, control="B").run()
    assert result["trends"]["measure"][0] == "seasonal"
    assert result.overview.featured[0] == ("treated", "face")


def test_a_visit_after_the_last_window_has_its_own_box(study, trial):
    plot = course_plot(study(trial(days=(0, 28, 84))).run(), "acne_count", "face", [0, 28, 84])
    assert (plot.count(">21\u201330<"), plot.count(">84<")) == (1, 2)


def test_what_rounds_to_zero_has_no_sign():
    assert [figure(value, 1, signed=True) for value in (-0.002, 0.002, 0.02)] == ["0.00", "0.00", "+0.02"]
    assert [per_cent(value) for value in (-0.02, -0.2)] == ["0.0%", "\u22120.2%"]


def test_arms_paired_by_number_alone_are_pointed_out(study, trial):
    def cautions(table):
        return " ".join(gather_findings(study(table).run()).cautions)

    assert "paired by subject alone" in cautions(trial("split", subjects=4).drop(columns="side"))
    assert "paired by subject alone" not in cautions(trial("split", subjects=4))

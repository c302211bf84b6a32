import re
from dataclasses import replace
from unittest.mock import patch

import pytest
from PIL import Image
from typer.testing import CliRunner

from cutis.cli import app
from cutis.report.study.figures import course_plot
from cutis.report.study.findings import gather_findings
from cutis.report.study.page import render_report
from cutis.report.study.wording import figure, per_cent
from cutis.study.result import PhotoCounts, read_study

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


def first_page(result):
    return " ".join(
        re.sub("<[^>]+>", " ", render_report(result).split("</style>", 1)[1].split("</section>")[0]).split()
    )


def test_the_first_page_answers_the_clients_questions(study, trial):
    options = {"title": "Serum trial", "sponsor": "Acme", "responder_percent": 10}
    table = trial(days=(0, 14, 28))
    text = first_page(study(table, control="B", primary=PRIMARY, **options).run())
    wide = table.query("arm == 'A'").pivot_table("value", "subject", "day")
    for part in (
        "Study report for Acme Serum trial",
        "Does acne count differ between A and B at day 28?",
        "Acne count was lower with A than with B at day 28, allowing for baseline.",
        "Parallel-group",
        "Enrolled 8 8",
        f"{(wide[28] <= 0.9 * wide[0]).sum()} of 8 B",
        "Improved by at least 10% of their baseline",
        "What limits this result",
    ):
        assert part in text
    assert "Exploratory" not in text


def test_without_a_primary_endpoint_the_headline_is_marked_exploratory(study, trial):
    text = first_page(study(trial(measures=("acne_count", "redness")), control="B").run())
    assert "Leading result Exploratory" in text
    assert "picked after the event" in text


def test_secondary_endpoints_are_a_family_and_are_not_exploratory(study, trial):
    table = trial(measures=("acne_count", "redness", "shine", "spot_count"))
    result = study(table, control="B", primary=PRIMARY, secondary="redness:face:28,shine:face:28").run()
    findings = gather_findings(result)
    assert [sentence.split(":")[0] for sentence in findings.secondary] == ["Redness", "Shine"]
    assert [sentence.split(":")[0] for sentence in findings.exploratory] == ["Spot count"]


@pytest.mark.parametrize(("design", "repeats"), [("single", 1), ("single", 3), ("split", 3)])
def test_a_change_below_the_noise_is_not_called_better(study, trial, design, repeats):
    def sentence(noise):
        table = trial(design, subjects=80, repeats=repeats, noise=noise)
        control = "B" if design == "split" else None
        return gather_findings(study(table, control=control, primary=PRIMARY).run()).primary[0][0]

    assert re.search("for the better|favours A", sentence(1))
    assert re.search(
        r"subjects\)\. That is less than the noise of a single reading \(SD [\d.]+\)\.$", sentence(6)
    )


def test_photos_are_held_to_the_noise_of_a_reshoot(study, trial):
    table = trial("split", noise=0.5)
    result = study(table.assign(value=table["value"] / 100), control="B", primary=PRIMARY).run()
    of_photos = replace(result, overview=replace(result.overview, photos=PhotoCounts(listed=64)))
    assert "favours A" in gather_findings(result).primary[0][0]
    assert "less than the noise" in gather_findings(of_photos).primary[0][0]


def test_many_arms_share_one_headline(study, trial):
    table = trial(subjects=40)
    arms = (table["subject"].astype(int) % 8).map({3: "C", 5: "D", 7: "E"}).fillna(table["arm"])
    text = first_page(study(table.assign(arm=arms), control="B", primary=PRIMARY).run())
    assert "1 of 4 comparisons show a clear difference" in text


def test_without_a_better_direction_responders_follow_the_result(study, trial):
    table = trial(measures=("hydration",))
    text = first_page(study(table.assign(value=100 - table["value"]), control="B").run())
    assert "Hydration was higher with A" in text
    assert "A 100% 8 of 8" in text
    assert "Rose by any amount" in text

from dataclasses import fields
from inspect import signature

import pandas as pd
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import cutis
from cutis.cli.commands.study import command
from cutis.errors import UsageError
from cutis.study.protocol import Endpoint, Protocol, Visit
from cutis.study.protocol_file import protocol_text, read_protocol
from cutis.study.timepoints import planned_time, read_time, split_title, visit_name

# A file of the first format, which every later release must read whole.
FORMAT_1 = """\
format: 1
title: 'Serum: a trial'
sponsor: Lab
design: parallel-group
arms: ['on', 'off']
control: 'off'
baseline: Day 1
visits:
  - {day: 0}
  - {day: 1 h}
  - {day: 28, window: [25, 31], analysis_window: [21, 35], names: [Day 29]}
primary: hydration:face:28
secondary: ['hydration:face:1 h']
columns:
  Site: centre
rename:
  subject: {'7': '007'}
skip:
  row: ['12']
missing: ['-999']
closeup: true
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
        return read_protocol(tmp_path / "p.yaml")

    return read


def test_a_protocol_of_format_1_is_read_whole(read):
    assert read(FORMAT_1) == Protocol(
        title="Serum: a trial",
        sponsor="Lab",
        design="parallel-group",
        arms=("on", "off"),
        control="off",
        baseline="Day 1",
        visits=(Visit(0), Visit(0.041667), Visit(28, (25, 31), (21, 35), ("Day 29",))),
        primary=Endpoint("hydration", "face", 28),
        secondary=(Endpoint("hydration", "face", 0.041667),),
        columns={"Site": "centre"},
        rename={"subject": {"7": "007"}},
        skip={"row": ("12",)},
        missing=("-999",),
        closeup=True,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_protocol_as_people_type_it(read, encoding):
    text = "Title: Étude #4 du sérum\r\nControl:\toff\r\nDate order: DMY\r\n"
    text += "visits: 0, 1h, Week 4\r\nskip:\r\n\tsubject: 007\r\n"
    assert read(text, encoding) == Protocol(
        title="Étude #4 du sérum",
        control="off",
        date_order="dmy",
        visits="0,1h,28",
        skip={"subject": ["007"]},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2\nnew: 1", "newer cutis"),
        ("contol: a", "unknown key 'contol': try control"),
        ("control: a\ncontrol: b", "line 2.*given twice"),
        ("control: a\nControl: b", "given twice"),
        ("control: a\nprimary: [b", "line 2.*not valid YAML"),
        ("subject,day\n1,0", "not a protocol"),
        ("design: latin square", "design cannot be"),
        ("visits: [{day: 28, window: [-3, 3]}]", "does not hold day 28"),
        ("visits: [{day: 28, windw: [25, 31]}]", "windw"),
        ("visits: [28, {day: week 4, names: V2}]", "same day"),
        ("clean_sd: nan", "clean_sd cannot be"),
        ("control: !!python/object/apply:os.getcwd []", "control cannot be"),
    ],
)
def test_a_wrong_protocol_is_refused_with_the_cause(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


TEXT = st.text(st.characters(codec="ascii", min_codepoint=32), min_size=1, max_size=12) | st.sampled_from(
    ["null", "~", "no", "1e3", "é: #"]
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(TEXT, TEXT)
def test_any_text_survives_the_file(tmp_path_factory, one, other):
    protocol = Protocol(title=one, control=other, arms=(one, other), rename={one: {other: one}})
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(protocol_text(protocol), encoding="utf-8")
    assert read_protocol(path) == protocol


@given(st.integers(0, 400), st.integers(0, 1439))
def test_a_time_survives_its_name(day, minutes):
    time = planned_time(day, minutes)
    assert read_time(visit_name(time)) == read_time(str(time)) == time


@pytest.mark.parametrize(
    ("title", "parts"),
    [
        ("TEWL_D28", ("TEWL", "D28")),
        ("TEWL (g/m2/h) Week 4", ("TEWL (g/m2/h)", "Week 4")),
        ("TEWL T-14 (g/m2/h)", ("TEWL (g/m2/h)", "T-14")),
        ("Hydration (Baseline)", ("Hydration", "Baseline")),
        ("D0 30 min pH", ("pH", "D0 30 min")),
        ("TEWL (g/m2/h)", None),
        ("R2", None),
        ("Reading 2", None),
    ],
)
def test_a_title_is_split_into_measure_and_time(title, parts):
    assert split_title(title) == parts


def test_every_field_is_an_option_of_the_command():
    assert {each.name for each in fields(Protocol)} - set(signature(command).parameters) == {"featured"}


def test_options_override_a_protocol_and_add_to_its_lists():
    stored = Protocol(
        control="A", columns={"Site": "unused", "arm": "arm"}, skip={"row": [2]}, visits=[Visit(28, (25, 31))]
    )
    assert stored.updated(
        control="B", columns="site=centre\nlot=arm", skip="row=3", visit_window=1
    ) == Protocol(
        control="B",
        columns={"site": "centre", "lot": "arm"},
        skip={"row": [2, 3]},
        visits=[28],
        visit_window=1,
    )


@pytest.fixture
def run(trial, tmp_path, monkeypatch):
    """Runs the command on a small trial, without drawing the report."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cutis.report.study.page.write_report", lambda *_: None)
    trial(subjects=6).to_csv("trial.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    return lambda *words: CliRunner().invoke(app, ["trial.csv", *words], catch_exceptions=False).stdout


def test_check_prints_the_design_and_a_run_prints_it_first(run, tmp_path):
    design = run("--check", "--control", "B")
    assert [path.name for path in tmp_path.iterdir()] == ["trial.csv"]
    for line in (
        "parallel-group, 6 subjects",
        "B (control)",
        "Baseline: day 0",
        "days 25 to 31  3  3",
        "not used: 'age'",
    ):
        assert line in design
    assert run("--check", "--control", "B", "-o", "out") == design
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["protocol.yaml"]
    assert run("-o", "out", "--control", "B").startswith(design)


def test_an_edited_protocol_is_used_and_never_replaced_in_silence(run, tmp_path):
    run("-o", "out", "--control", "B")
    path = tmp_path / "out" / "protocol.yaml"
    edited = path.read_text("utf-8").replace("control: B", "control: A  # agreed on Monday")
    path.write_text(edited)
    with pytest.raises(UsageError, match=r"has been edited.*--protocol.*--overwrite"):
        run("-o", "out", "--control", "B")
    run("-o", "out", "--protocol", str(path), "--covariates", "age")
    assert path.read_text("utf-8") == edited
    assert "B - A" in set(pd.read_csv("out/effects.csv")["contrast"])
    assert cutis.read_protocol("out/protocol-used.yaml").covariates == ("age",)
    run("-o", "out", "--overwrite")
    assert cutis.read_protocol(path).control is None
    assert not path.with_name("protocol-used.yaml").exists()

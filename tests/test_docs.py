"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from PIL import Image

import cutis
from cutis.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
NVIDIAS = "import legacy"  # That example runs in NVIDIA's checkout.
# By tests/training/test_manual.py, and by name below.
TESTED_APART = ("docs/training.md", "docs/reference.md")


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", text(name), re.MULTILINE | re.DOTALL)
    return [code for language, code in found if language in languages and NVIDIAS not in code]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, portrait):
    """A folder with the files that the examples name."""
    folder, rng = tmp_path_factory.mktemp("desk"), np.random.default_rng(0)
    (folder / "photos").mkdir()
    for name in ("face", "day0", "day28", "photo", "photos/a"):
        Image.fromarray(portrait).save(folder / f"{name}.jpg", quality=95)
    rows = [
        (subject, day, arm, side, "cheek", measure, level + rng.normal(0, 3))
        for subject in range(8)
        for arm, side in (("serum", "left"), ("vehicle", "right"))
        for measure, level in (
            ("pore_area_mm2", rng.normal(90, 9)),
            ("pore_count", rng.normal(500, 50)),
            ("wrinkle_score", rng.normal(200, 20)),
        )
        for day in (0, 7, 14, 28)
    ]
    columns = ["subject", "day", "arm", "side", "region", "measure", "value"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "trial.csv", index=False)
    cutis.Study(folder / "trial.csv").run(folder / "trial")
    for name in ("panel", "others"):
        ages = rng.integers(20, 60, 80)
        people = {"age": ages, "wrinkle_score": ages * rng.lognormal(2, 0.2, 80)}
        pd.DataFrame(people).to_csv(folder / f"{name}.csv", index=False)
    cutis.fit_forecast(cutis.read_study(folder / "trial")).save(folder / "forecast.json")
    return folder


@pytest.mark.parametrize(
    "name", [name for name in PAGES if blocks(name, "python") and name not in TESTED_APART]
)
def test_python_examples_run(name, desk, monkeypatch):
    monkeypatch.chdir(desk)
    code, names = "\n".join(blocks(name, "python")), {}
    if name == "docs/study-statistics.md":  # It goes on from the page before.
        names["result"] = cutis.Study("trial.csv").run()
    exec(code, names)
    assert names.keys() > {"__builtins__"}


REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))
EXAMPLES = {
    name: REFERENCE["example"](body)
    for topic, names in REFERENCE["topics"]().items()
    for name in names
    if topic != "Training" and (body := REFERENCE["sections"](getattr(cutis, name)).get("Example"))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_docstring_examples_run(name, desk, monkeypatch):
    monkeypatch.chdir(desk)
    exec(EXAMPLES[name], {"cutis": cutis})


@pytest.mark.parametrize("name", PAGES)
def test_examples_import_from_cutis_alone(name):
    assert not re.findall(r"(?:from|import) cutis\.\S*", "".join(blocks(name, "python")))


def commands():
    for name in PAGES:
        for code in blocks(name, "", "sh"):
            for line in re.findall(r"^(?:\S*/)?cutis (.*)", code.replace("\\\n", " "), re.MULTILINE):
                yield shlex.split(line, comments=True)


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_commands_and_their_options_exist(words):
    command = typer.main.get_command(app)
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    assert not hasattr(command, "commands")
    known = {spelling for each in command.params for spelling in (*each.opts, *each.secondary_opts)}
    assert {word for word in words if word.startswith("-")} <= known


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(name)):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if not anchor:  # It may be a picture.
            continue
        headings = re.findall("^#+ (.*)", path.read_text(encoding="utf-8").lower(), re.MULTILINE)
        anchors = {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}
        assert anchor in anchors, target


def test_the_page_of_measures_matches_the_catalogue():
    assert runpy.run_path(str(ROOT / "docs/measures.py"))["redrawn"]() == text("docs/measures.md")

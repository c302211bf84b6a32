import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from jinja2 import Environment, PackageLoader
from PIL import Image
from simulation_forecast import EFFECTS, run_study, trial_table
from simulation_planted import TONES, make_scene

import cutis
from cutis.cli import main
from cutis.photo.encode import data_uri, png_bytes
from cutis.simulation import panel
from cutis.synthetic.light import draw_light
from cutis.synthetic.plant import plain_skin
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import paint

SKIN = ["--closeup", "--mm-per-px", "0.08", "--detector", "classical"]
ARM = "<b>serum"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skin.png").write_bytes(png_bytes(make_scene("pores", TONES["light"], side_px=200).planted))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cutis", "simulate", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Five people, whose pores keep 85% of their area at day 7 and 70% at day 28."""
    folder, rows = tmp_path_factory.mktemp("trial"), []
    for subject in range(5):
        rng, view = np.random.default_rng(subject), plain_skin((200, 200), 0.08, TONES["light"])
        pores, light = draw_pores(rng, view, 0.3 + subject / 20)[0], draw_light(rng, view)
        for day, ratio in ((0, 1), (7, 0.85), (28, 0.7)):
            marks = replace(pores, radius_mm=pores.radius_mm * ratio**0.5, shade=0.15, height_mm=0.0)
            (folder / f"{subject}-{day}.png").write_bytes(png_bytes(paint(view, [marks], light).rgb))
            rows.append({"subject": f"p{subject}", "arm": ARM, "day": day, "photo": f"{subject}-{day}.png"})
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    options = {"closeup": True, "mm_per_px": 0.08, "detector": "classical", "measures": "pores"}
    cutis.Study(folder / "manifest.csv", **options).run(folder / "study", workers=1)
    return folder / "study"


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium).new_page()


def test_one_picture(run, tmp_path):
    status, out, _ = run("skin.png", "-o", "out.png", "--pores", 0.7, *SKIN)
    assert (status, sorted(path.name for path in tmp_path.glob("[!.]*"))) == (0, ["out.png", "skin.png"])
    assert "pores: asked 0.70, reached 0." in out


def test_a_folder_is_marked_throughout(run, tmp_path):
    status, out, _ = run("skin.png", "-o", "out", "--pores", 0.7, "--json", *SKIN)
    assert (status, json.loads(out)["changes"]["pores"]["asked"]) == (0, 0.7)
    with Image.open("out/simulated.png") as picture, Image.open("out/simulation.webp") as animation:
        assert "Simulation" in picture.info["Description"]
        assert b"Simulation" in animation.info["xmp"]
        assert animation.n_frames > 2
    page = (tmp_path / "out/simulation.html").read_text("utf-8")
    assert "not a photograph of a result" in page


def test_a_study(run, study, tmp_path, monkeypatch):
    left_out, fit = [], panel.fit_forecast
    monkeypatch.setattr(
        panel, "fit_forecast", lambda study, leave_out: fit(study, left_out.extend(leave_out) or leave_out)
    )
    status, out, _ = run("skin.png", "-o", "out", "--study", study, "--json", *SKIN)
    early, late = json.loads(out)["windows"]
    assert (status, early["day"], late["day"]) == (0, 10, 30)
    assert 0.5 < late["forecast"]["pores"]["ratio"] < early["forecast"]["pores"]["ratio"] < 1
    for window in (early, late):
        assert window["changes"]["pores"]["reached"] == pytest.approx(
            window["forecast"]["pores"]["ratio"], abs=0.07
        )
        assert (tmp_path / f"out/simulated-day-{window['day']}.png").exists()
    assert ARM not in (tmp_path / "out/simulation.html").read_text("utf-8")
    sheet = (tmp_path / "out/perception.html").read_text("utf-8")
    assert [f"p{n}" for n in range(5) if f"Subject p{n}" in sheet] == sorted(left_out)
    assert sheet.count('data-question="similarity"') == 2 * len(left_out) == 4

    # The stored forecast stands in for the study, and the sheet of the earlier run goes.
    _, again, _ = run("skin.png", "-o", "out", "--study", "out/forecast.json", "--json", *SKIN)
    assert json.loads(again)["windows"] == [early, late]
    assert not (tmp_path / "out/perception.html").exists()


def test_the_magnifier_starts_on_the_change(page):
    before = np.full((300, 200, 3), 150, np.uint8)
    after = before.copy()
    after[62:73, 141:149] = 100
    parts = Environment(loader=PackageLoader("cutis.report")).get_template("simulation_wipe.html").module
    wipe = parts.wipe(*(data_uri(png_bytes(each)) for each in (before, after)))
    page.set_content(f"{wipe}<script>{parts.wipe_script()}</script>")
    place = page.locator(".wipe").evaluate("w => ['--x', '--y'].map(each => +w.style.getPropertyValue(each))")
    assert place == pytest.approx([0.725, 0.225])


def test_the_sheet_saves_its_answers(run, study, tmp_path, page):
    run("skin.png", "-o", "out", "--study", study, "--sheet", 1, *SKIN)
    page.goto((tmp_path / "out/perception.html").as_uri())
    page.get_by_label("Very similar").first.check()
    page.get_by_label("Your name").fill('=A, "B"')
    with page.expect_download() as download:
        page.get_by_role("button").click()
    answers = pd.read_csv(download.value.path())

    page.goto((tmp_path / "out/simulation.html").as_uri())
    page.get_by_label("Before and after").fill("20")
    assert "20%" in page.evaluate("getComputedStyle(document.querySelector('.after')).clipPath")
    lens = "document.querySelectorAll('canvas')[1].toDataURL()"
    late = page.evaluate(lens)
    page.get_by_label("Days 1 to 10").check()
    page.evaluate("document.querySelector('.after').decode()")
    page.get_by_label("Before and after").fill("30")
    assert page.evaluate(lens) != late
    assert answers.loc[0, ["rater", "item", "answer"]].tolist() == [
        '\'=A, "B"',
        "Days 1 to 10",
        "Very similar",
    ]
    assert answers["answer"].count() == 1


def test_a_face_outside_the_study_is_named(run, tmp_path):
    run_study(trial_table(np.random.default_rng(0), 6, EFFECTS["20% for all"]), tmp_path, tmp_path / "study")
    status, _, errors = run("skin.png", "-o", "out", "--study", "study", *SKIN)
    assert status == 0
    assert "outside the study's range" in errors
    assert "no perception sheet" in errors
    assert "outside the study&#39;s range" in (tmp_path / "out/simulation.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("skin.png -o skin.png --pores 0.7", 2, "never overwritten"),
        ("skin.png -o out.jpg --pores 0.7", 2, "PNG"),
        ("skin.png -o out.png", 2, "nothing to simulate"),
        ("skin.png -o out.png --pores 70", 2, "0.7 leaves 70%"),
        ("skin.png -o out --pores 0.7 --study x", 2, "leave out one"),
        ("skin.png -o out --by-contrast --study x", 2, "leave out --by-contrast"),
        ("skin.png -o out --dark-circles 0.5 --closeup", 1, "needs a whole face"),
        ("skin.png -o out --pores 0.7 --arm x", 2, "--study too"),
        ("skin.png -o out.png --study x", 2, "names a folder"),
        ("skin.png -o out --study x", 2, "no finished study"),
        ("skin.png -o out --study skin.png", 2, "not a forecast"),
        ("absent.png -o out --pores 0.7", 1, "no such file"),
        ("skin.png -o out --pores 0.7 --closeup --mm-per-px 0.5", 1, "too coarse for pores"),
    ],
)
def test_refusals_write_nothing(run, tmp_path, arguments, status, message):
    result = run(*arguments.split())
    assert (result[0], [path.name for path in tmp_path.iterdir()]) == (status, ["skin.png"])
    assert message in result[2]


def test_a_picture_of_the_folder_as_input_is_kept(run, tmp_path):
    run("skin.png", "-o", "out", "--pores", 0.7, *SKIN)
    first = (tmp_path / "out/simulated.png").read_bytes()
    assert run("out/simulated.png", "-o", "out", "--pores", 0.7, *SKIN)[0] == 2
    assert (tmp_path / "out/simulated.png").read_bytes() == first


def test_a_newly_declared_kind_gets_an_option_a_slider_and_a_forecast():
    code = """
from cutis.features import kinds
kinds.KINDS["scars"] = kinds.kind_of("scars")
kinds.FEATURES += ("scars",)

import typer
from cutis.cli import app
from cutis.simulation.ratios import OUTCOMES
from cutis.web.routes.pages import _render
from cutis.web.routes.simulate import RatiosForm

assert ["--scars"] in [each.opts for each in typer.main.get_command(app).commands["simulate"].params]
assert RatiosForm(scars=0.5).ratios == {"scars": 0.5}
assert 'type="range" name="scars"' in _render("app.html", max_upload_mb=1, local=True)
assert "scars_area_percent" in OUTCOMES["scars"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_refusal_names_the_photo_and_the_feature(run):
    assert "absent.jpg: refused: " in run("absent.jpg", "-o", "out.png", "--pores", 0.7)[2]
    status, _, said = run("skin.png", "-o", "out.png", "--dark-circles", 0.7, *SKIN)
    assert (status, "skin.png: refused: dark circles: this needs a whole face" in said) == (1, True)

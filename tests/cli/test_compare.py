import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner
from validity.planted_visits import papule, with_lesions

import cutis
from cutis.cli import app
from cutis.errors import UsageError
from cutis.report.pair import pair_page, pair_summary
from cutis.synthetic.plant import plain_skin, plant

MM_PER_PX = 0.2
CLOSEUP = ("--closeup", "--mm-per-px", MM_PER_PX, "--measures", "acne,lightness")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Close-ups in which one lesion stays, one goes and two come; a mirror image; and other skin."""
    folder = tmp_path_factory.mktemp("photos")
    bare, other = (
        (
            plant(plain_skin((320, 320), MM_PER_PX, seed=seed), pores_per_mm2=0.3, seed=seed).view.rgb * 255
        ).astype(np.uint8)
        for seed in (0, 1)
    )
    before, after = (
        with_lesions(bare, MM_PER_PX, places, [papule(1.6, 0.22)] * len(places))
        for places in ([(90, 90), (220, 100)], [(90, 90), (120, 220), (230, 230)])
    )
    pictures = {"before": before, "after": after[20:, 15:], "flipped": after[:, ::-1], "other": other}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return {name: folder / f"{name}.png" for name in pictures}


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, (*arguments, *CLOSEUP))])


def test_the_json_and_the_files_hold_the_same_lesions(photos, tmp_path):
    run = compare(photos["before"], photos["after"], "--json", "-o", tmp_path)
    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"]) == (0, "ok")
    assert result["shared"] == pytest.approx(300 * 305 / 320**2, abs=0.06)
    acne = {
        status: sum(each["feature"] == "acne" for each in own) for status, own in result["lesions"].items()
    }
    assert acne == {"new": 2, "persistent": 1, "resolved": 1}
    assert json.loads((tmp_path / "comparison.json").read_bytes()) == result
    with (tmp_path / "lesions.csv").open(encoding="utf-8-sig") as table:
        (gone,) = (row for row in csv.DictReader(table) if row["status"] == "resolved")
    assert [float(gone[key]) for key in ("x", "y", "x_after", "y_after")] == pytest.approx(
        [220, 100, 205, 80], abs=3
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('class="new absent"') == 2 and page.count('class="resolved absent"') == 1

    (tmp_path / "lesions.csv").write_text("my notes", encoding="utf-8")
    again = compare(photos["before"], photos["after"], "-o", tmp_path)
    assert isinstance(again.exception, UsageError) and "--overwrite" in str(again.exception)


def test_the_summary_counts_lesions_and_a_flipped_photo_can_be_named(photos):
    run = compare(photos["before"], photos["flipped"], "--after-flipped")
    assert "Acne: 2 new, 1 persistent, 1 resolved" in run.stdout and "--noise" in run.stdout


def test_the_report_says_why_a_count_is_below_the_lesions_that_persist(photos):
    options = cutis.Options(closeup=True, mm_per_px=MM_PER_PX, measures="acne")
    found = cutis.compare_shots(*(cutis.measure_shot(photos[each], options) for each in ("before", "after")))
    assert "leaves out" not in pair_summary(found)
    rows = [replace(each, after=2.0) if each.measure == "acne_count" else each for each in found.differences]
    for text in (write(replace(found, differences=tuple(rows))) for write in (pair_summary, pair_page)):
        assert "after is 2. It leaves out 1 of the persistent" in text


@pytest.mark.parametrize("after", ["other", "flipped"])
def test_other_skin_is_refused_and_nothing_is_written(photos, tmp_path, after):
    run = compare(photos["before"], photos[after], "--json", "-o", tmp_path / "out")
    result = json.loads(run.stdout)
    assert (run.exit_code, result["status"], result["code"]) == (1, "refused", "unmatched")
    assert result["reason"] in run.stderr and not (tmp_path / "out").exists()


def test_a_refusal_names_the_photo_at_fault(photos, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    run = compare(tmp_path / "broken.jpg", photos["after"], "--json")
    assert (run.exit_code, json.loads(run.stdout)["photo"]) == (1, str(tmp_path / "broken.jpg"))

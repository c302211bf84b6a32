import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.errors import UsageError
from cutis.face.regions import cell_keys, region_labels
from cutis.measures.tally import Tally
from cutis.report.study.cautions import list_warnings
from cutis.report.study.faces import face_pairs
from cutis.report.study.page import render_report
from cutis.study.design import Design
from cutis.study.photos.anchors import choose_anchors
from cutis.study.photos.compare import Anchor
from cutis.study.photos.record import Pair, Record


@pytest.fixture
def photos(astronaut, tmp_path):
    """One face as it is, mirrored, and underexposed, and with darker skin on the person's left."""
    face = cv2.resize(astronaut[:256, 96:352], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    left = cutis.analyze(face, measures="area").masks["skin"] & (np.arange(512) > 262)
    darker = (face * np.where(left, 0.85, 1)[..., None]).astype(np.uint8)
    for name, pixels in {
        "a": face,
        "dark": darker,
        "a_flip": face[:, ::-1],
        "dark_flip": darker[:, ::-1],
        "dim": face // 3 * 2,
    }.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "broken.png").write_text("not a photo")


def record(pores, keep=lambda x, y: x < 99, size=1.0, squash=1.0):
    """A flat face of 4 mm cells with `pores(x, y)` in each, whose own scale makes it `size` times too big."""
    x, y = (each.ravel() for each in np.meshgrid(np.arange(-58, 60, 4.0), np.arange(-58, 80, 4.0)))
    x, y = x[keep(x, y)], y[keep(x, y)]
    points = np.column_stack([x, y])[None]
    keys = cell_keys(points, region_labels(points))[0]
    count, area = pores(x, y) + 0 * x, size**2 * squash
    sums = {"area_mm2": np.full(len(x), 16 * area), "pores": count, "pore_area_mm2": 0.1 * area * count}
    regions = dict.fromkeys(
        ("face", "forehead", "left_cheek", "right_cheek"), ("pore_count", "pore_area_mm2")
    )
    facts = {"pose": {}, "polarised": False, "regions": regions, "withheld": []}
    return Record(facts, Tally(keys, sums | {"pixels": np.full(len(x), 64.0)}))


def change(baseline, visit, region, measure="pore_area_mm2", side=""):
    then, now = Anchor([baseline], side).compare([Pair(baseline, visit)]).values[region, measure]
    return now / then


def uneven(x, y):
    return 2 + 5 * (y < -30)


def test_hidden_skin_is_no_improvement():
    fringe = record(uneven, keep=lambda x, y: y > -30)
    anchor, pair = Anchor([record(uneven)], ""), Pair(record(uneven), fringe)
    assert change(record(uneven), fringe, "face") == pytest.approx(1)
    assert anchor.overlap(pair).share == pytest.approx(28 / 35, abs=0.03)
    assert anchor.compare([pair]).small_regions == ["forehead"]


@pytest.mark.parametrize("view", [{"size": 1.15}, {"squash": 0.8}])
@pytest.mark.parametrize("measure", ["pore_count", "pore_area_mm2"])
def test_scale_and_foreshortening_are_no_change(view, measure):
    assert change(record(uneven), record(uneven, **view), "face", measure) == pytest.approx(1)


@pytest.mark.parametrize("region", ["face", "cheek", "forehead"])
def test_a_side_is_its_own_half_of_the_face(region):
    treated = record(lambda x, y: uneven(x, y) * np.where(x > 0, 0.8, 1))
    assert change(record(uneven), treated, region, side="left") == pytest.approx(0.8)
    assert change(record(uneven), treated, region, side="right") == pytest.approx(1)


def test_front_photos_and_mirrored_selfies_change_on_the_same_side(study, photos):
    text = "subject,day,left_arm,right_arm,photo,mirrored\n"
    text += "1,0,A,B,a.png,\n1,7,A,B,dark.png,\n2,0,A,B,a_flip.png,yes\n2,7,A,B,dark_flip.png,yes\n"
    result = study(text, measures="lightness", primary="lightness:cheek:7").run()
    changes = result["changes"].query("region == 'cheek' and day == 7")
    assert changes.query("arm == 'A'")["change"].between(-14, -8).tolist() == [True, True]
    assert changes.query("arm == 'B'")["change"].between(-1.5, 1.5).tolist() == [True, True]
    assert result.overview.photos.measured == 4
    assert "duplicate" not in result["flags"]["code"].tolist()


def test_bad_and_repeated_photos_are_logged(study, photos):
    text = "subject,day,photo\n1,0,a.png\n1,0,a.png\n1,7,dim.png\n2,0,broken.png\n2,7,a.png\n3,0,\n"
    result = study(text, measures="lightness").run()
    log = set(result["exclusions"][["row", "code"]].itertuples(index=False, name=None))
    assert {(3, "copy"), (6, "baseline_unusable"), (7, "empty")} <= log
    assert result["photos"]["status"].tolist() == ["used", "excluded", "used", "refused", "excluded"]
    assert result["flags"][["row", "code"]].drop_duplicates().to_numpy().tolist() == [
        [2, "duplicate"],
        [6, "duplicate"],
    ]
    assert set(result.effects["n"]) == {1}


def test_views_have_their_own_baselines(study, photos, tmp_path):
    def changes(rows):
        result = study("subject,day,view,photo\n" + rows, measures="lightness").run(cache=tmp_path)
        return result["changes"].query("day == 7").set_index("region")["change"], result

    one, other = "1,0,front,a.png\n1,7,front,dark.png\n", "1,0,left,a_flip.png\n1,7,left,a_flip.png\n"
    (alone, _), (both, result) = changes(one), changes(one + other)
    assert alone["left_cheek"] - 0.2 < both["left_cheek"] <= 0
    assert (result["photos"]["is_anchor"].sum(), result.overview.unused_columns) == (2, ())


def test_merged_views_are_all_used_and_shown_beside_their_own_baselines(study, photos):
    text = (
        "subject,day,view,photo\n1,0,left,a_flip.png\n1,0,front,a.png\n1,7,front,a.png\n1,7,left,a_flip.png\n"
    )
    result = study(text, measures="lightness", primary="lightness:face:7").run()
    assert not list(list_warnings(result))
    ((_, before), (_, after)) = next(face_pairs(result)).pictures
    assert before == after


def test_a_view_that_the_baseline_lacks_is_no_repeat(study, photos, monkeypatch):
    turns = iter([{"yaw": 1.0}, {"yaw": 35.0}])
    monkeypatch.setattr("cutis.visits.pair.measure_mismatches", lambda _: next(turns))
    trial = study("subject,day,photo\n1,0,a.png\n1,7,dim.png\n1,7,dark.png\n", measures="lightness")
    result = trial.run()
    assert result["photos"]["status"].tolist() == ["used", "used", "excluded"]
    assert result["comparisons"]["withheld"].isna().all()
    assert "averaged" not in trial.describe()


def test_an_on_off_series_of_photos_has_one_anchor(study, photos):
    rows = ["broken.png,1,no", "a.png,2,no", "dark.png,3,yes", "dark.png,4,yes", "a.png,5,no"]
    found = study(
        "photo,day,on_treatment\n" + "\n".join(rows), measures="lightness", primary="lightness:cheek"
    )
    result = found.run()
    assert result["photos"]["status"].tolist() == ["refused", *["used"] * 4]
    assert result["photos"]["is_anchor"].eq(True).sum() == 1
    values = result["values"].eval("value = value - baseline_shift").pivot_table("value", "arm", "region")
    assert values["cheek"].tolist() == pytest.approx(
        values[["left_cheek", "right_cheek"]].mean(axis=1).tolist()
    )
    assert -14 < values["left_cheek"]["on"] - values["left_cheek"]["off"] < -8


def own_model(model, name):
    """The shipped network for spots, as a lab's own class."""
    shipped = Path(cutis.__file__).parent / "features" / "weights"
    card = json.loads((shipped / "model.json").read_text(encoding="utf-8"))
    card["networks"] = [each for each in card["networks"] if "spots" in each["outputs"]]
    model.mkdir()
    shutil.copy(shipped / card["networks"][0]["file"], model)
    (model / "model.json").write_text(json.dumps(card).replace("spots", name), encoding="utf-8")
    return model


def test_a_class_that_is_named_like_an_inner_sum_moves_no_other_measure(portrait, tmp_path):
    model = own_model(tmp_path / "model", "near_eye")  # Dark circles rest on the sum `near_eye_pixels`.
    alone = cutis.analyze(portrait, measures="dark_circles").regions["left_under_eye"]
    both = cutis.analyze(portrait, measures="dark_circles,near_eye", model=model).regions["left_under_eye"]
    assert both.get("dark_circles") == alone["dark_circles"] and "near_eye_count" in both


def test_a_labs_own_class_and_a_measure_of_one_region_reach_the_tables(study, portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.png")
    model = own_model(tmp_path / "model", "scars")
    text = "subject,day,left_arm,right_arm,photo\n1,0,A,B,a.png\n1,7,A,B,a.png\n"
    options = {"model": model, "measures": "scars,acne_grade,dark_circles"}
    result = study(text, primary="scars_count:cheek:7", **options).run()
    regions = result["values"].groupby("measure", observed=True)["region"].agg(set)
    assert {"face", "cheek"} <= regions["scars_count"]
    assert regions["acne_grade"] == {"face"}
    assert "under_eye" in regions["dark_circles"]
    with pytest.raises(UsageError, match="acne_grade is not measured on cheek: try face"):
        study(text, primary="acne_grade:cheek:7", **options)


def test_a_killed_run_resumes_and_a_new_visit_measures_only_its_photos(study, photos, tmp_path):
    def kill(done, total):
        if done == 1:
            raise KeyboardInterrupt

    text, out = "subject,day,photo\n1,0,a.png\n1,7,dark.png\n", tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        study(text, measures="lightness").run(out, progress=kill)
    first = study(text, measures="lightness").run(out)
    (tmp_path / "a.png").rename(tmp_path / "renamed.png")
    text = text.replace("a.png", "renamed.png") + "1,14,dim.png\n"
    second = study(text, measures="lightness").run(out)
    assert (first.overview.photos.measured, second.overview.photos.measured) == (1, 1)
    pd.testing.assert_frame_equal(first.effects, second.effects.query("day == 7").reset_index(drop=True))


def test_results_are_reused_only_while_nothing_changes(study, photos, tmp_path):
    text, out = "subject,day,photo\n007,0,a.png\n007,7,dark.png\n", tmp_path / "out"

    def reused(text, **options):
        with patch("cutis.study.study.photo_values", side_effect=LookupError), suppress(LookupError):
            return study(text, measures="lightness", **options).run(out, overwrite=True)
        return None

    first, again = study(text, measures="lightness").run(out), reused(text)
    assert again.overview.photos.measured == 0
    assert again.effects.to_csv() == first.effects.to_csv()
    assert render_report(again) == render_report(first)
    assert reused(text, windows="5") is None
    assert reused(text.replace(",7,", ",8,")) is None
    (tmp_path / "dark.png").write_bytes((tmp_path / "a.png").read_bytes())
    assert reused(text) is None
    assert study(text, measures="lightness").run(out).effects["estimate"].abs().max() == 0
    (out / "effects.csv").write_text("edited")
    assert reused(text) is None


def test_other_options_or_models_are_measured_again(study, photos, tmp_path, monkeypatch):
    def measured(**options):
        return (
            study("subject,day,photo\n1,0,a.png\n", measures="lightness", **options)
            .run(tmp_path / "out")
            .overview.photos.measured
        )

    assert [measured(), measured(), measured(mirrored=True)] == [1, 0, 1]
    monkeypatch.setattr("cutis.study.photos.jobs.__version__", "99")
    assert measured() == 1


def test_a_newer_or_damaged_cache_is_refused(study, photos, tmp_path):
    trial = study("subject,day,photo\n1,0,a.png\n")
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="newer cutis"):
        trial.run(tmp_path)
    (tmp_path / "cache.sqlite").write_text("not a database" * 100)
    with pytest.raises(UsageError, match="damaged"):
        trial.run(tmp_path)


def test_a_photo_takes_its_anchors_view_unless_it_is_turned_far_from_it():
    site = pd.DataFrame(
        {"side": "", "view": "", "visit": [0, 7, 7], "yaw": [15.0, 21.0, -40.0], "digest": [*"abc"]}
    )
    chosen = choose_anchors(site, Design("single-arm", ("all",)), lambda _: record(uneven))
    assert chosen["view"].tolist() == ["front", "front", "left"]

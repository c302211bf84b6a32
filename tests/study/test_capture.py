import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cutis.errors import UsageError
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.encode import labelled_png, to_uint8
from cutis.photo.provenance import NOTICE
from cutis.report.study.findings import terminal_lines
from cutis.report.study.page import render_report
from cutis.simulation.fit import fit_forecast
from cutis.simulation.panel import left_out_people
from cutis.study.design import Design
from cutis.study.result import read_study
from cutis.study.stats.capture import KEYS, shared_mismatches, withheld_estimates
from cutis.study.study import Study
from cutis.synthetic.plant import plain_skin, plant
from cutis.visits.mismatch import MISMATCHES

TWO_ARMS = Design("parallel-group", ("A", "B"), "B")


def withheld(name, in_a, in_b, scatter=0.01, sides="", design=TWO_ARMS):
    entries = pd.DataFrame(
        {"arm": [*"A" * 8, *"B" * 8], "subject": range(16), "side": sides, "day": 28, "visit": 28}
    )
    amounts = pd.DataFrame({name: np.repeat([in_a, in_b], 8) + scatter * np.tile([-1, 1], 8)})
    entries["view"] = "front"
    series = pd.DataFrame(
        [
            ("wrinkle_score", "face"),
            ("wrinkle_score", "forehead"),
            ("redness", "face"),
            ("acne_count", "face"),
        ]
    )
    table = withheld_estimates(shared_mismatches(amounts, entries, design, 28), series, CATALOGUE, design)
    return set(table["contrast"]), set(zip(table["measure"], table["region"], strict=True))


def test_a_difference_that_both_arms_share_spares_their_contrast():
    assert withheld("smile", 0.4, 0.4) == ({"A", "B"}, {("wrinkle_score", "face"), ("redness", "face")})


def test_a_difference_in_one_arm_withholds_the_contrast_too():
    assert withheld("smile", 0.4, 0)[0] == {"A", "A - B"}


def test_differences_that_vary_by_chance_or_are_small_withhold_nothing():
    assert withheld("smile", 0.2, -0.1, scatter=0.6)[0] == set()
    assert withheld("smile", 0.05, 0.0)[0] == set()


def test_a_colour_read_from_the_skin_may_be_the_effect_so_the_contrast_stands():
    assert withheld("skin_exposure", 0.3, 0) == ({"A"}, {("redness", "face")})


def test_light_from_above_in_one_arm_withholds_the_contrast_unless_a_product_could_explain_it():
    assert withheld("top_light", 0.4, 0)[0] == {"A", "A - B"}
    assert withheld("skin_top_light", 0.4, 0)[0] == {"A"}


@pytest.mark.parametrize("name", ["side_light", "yaw"])
def test_a_split_face_is_confounded_by_light_or_a_turn_unless_the_arms_swap_sides(name):
    design, amount = Design("split-face", ("A", "B"), "B"), 2 * MISMATCHES[name].limit
    fixed, swapped = ["left"] * 8 + ["right"] * 8, ["left", "right"] * 4 + ["right", "left"] * 4
    assert withheld(name, amount, amount, sides=fixed, design=design)[0] == {"A", "B", "A - B"}
    assert withheld(name, amount, amount, sides=swapped, design=design)[0] == {"A", "B"}


def in_views(name, amount, design=TWO_ARMS):
    """The contrasts that are withheld if each photo differs by `amount(arm, subject, view)`, or is absent."""
    sides = {"A": "left", "B": "right"} if design.kind == "split-face" else {"A": "", "B": ""}
    rows = [
        (arm, subject, side, view, 28, 28, amount(arm, subject, view))
        for arm, side in sides.items()
        for subject in range(8)
        for view in (("front", side) if side else ("front", "left", "right"))
    ]
    photos = pd.DataFrame(rows, columns=["arm", "subject", "side", "view", "day", "visit", name]).dropna()
    return set(shared_mismatches(photos[[name]], photos, design, 28)["contrast"])


def test_a_difference_in_one_view_is_not_diluted_by_the_others():
    assert in_views("smile", lambda arm, _, view: 0.3 * (view == "front" and arm == "A")) == {"A", "A - B"}


def test_opposite_turns_of_the_two_side_views_do_not_cancel():
    assert in_views("yaw", lambda arm, _, view: {"front": 0, "left": -9, "right": 9}[view]) == {"A", "B"}


def test_a_view_that_one_subject_alone_has_does_not_speak_for_the_arm():
    assert not in_views("smile", lambda _, subject, view: 0 if view == "front" else None if subject else 0.9)


def test_the_side_views_of_a_split_face_are_set_against_each_other():
    design = Design("split-face", ("A", "B"), "B")
    assert in_views("smile", lambda arm, _, view: 0.2 * (view != "front"), design) == {"A", "B"}
    assert in_views("smile", lambda arm, _, view: 0.2 * (view == "left"), design) == {"A", "A - B"}


def test_colour_moves_the_youthfulness_index_and_the_brows_spare_a_cheek_of_either_side():
    assert MISMATCHES["eyes_blue"].hits(CATALOGUE["youthfulness"], "face")
    assert not MISMATCHES["brows"].hits(CATALOGUE["wrinkle_score"], "cheek")


@pytest.fixture
def withholding(monkeypatch):
    """Withholds the given contrasts of a table of values at some visits, as if it had come from photos."""

    def withholding(contrasts, days):
        rows = [("acne_count", "face", each, day, "the lamp moved") for each in contrasts for day in days]
        table = pd.DataFrame(rows, columns=[*KEYS, "withheld"])
        monkeypatch.setattr("cutis.study.stats.run.withheld_estimates", lambda *_: table)

    return withholding


def test_a_withheld_visit_reaches_no_trend_window_or_forecast(study, trial, withholding, tmp_path):
    withholding(["A", "B"], [28, 84])
    table = trial(days=(0, 7, 28, 84))
    table["day"] += (table["day"] == 28) * (table["subject"].astype(int) % 3 - 1)
    study(table, control="B", visits=[0, 7, 28, 84], primary="acne_count:face:84").run(tmp_path / "out")
    result = read_study(tmp_path / "out")
    assert set(result["daily"]["day"]) == {0, 7}
    assert [each.last_day for each in fit_forecast(result).windows] == [*set(result["windows"]["window"])]
    assert result["windows"]["window"].max() < 28
    assert result.effects.query("day == 84").dropna(subset="estimate")["contrast"].tolist() == ["A - B"]
    page = render_report(result)
    assert page.count('class="soft">withheld<') == 4 and not re.search(r"\bnan\b", page)


def test_a_study_whose_every_change_is_withheld_has_no_plot_and_no_forecast(study, trial, withholding):
    withholding(["A"], [28])
    result = study(trial("single"), primary="acne_count:face:28").run()
    page = render_report(result)
    assert "<svg" not in page and "Checks on the" not in page and not re.search(r"\bnan\b", page)
    with pytest.raises(UsageError, match="not withheld"):
        fit_forecast(result)


def test_a_softer_and_darker_visit_reads_as_no_change(study, portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.png")
    Image.fromarray(to_uint8(cv2.GaussianBlur(portrait, (0, 0), 0.7) * (0.88 / 255))).save(tmp_path / "b.png")
    result = study("subject,day,photo\n1,0,a.png\n1,7,b.png\n", measures="melanin_index,texture_idm").run()
    changes = result["changes"].query("region == 'face' and day == 7")
    assert (changes["change"] / changes["baseline"]).abs().between(0, 0.03).tolist() == [True, True]
    assert result["comparisons"]["withheld"].isna().all()
    assert "softened" in result["photos"]["corrections"][1]


@pytest.fixture
def patch(tmp_path):
    """A close-up, and the same skin framed otherwise: as it was, brighter and softer, and with more spots."""
    skin = plant(plain_skin((420, 420), 0.12), spots=6, pores_per_mm2=0.6).view
    softer = cv2.GaussianBlur(skin.rgb, (0, 0), 1.0) * 1.1
    pictures = {
        "a": skin.rgb,
        "soft": softer[20:, 30:],
        "more": plant(skin, spots=8, seed=4).view.rgb[20:, 30:],
    }
    for name, rgb in pictures.items():
        Image.fromarray(to_uint8(rgb)).save(tmp_path / f"{name}.png")
    return {"closeup": True, "mm_per_px": 0.12}


def test_what_a_close_up_cannot_be_corrected_for_is_withheld_everywhere(study, patch, tmp_path):
    text = "subject,day,photo\n1,0,a.png\n1,7,soft.png\n"
    trial = study(text, measures="lightness,texture_idm", primary="texture_idm:face:7", **patch)
    trial.run(tmp_path / "out")
    result = read_study(tmp_path / "out")
    assert result["photos"]["status"].tolist() == ["used", "used"]
    assert result.effects["estimate"].isna().all() and result["summary"]["percent"].isna().all()
    reasons = result["comparisons"].set_index("measure")["withheld"]
    assert "brighter" in reasons["lightness"] and "softer" in reasons["texture_idm"]
    assert "is withheld, since" in terminal_lines(result)[0]
    assert "were not taken alike" in render_report(result)


def test_new_lesions_are_a_measure_and_a_table(study, patch):
    text = "subject,day,photo\n1,0,a.png\n1,7,more.png\n"
    result = study(text, measures="spots", primary="new_spot_count:face:7", **patch).run()
    changes = result["changes"].query("day == 7").set_index("measure")["change"]
    assert changes["new_spot_count"] == result["tracks"]["status"].eq("new").sum() >= 2
    assert changes["resolved_spot_count"] == 0


def test_an_on_off_series_has_tracks_with_each_days_arm(study, patch):
    text = "day,on_treatment,photo\n0,no,a.png\n2,yes,more.png\n4,no,soft.png\n"
    tracks = study(text, measures="spots", **patch).run()["tracks"]
    added = tracks[tracks["track"].isin(tracks["track"][tracks["status"] == "new"])]
    assert {*added[["day", "arm", "status"]].itertuples(index=False)} == {
        (2, "on", "new"),
        (4, "off", "resolved"),
    }


def test_the_anchors_own_arm_counts_where_there_is_no_baseline(study, patch):
    rows = [f"{each},1,A,a.png\n{each},2,B,soft.png\n" for each in range(3)]
    text = "subject,period,arm,photo\n" + "".join(rows)
    result = study(text, measures="texture_idm", design="crossover", baseline="none", **patch).run()
    assert result["comparisons"]["withheld"].str.contains("focus").tolist() == [True]
    assert "<svg" not in render_report(result)


def test_a_series_goes_on_after_its_first_photo_is_refused(study, patch, tmp_path):
    (tmp_path / "broken.png").write_text("not a photo", encoding="utf-8")
    photos = ["broken", "a", "a", "a", "a", "more"]
    rows = [f"{day},{'yes' if day % 2 else 'no'},{name}.png\n" for day, name in enumerate(photos)]
    result = study("day,on_treatment,photo\n" + "".join(rows), measures="lightness", **patch).run()
    assert result["photos"]["status"].tolist() == ["refused", *["used"] * 5]


def test_another_instruments_values_are_not_averaged_with_a_photos(study, patch):
    text = "subject,day,photo,measure,value\n1,0,a.png,,\n1,7,soft.png,,\n"
    text += "1,0,,{0},210\n1,7,,{0},190\n"
    with pytest.raises(UsageError, match="cutis also measures"):
        study(text.format("redness"), **patch)
    result = study(text.format("Redness"), measures="redness", primary="Redness:face:7", **patch).run()
    assert len({each.title for each in result.overview.measures.values()}) == 2
    assert result.effects.set_index("measure")["estimate"]["Redness"] == -20


def test_a_simulated_picture_is_refused(study, portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.png")
    (tmp_path / "b.png").write_bytes(labelled_png(portrait, NOTICE))
    result = study("subject,day,photo\n1,0,a.png\n1,7,b.png\n", measures="lightness").run()
    assert result["photos"]["status"].tolist() == ["used", "refused"]
    assert result["exclusions"]["code"].tolist() == ["simulated"]


def test_a_simulation_is_shown_beside_follow_ups_of_its_own_view(study, trial, monkeypatch):
    result = study(trial("single")).run()
    rows = [("000", "A", "", day, view, "used", day == 0) for day in (0, 28) for view in ("left", "front")]
    photos = pd.DataFrame(rows, columns=["subject", "arm", "side", "visit", "view", "status", "is_anchor"])
    monkeypatch.setattr(
        "cutis.simulation.panel._person",
        lambda anchor, own, *_: SimpleNamespace(pairs={anchor["view"], *own["view"]}),
    )
    (person,) = left_out_people(replace(result, tables={**result.tables, "photos": photos}), "A", 1, None)
    assert person.pairs == {"front"}


def test_with_a_relative_manifest_every_table_names_photos_from_its_folder(patch, tmp_path, monkeypatch):
    (tmp_path / "broken.png").write_text("not a photo", encoding="utf-8")
    text = "subject,day,photo\n1,0,a.png\n1,7,soft.png\n1,14,broken.png\n"
    (tmp_path / "trial.csv").write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path.parent)
    Study(Path(tmp_path.name, "trial.csv"), measures="lightness", **patch).run(tmp_path / "out")
    for table, name in (("exclusions", "broken.png"), ("flags", "soft.png")):
        assert name in set(pd.read_csv(tmp_path / "out" / f"{table}.csv")["photo"])
        assert str(tmp_path.resolve() / name) in set(read_study(tmp_path / "out")[table]["photo"])

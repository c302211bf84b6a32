import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cutis.measures.catalogue import CATALOGUE
from cutis.photo.encode import labelled_png, to_uint8
from cutis.photo.provenance import NOTICE
from cutis.report.study.findings import terminal_lines
from cutis.report.study.page import render_report
from cutis.study.design import Design
from cutis.study.result import read_study
from cutis.study.stats.capture import shared_mismatches, withheld_estimates
from cutis.synthetic.plant import plain_skin, plant

TWO_ARMS = Design("parallel-group", ("A", "B"), "B")


def withheld(name, in_a, in_b, scatter=0.01):
    entries = pd.DataFrame({"arm": [*"A" * 8, *"B" * 8], "subject": range(16), "day": 28, "visit": 28})
    amounts = pd.DataFrame({name: np.repeat([in_a, in_b], 8) + scatter * np.tile([-1, 1], 8)})
    series = pd.DataFrame(
        [
            ("wrinkle_score", "face"),
            ("wrinkle_score", "forehead"),
            ("redness", "face"),
            ("acne_count", "face"),
        ]
    )
    table = withheld_estimates(shared_mismatches(amounts, entries, TWO_ARMS, 28), series, CATALOGUE, TWO_ARMS)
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


def test_a_simulated_picture_is_refused(study, portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.png")
    (tmp_path / "b.png").write_bytes(labelled_png(portrait, NOTICE))
    result = study("subject,day,photo\n1,0,a.png\n1,7,b.png\n", measures="lightness").run()
    assert result["photos"]["status"].tolist() == ["used", "refused"]
    assert result["exclusions"]["code"].tolist() == ["simulated"]

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from cutis.analysis.options import Options
from cutis.errors import PhotoError, UsageError
from cutis.measures.catalogue import CATALOGUE
from cutis.measures.noise import MATCHED_NOISE_FILE, reshoot_noise
from cutis.photo.encode import jpeg_bytes
from cutis.report.pair import pair_page
from cutis.study.noise import Noise, read_noise
from cutis.study.pair import Difference, compare_shots, measure_shot
from cutis.synthetic.plant import plain_skin, plant

OPTIONS = Options(measures="lightness,skin_area_mm2")


@pytest.fixture(scope="module")
def shots(portrait):
    """The face as it is, with darker skin, in much less light, and lit from one side."""
    skin = measure_shot(portrait, OPTIONS).analysis.masks["skin"][..., None]
    gains = (1, np.where(skin, 0.9, 1), 0.7, np.linspace(1.1, 0.4, portrait.shape[1])[:, None])
    return [
        measure_shot((portrait * gain).clip(0, 255).astype(np.uint8), OPTIONS, "<b>.png") for gain in gains
    ]


def on_face(comparison, measure="lightness"):
    return [each for each in comparison.differences if (each.region, each.measure) == ("face", measure)]


def test_without_a_study_there_is_no_verdict(shots):
    comparison = compare_shots(shots[0], shots[1])
    assert on_face(comparison)[0].change == pytest.approx(-6.3, abs=0.6)
    assert {each.verdict for each in comparison.differences} == {None}
    page = pair_page(comparison)
    assert "No verdict" in page and "Real" not in page and "&lt;b&gt;.png" in page


@pytest.mark.parametrize(("limit", "verdict"), [(1.0, "real"), (8.0, "within_noise")])
def test_a_difference_is_real_only_beyond_its_own_noise(shots, limit, verdict):
    comparison = compare_shots(shots[0], shots[1], Noise({("face", "lightness"): limit}))
    assert [each.verdict for each in comparison.differences if each.verdict] == [verdict]
    assert ("Real: lower" in pair_page(comparison)) == (verdict == "real")


def test_other_exposure_is_corrected(shots):
    comparison = compare_shots(shots[0], shots[2], Noise({("face", "lightness"): 1.0}))
    assert abs(on_face(comparison)[0].change) < 1
    assert "stops" in comparison.corrections[-1]


def test_light_from_another_side_is_not_a_real_change(shots):
    comparison = compare_shots(shots[0], shots[3], Noise({("left_cheek", "lightness"): 1.0}))
    assert [each.verdict for each in comparison.differences if each.verdict] == ["confounded"]
    assert "more from the right" in comparison.to_dict()["cautions"][-1]["reason"]


def test_a_change_in_one_small_patch_is_not_a_change_of_the_face(shots, portrait):
    x, y = shots[0].analysis.landmarks[50].astype(int)
    smudged = portrait.copy()
    smudged[y - 6 : y + 6, x - 6 : x + 6] = smudged[y - 6 : y + 6, x - 6 : x + 6] * 0.75
    options = Options(measures="unevenness")
    shots = [measure_shot(each, options) for each in (portrait, smudged)]
    found = compare_shots(*shots, noise := Noise({("right_cheek", "unevenness"): 0.01})).differences
    (cheek,) = (each for each in found if each.verdict)
    assert cheek.change > noise.limit("right_cheek", CATALOGUE["unevenness"], cheek.after, 1)
    assert cheek.verdict == "within_noise"


def test_the_limit_allows_for_many_verdicts_a_small_study_and_the_least_noise():
    key, measure = ("face", "wrinkle_score"), CATALOGUE["wrinkle_score"]

    def limit(sdc, verdicts=1, level=0.0, **more):
        return Noise({key: sdc}, **more).limit("face", measure, level, verdicts)

    assert limit(1000.0) == pytest.approx(1000)
    assert limit(1000.0, verdicts=100) == pytest.approx(1000 * 3.4808 / 1.96, rel=1e-3)
    assert limit(1000.0, df={key: 5}) == pytest.approx(1000 * 2.5706 / 1.96, rel=1e-3)
    assert limit(1000.0, df={key: 200}) == limit(1000.0, df={key: 6})
    assert 1 < limit(1e-6) < limit(1e-6, level=5000.0)


def test_every_measure_that_a_pair_of_faces_gives_has_its_matched_noise():
    unmatched = reshoot_noise().keys() - reshoot_noise(MATCHED_NOISE_FILE).keys()
    assert {CATALOGUE[name].group for name in unmatched} == {"pores", "youthfulness"}


def test_a_shift_that_a_whole_session_shares_is_noise(study, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        (each, day, "lightness", 60 + each + day / 7 + rng.normal(0, 0.1))
        for each in range(8)
        for day in (0, 28)
    ]
    table = pd.DataFrame(rows, columns=["subject", "day", "measure", "value"])
    study(table, title="Winter").run(tmp_path / "out")
    noise = read_noise(tmp_path / "out" / "reliability.csv")
    assert noise.limits["face", "lightness"] == pytest.approx(1.96 * 4, rel=0.05)
    assert noise.study == "Winter"


def test_the_noise_of_whole_faces_gives_a_close_up_no_verdict():
    skin = plant(plain_skin((400, 400), 0.15), spots=15, pores_per_mm2=0.5).view.rgb
    shot = measure_shot(skin, replace(OPTIONS, closeup=True, mm_per_px=0.15))
    rows = (
        "measure,region,basis,sdc,models\nlightness,face,between days,1,m\nlightness,chin,between days,1,m\n"
    )
    comparison = compare_shots(shot, shot, read_noise("booth.csv", rows.encode()))
    assert {each.verdict for each in comparison.differences} == {None}
    assert (comparison.study, comparison.cautions[-1][0]) == ("booth.csv", "other_framing")


def test_only_shared_skin_is_compared(shots, portrait):
    fringed = portrait.copy()
    fringed[:235] = portrait[60, 300]
    fringed[170:235] //= 4
    comparison = compare_shots(shots[0], measure_shot(fringed, OPTIONS))
    (area,) = on_face(comparison, "skin_area_mm2")
    assert area.before == pytest.approx(area.after)
    assert area.before < 0.95 * shots[0].analysis.regions["face"]["skin_area_mm2"]


def test_noise_of_half_faces_judges_half_faces(shots):
    noise = Noise({("face", "lightness"): 1.0, ("cheek", "lightness"): 1.0})
    halves = on_face(compare_shots(shots[0], shots[0], noise), "skin_area_mm2")
    assert [each.side for each in halves] == ["left", "right"]
    assert sum(each.before for each in halves) == pytest.approx(shots[0].analysis.tally.area_mm2.sum(), 1e-3)


@pytest.mark.parametrize(("column", "judged"), [("", False), ("cutis-0", False), ("ours", True), (" ", True)])
def test_noise_of_another_detector_gives_features_no_verdict(portrait, column, judged):
    shot = measure_shot(portrait, Options(measures="lightness,acne_count"))
    models = " ".join(shot.analysis.models.values()) if column == "ours" else column
    rows = "".join(f"{name},face,between days,2,{models}\n" for name in ("lightness", "acne_count"))
    noise = read_noise("upload", f"measure,region,basis,sdc,{'models' if column else 'n'}\n{rows}".encode())
    comparison = compare_shots(shot, shot, noise)
    verdicts = {each.measure: each.verdict for each in comparison.differences if each.region == "face"}
    assert (verdicts["lightness"], verdicts["acne_count"]) == (
        "within_noise",
        "within_noise" if judged else None,
    )
    assert ("another detector" in pair_page(comparison)) != judged


@pytest.mark.parametrize("mm_per_px", [0.16, 0.2])
def test_a_slight_blur_in_a_close_up_is_no_real_change_though_noise_hides_some_of_it(mm_per_px):
    skin = plant(plain_skin((400, 400), mm_per_px), spots=15, pores_per_mm2=0.5).view.rgb
    options, rng = (
        Options(measures="texture_idm", closeup=True, mm_per_px=mm_per_px),
        np.random.default_rng(0),
    )
    first, same, soft = (
        measure_shot(jpeg_bytes((rgb + rng.normal(0, 0.006, rgb.shape)).clip(0, 1), 90), options)
        for rgb in (skin, skin[30:, 37:], cv2.GaussianBlur(skin, (0, 0), 0.8)[30:, 37:])
    )
    noise = Noise({("face", "texture_idm"): 0.005})
    assert compare_shots(first, same, noise).cautions == ()
    for pair, way in (((first, soft), "softer"), ((soft, first), "sharper")):
        comparison = compare_shots(*pair, noise)
        assert [(code, way in reason) for code, reason in comparison.cautions] == [("focus", True)]
        assert on_face(comparison, "texture_idm")[0].verdict == "confounded"


def test_a_close_up_of_other_skin_is_refused(shots):
    skin = plant(plain_skin((400, 400), 0.15), spots=15, pores_per_mm2=0.5).view.rgb
    with pytest.raises(PhotoError, match="same patch"):
        compare_shots(shots[0], measure_shot(skin, replace(OPTIONS, closeup=True)))


def test_noise_is_that_between_days(study, trial, tmp_path):
    table = study(trial(repeats=2)).run(tmp_path / "out")["reliability"].set_index("basis")
    expected = {("face", "acne_count"): pytest.approx(table["sdc"]["between days"], 1e-4)}
    assert read_noise(tmp_path / "out" / "reliability.csv").limits == expected
    assert read_noise("upload", (tmp_path / "out" / "results.xlsx").read_bytes()).limits == expected


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("measure,region,basis,sdc\nacne_count,face,within a day,2", "no day-to-day noise"),
        ("measure,region,basis,sdc\nacne_count,face,between days,0", "no day-to-day noise"),
        ("measure,region,day\nacne_count,face,28", "reliability.csv"),
    ],
)
def test_a_table_without_noise_is_refused(text, advice):
    with pytest.raises(UsageError, match=advice):
        read_noise("upload", text.encode())


@pytest.mark.parametrize("name", ["reliability.csv", "results.xlsx"])
def test_a_study_too_small_for_any_noise_says_so(study, trial, tmp_path, name):
    study(trial("single", subjects=3)).run(tmp_path / "out")
    with pytest.raises(UsageError, match="six or more people"):
        read_noise(tmp_path / "out" / name)


def test_a_real_change_in_a_soft_count_is_not_shown_as_zero(astronaut):
    shot = measure_shot(astronaut, OPTIONS)
    soft = Difference("", "face", "acne_count", 2.0, 2.4, 0.4, 0.3, "real")
    page = pair_page(replace(compare_shots(shot, shot), differences=(soft,)))
    assert ">2<" in page and ">+0.400<" in page

from dataclasses import replace

import numpy as np
import pytest

from cutis.analysis.options import Options
from cutis.errors import PhotoError, UsageError
from cutis.report.pair import pair_page
from cutis.study.noise import Noise, read_noise
from cutis.study.pair import Difference, compare_shots, measure_shot

OPTIONS = Options(measures="lightness,skin_area_mm2")


@pytest.fixture(scope="module")
def shots(portrait):
    """The face as it is, a little darker, and in much less light."""
    return [measure_shot((portrait * gain).astype(np.uint8), OPTIONS, "<b>.png") for gain in (1, 0.96, 0.7)]


def on_face(comparison, measure="lightness"):
    return [each for each in comparison.differences if (each.region, each.measure) == ("face", measure)]


def test_without_a_study_there_is_no_verdict(shots):
    comparison = compare_shots(shots[0], shots[1])
    assert on_face(comparison)[0].change == pytest.approx(-2.5, abs=0.6)
    assert {each.verdict for each in comparison.differences} == {None}
    page = pair_page(comparison)
    assert "No verdict" in page and "Real" not in page and "&lt;b&gt;.png" in page


@pytest.mark.parametrize(("limit", "verdict"), [(1.0, "real"), (4.0, "within_noise")])
def test_a_difference_is_real_only_beyond_its_own_noise(shots, limit, verdict):
    comparison = compare_shots(shots[0], shots[1], Noise({("face", "lightness"): limit}))
    assert [each.verdict for each in comparison.differences if each.verdict] == [verdict]
    assert ("Real: lower" in pair_page(comparison)) == (verdict == "real")


def test_other_light_is_not_a_real_change(shots):
    comparison = compare_shots(shots[0], shots[2], Noise({("face", "lightness"): 1.0}))
    assert on_face(comparison)[0].verdict == "confounded"
    assert "darker" in comparison.to_dict()["cautions"][0]["reason"]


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


def test_a_close_up_is_not_compared_with_a_face(shots, portrait):
    with pytest.raises(PhotoError, match="same side"):
        compare_shots(shots[0], measure_shot(portrait[300:380, 190:260], replace(OPTIONS, closeup=True)))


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

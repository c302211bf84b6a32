import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis as library
from cutis.training.evaluation.output import COLOURS
from cutis.training.evaluation.scores import headline_interval, pool, score_photo
from cutis.training.labels.place import Marks

WITHOUT_TORCH = """
import sys

class Missing:
    def find_spec(name, path, target):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Missing)
from cutis.cli import main
main()
"""


def lesions(*columns, within=None):
    return Marks(np.zeros((20, 100), bool), np.array([[x, 10, 2, 1] for x in columns]).reshape(-1, 4), within)


def test_nothing_outside_the_labelled_regions_counts():
    left = np.indices((20, 100))[1] < 50
    assert score_photo("acne", lesions(10, 80), lesions(10, within=left)).headline == 1
    assert score_photo("acne", lesions(10, 80), lesions(10)).headline == pytest.approx(2 / 3)


def test_the_interval_holds_the_pooled_score_and_narrows_with_more_people():
    people = [score_photo("acne", lesions(10, 30), lesions(10, x)) for x in (30, 60) * 5]
    (low, high), (lower, higher) = headline_interval(people * 10), headline_interval(people)
    assert lower < low < pool(people).headline == 0.75 < high < higher


def test_scores_by_tone_beside_the_baseline_with_a_sheet(clinic, cutis, tmp_path):
    rows = cutis("evaluate", clinic.folder, "-o", tmp_path, "--json", *clinic.flags).rows
    assert [row["detector"] for row in rows if row["skin_tone"] == "all"] == ["shipped", "classical"]
    assert sorted(row["photos"] for row in rows if row["detector"] == "classical") == [4, 6, 10]
    assert rows[0]["f1"] > 0.3
    assert rows[0]["labels_on_skin"] > 0.9
    assert pd.read_csv(tmp_path / "scores.csv")["iou"].tolist() == pytest.approx([row["iou"] for row in rows])
    photos = pd.read_csv(tmp_path / "photos.csv").query("detector == 'shipped'")
    assert photos["labelled"].sum() == clinic.lesions
    sheet = np.asarray(Image.open(tmp_path / "worst-acne.png"))[60:].astype(int)
    assert (np.abs(sheet - COLOURS["missed"]).max(-1) < 60).any()


def test_an_analysis_scores_perfectly_against_itself(clinic, cutis, tmp_path):
    path = shutil.copy(clinic.folder / "p2_1.png", tmp_path)
    found = library.analyze(path, closeup=True, mm_per_px=clinic.mm_per_px).lesions["acne"]
    rows = [f"p2_1,{lesion.x},{lesion.y},{lesion.radius}" for lesion in found]
    (tmp_path / "acne.csv").write_text("\n".join(["photo,x,y,radius", *rows]))
    assert cutis("evaluate", tmp_path, "--json", *clinic.flags).rows[0]["f1"] == 1


def test_the_labels_of_a_photo_with_no_face_count_as_missed(photo, cutis, tmp_path):
    photo("a.jpg", (400, 400))
    (tmp_path / "b.jpg").write_text("not a photo")
    (tmp_path / "acne.csv").write_text("photo,x,y\na,50,50\nb,50,50")
    result = cutis("evaluate", tmp_path, "--json", "--workers", 1, status=1)
    assert (result.rows[0]["photos"], result.rows[0]["recall"], result.rows[0]["labels_on_skin"]) == (1, 0, 0)
    assert "a.jpg" in result.err
    assert "b.jpg" in result.err


def test_only_training_needs_pytorch(clinic, tmp_path):
    def without_torch(*arguments):
        command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, [*arguments, *clinic.flags])]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    one = clinic.folder / "p0_0.png"
    assert without_torch("label", "propose", one, "-o", tmp_path / "round").returncode == 0
    assert "lesion F1" in without_torch("evaluate", tmp_path / "round", "--accept-unchecked").stdout
    refused = without_torch("train", clinic.folder, "-o", tmp_path / "model")
    assert (refused.returncode, "[train]" in refused.stderr) == (2, True)


def test_a_run_that_scores_nothing_keeps_the_earlier_results(clinic, cutis, tmp_path):
    photo, labels, out = clinic.folder / "p0_0.png", tmp_path / "marks.csv", tmp_path / "out"
    call = ("evaluate", photo, "--labels", labels, "-o", out, *clinic.flags)
    labels.write_text("photo,kind,x,y\np0_0.png,acne,50,50\n", encoding="utf-8")
    cutis(*call)
    scores = (out / "scores.csv").read_bytes()
    labels.write_text("photo,kind,x,y\np0_0.png,acne,5000,50\n", encoding="utf-8")
    with pytest.raises(library.UsageError, match="no photo could be scored"):
        cutis(*call)
    assert (out / "scores.csv").read_bytes() == scores


def test_rated_photos_of_one_name_keep_their_folders(clinic, cutis, tmp_path):
    names = [f"P{number}/day0.png" for number in range(5)]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir()
        shutil.copy(clinic.folder / f"p{number}_0.png", tmp_path / name)
    pd.DataFrame({"photo": names, "rating": range(5)}).to_csv(tmp_path / "rated.csv", index=False)
    cutis(
        "evaluate",
        "--ratings",
        tmp_path / "rated.csv",
        "--feature=acne",
        "-o",
        tmp_path / "out",
        *clinic.flags,
    )
    assert pd.read_csv(tmp_path / "out/rated_photos.csv")["photo"].tolist() == names

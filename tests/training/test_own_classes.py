"""A lab can bring a class that cutis does not know, but only by asking for it."""

import numpy as np
import pytest

import cutis as library
from cutis.errors import UsageError
from cutis.features.model import read_model
from cutis.photo.encode import png_bytes
from cutis.training.labels.dataset import DataOptions, open_dataset


def marks(folder, **options):
    with open_dataset([folder], DataOptions(**options)) as dataset:
        (sample,) = dataset.samples
    return {feature: len(drawings[0].shapes) for feature, drawings in sample.labels.items()}


@pytest.fixture
def labelled(photo, tmp_path):
    def write(*kinds, name="marks.csv"):
        photo("a.jpg")
        rows = [f"a,9,9,{kind}" for kind in kinds] or ["a,9,9"]
        (tmp_path / name).write_text("\n".join(["photo,x,y,kind" if kinds else "photo,x,y", *rows]))
        return tmp_path

    return write


def test_an_own_class_takes_the_usual_spellings_and_rules(labelled):
    folder = labelled("Scar", "scars", "keloid", "papule", "uncertain")
    assert marks(folder, features=["Scars,acne"], classes=["keloid=scar"]) == {"acne": 2, "scars": 3}


def test_numbered_classes_stay_apart(labelled):
    folder = labelled("grade1", "Grade1", "grade2")
    assert marks(folder, features=["grade1,grade2"]) == {"grade1": 2, "grade2": 1}
    with pytest.raises(UsageError, match="unknown class 'grade2'"):
        marks(folder, features=["grade1"])


def test_marks_with_no_class_take_the_one_asked_for(labelled):
    assert marks(labelled(), features=["scars"]) == {"scars": 1}


def test_a_class_that_resembles_a_feature_is_confirmed_by_the_file_name(labelled):
    assert marks(labelled(name="sores.csv"), features=["sores"]) == {"sores": 1}


def test_a_mask_is_named_after_an_own_class(photo, tmp_path):
    photo("a.jpg")
    (tmp_path / "a_ice_pick_scars.png").write_bytes(png_bytes(np.eye(80, 120, dtype=bool)))
    assert marks(tmp_path, features=["ice pick scars"]).keys() == {"ice_pick_scars"}


@pytest.mark.parametrize(
    ("kinds", "options", "advice"),
    [
        (["scar"], {}, "name it with --feature"),
        (["scar"], {"features": ["scras"]}, "unknown class 'scar'"),
        (["acne"], {"features": ["acnee"]}, "do not mark acnee on these photos: they mark acne"),
        ([], {"features": ["acnee"]}, "did you mean acne"),
        (["texture"], {"features": ["texture"]}, "clashes"),
        (["keloid"], {"classes": ["keloid=scars"]}, "a class that you name with --feature"),
        *(
            (["acne"], {"features": [name]}, "cannot be a feature")
            for name in ("roi", "skin", "2", "a_centres")
        ),
    ],
)
def test_a_typo_or_a_class_that_was_not_asked_for_is_refused(labelled, kinds, options, advice):
    with pytest.raises(UsageError, match=advice):
        marks(labelled(*kinds), **options)


def test_an_own_class_is_trained_scored_measured_and_proposed(clinic, cutis, tmp_path, copy_folder):
    pytest.importorskip("torch")
    photos, model = copy_folder(clinic.folder, tmp_path / "photos"), tmp_path / "ours"
    table = photos / "lesions.csv"
    table.write_text(table.read_text("utf-8").replace("acne", "Scar"))

    short = "--steps", 150, "--batch", 2, "--learning-rate", 0.01, "--test", 3
    assert (
        "scars: threshold"
        in cutis("train", photos, "-o", model, "--feature", "scars", *short, *clinic.flags).out
    )
    assert read_model(model).credits == ()  # It owes nothing to the shipped model's data.

    rows = cutis("evaluate", photos, "--model", model, "-o", tmp_path, "--json", *clinic.flags).rows
    assert {(row["feature"], row["detector"]) for row in rows} == {("scars", "model")}
    assert rows[0]["photos"] == 3
    assert rows[0]["f1"] > 0.4
    assert (tmp_path / "worst-scars.png").exists()
    with pytest.raises(UsageError, match="but not scars"):
        cutis("evaluate", photos, "--feature", "scars", *clinic.flags)

    analysis = library.analyze(photos / "p2_1.png", closeup=True, mm_per_px=clinic.mm_per_px, model=model)
    assert analysis.regions["face"]["scars_count"] == len(analysis.lesions["scars"]) > 3

    cutis("label", "propose", photos / "p2_1.png", "-o", tmp_path / "round", "--model", model, *clinic.flags)
    proposed = marks(tmp_path / "round", model=model, accept_unchecked=True)
    assert proposed["scars"] == len(analysis.lesions["scars"])

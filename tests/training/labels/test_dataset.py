import json
import shutil

import numpy as np
import pytest

from cutis.errors import UsageError
from cutis.photo.encode import png_bytes
from cutis.training.labels.dataset import DataOptions, open_dataset
from cutis.training.photos import labelled_marks


def table(path, *rows, header="photo,kind,x,y"):
    path.write_text("\n".join([header, *rows]))
    return path


def load(*paths, **options):
    with open_dataset(paths, DataOptions(**options)) as dataset:
        return dataset


def counts(dataset):
    marks = {sample.name: labelled_marks(sample, (120, 80)) for sample in dataset.samples}
    return {name: {feature: len(m.lesions) for feature, m in own.items()} for name, own in marks.items()}


def test_uncertain_counts_for_acne_and_for_spots(photo, tmp_path):
    photo("a.jpg")
    table(tmp_path / "l.csv", "a,acne,5,5", "a,Uncertain,20,5", "a,freckles,40,5", "a,Dark spot,60,5")
    assert counts(load(tmp_path)) == {"a.jpg": {"acne": 2, "spots": 3}}


def test_masks_of_related_classes_add_up(photo, tmp_path):
    photo("a.jpg")
    for column, name in enumerate(["papules", "pustules", "uncertain"]):
        mask = np.zeros((80, 120), bool)
        mask[5:9, 10 * column : 10 * column + 4] = True
        (tmp_path / f"a_{name}.png").write_bytes(png_bytes(mask))
    assert counts(load(tmp_path)) == {"a.jpg": {"acne": 3}}


def test_a_photo_without_labels_is_not_a_clear_one(photo, tmp_path):
    for name in "abc":
        photo(f"{name}.jpg")
    table(tmp_path / "l.csv", "a.jpg,acne,5,5", "b.jpg,,,", "gone.jpg,acne,5,5")
    dataset = load(tmp_path)
    assert counts(dataset) == {"a.jpg": {"acne": 1}, "b.jpg": {"acne": 0}}
    assert "gone.jpg" in dataset.notes[0]
    assert "c.jpg" in dataset.notes[1]
    assert counts(load(tmp_path, unlisted_are_clear=True))["c.jpg"] == {"acne": 0}


def test_a_table_of_acne_says_nothing_of_spots(photo, tmp_path):
    photo("a.jpg"), photo("b.jpg")
    table(tmp_path / "one.csv", "a,acne,5,5")
    table(tmp_path / "two.csv", "b,mole,5,5")
    assert counts(load(tmp_path)) == {"a.jpg": {"acne": 1}, "b.jpg": {"spots": 1}}
    with pytest.raises(UsageError, match="do not mark wrinkles"):
        load(tmp_path, features=["wrinkles"])


def test_rules_settle_unknown_classes(photo, tmp_path):
    photo("a.jpg")
    table(tmp_path / "l.csv", "a,Pickel,5,5", "a,scar,9,9")
    assert counts(load(tmp_path, classes=["pickel=acne", "Scar=ignore"])) == {"a.jpg": {"acne": 1}}


def test_later_labels_replace_earlier_ones_even_on_a_copy(photo, tmp_path):
    original = photo("one/a.jpg")
    shutil.copy(original, photo("two/renamed.jpg"))
    table(tmp_path / "one/l.csv", "a,acne,5,5", "a,spot,9,9")
    table(tmp_path / "two/l.csv", "renamed,acne,5,5", "renamed,acne,30,5")
    assert counts(load(tmp_path / "one", tmp_path / "two")) == {"a.jpg": {"acne": 2, "spots": 1}}


def test_namesakes_get_their_own_labels(photo, tmp_path):
    for name in ("p1/front.jpg", "p2/front.jpg", "p3/side.jpg"):
        photo(f"photos/{name}")
    rows = [
        "D:\\x\\p1\\front.jpg,acne,5,5",
        "p2/front.jpg,,,",
        "p3/front.jpg,acne,5,5",
        "p4/front.jpg,acne,9,9",
    ]
    labels = table(tmp_path / "l.csv", *rows)
    expected = {"p1/front.jpg": {"acne": 1}, "p2/front.jpg": {"acne": 0}}
    assert counts(load(tmp_path / "photos", labels=[labels])) == expected
    assert counts(load(tmp_path / "photos/p2", labels=[labels])) == {"front.jpg": {"acne": 0}}
    with pytest.raises(UsageError, match="could be"):
        load(tmp_path / "photos", labels=[table(labels, "front.jpg,acne,5,5")])


def test_yolo_splits_with_equal_names_stay_apart(photo, tmp_path):
    (tmp_path / "data.yaml").write_text("names: [acne]")
    for split, lines in (("train", 2), ("val", 0)):
        photo(f"images/{split}/1.jpg")
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / "labels" / split / "1.txt").write_text("0 0.5 0.5 0.1 0.1\n" * lines)
    assert counts(load(tmp_path)) == {"images/train/1.jpg": {"acne": 2}, "images/val/1.jpg": {"acne": 0}}


def test_a_photo_in_a_folder_named_for_a_class_is_no_mask(photo, tmp_path):
    photo("acne/a.png")
    assert counts(load(table(tmp_path / "acne/l.csv", "a.png,5,5", header="photo,x,y"))) == {
        "a.png": {"acne": 1}
    }
    assert counts(load(tmp_path)) == {"acne/a.png": {"acne": 1}}


def test_the_masks_of_an_analysis_are_labels_only_on_request(photo, tmp_path):
    photo("a.jpg")
    (tmp_path / "out/a/masks").mkdir(parents=True)
    (tmp_path / "out/a/result.json").write_text("{}")
    (tmp_path / "out/a/masks/acne.png").write_bytes(png_bytes(np.eye(80, 120, dtype=bool)))
    with pytest.raises(UsageError, match="found no"):
        load(tmp_path)
    assert counts(load(tmp_path, labels=[tmp_path / "out"])) == {"a.jpg": {"acne": 1}}


def test_a_labelme_file_follows_its_renamed_photo(photo, tmp_path):
    photo("new.jpg")
    shape = {"label": "acne", "shape_type": "point", "points": [[5, 5]]}
    (tmp_path / "new.json").write_text(json.dumps({"imagePath": "old.jpg", "shapes": [shape]}))
    assert counts(load(tmp_path)) == {"new.jpg": {"acne": 1}}


def test_subjects_come_from_a_column_a_pattern_or_a_table(photo, tmp_path):
    for name in ("p07_l", "P7_r", "p8_l"):
        photo(f"photos/{name}.jpg")
    rows = ["p07_l,acne,5,5,Ann", "P7_r,acne,5,5,ann ", "p8_l,acne,5,5,Bo"]
    table(tmp_path / "photos/l.csv", *rows, header="photo,kind,x,y,Patient")
    people = table(
        tmp_path / "s.csv", "p07_l.jpg,007,iv", "p7_r.jpg,7,IV", "p8_l.jpg,8,", header="photo,subject,tone"
    )
    for options in ({}, {"subject_pattern": "^(.+?)_"}, {"subjects": people}):
        first, second, third = load(tmp_path / "photos", **options).samples
        assert first.person == second.person != third.person
    assert (first.skin_tone, third.skin_tone) == ("IV", "not given")
    with pytest.raises(UsageError, match="no row for"):
        load(tmp_path / "photos", subjects=table(people, "p8_l,8", header="photo,subject"))


@pytest.mark.parametrize(
    ("folder", "photos", "lesions"),
    [("acne", 243, 6677), ("spots", 200, 851), ("wrinkles", 18, 0), ("pores", 1, 0)],
)
def test_the_public_sets_are_read_as_they_are(folder, photos, lesions, data):
    samples = load(data / "eval" / folder).samples
    assert len(samples) == photos
    assert sum(len(d.shapes) for s in samples for drawn in s.labels.values() for d in drawn) == lesions

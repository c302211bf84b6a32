import json
import shutil
from collections import Counter
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.ndimage import binary_fill_holes

from cutis.errors import UsageError
from cutis.photo.encode import png_bytes, to_uint8
from cutis.synthetic.plant import plain_skin, plant
from cutis.training.curation.balance import Content, pick_next
from cutis.training.curation.tracing import to_shapes
from cutis.training.evaluation.scores import score_photo
from cutis.training.labels.dataset import DataOptions, open_dataset
from cutis.training.labels.place import Marks, paint


@pytest.fixture(scope="module")
def proposed(clinic, cutis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proposed")
    cutis("label", "propose", clinic.folder, "-o", folder, "--feature", "acne", *clinic.flags)
    return folder


@pytest.fixture
def round_(proposed, tmp_path, copy_folder):
    return copy_folder(proposed, tmp_path / "round")


def edit(path, change):
    content = json.loads(path.read_text("utf-8"))
    change(content)
    path.write_text(json.dumps(content))


def exported(round_):
    """The round as CVAT gives it back."""
    tree = ElementTree.parse(round_ / "for-cvat/annotations.xml")
    meta = "<meta><job><labels><label><name>checked</name></label></labels></job></meta>"
    tree.getroot().insert(1, ElementTree.fromstring(meta))
    return tree


def names(*paths, **options):
    with open_dataset(paths, DataOptions(**options)) as dataset:
        return [sample.name for sample in dataset.samples]


def test_only_changed_or_ticked_proposals_become_labels(round_, cutis):
    assert names(round_) == []
    assert len(names(round_, accept_unchecked=True)) == 10
    added = {"label": "uncertain", "shape_type": "point", "points": [[5, 5]]}
    edit(round_ / "p0_0.json", lambda content: content["flags"].update(checked=True))
    edit(round_ / "p1_0.json", lambda content: content["shapes"].pop())
    edit(round_ / "p2_0.json", lambda content: content["shapes"].append(added))
    assert names(round_) == ["p0_0.png", "p1_0.png", "p2_0.png"]
    row = cutis("label", "status", round_, "--json").rows[0]
    assert [row[key] for key in ("checked", "unchecked", "removed", "added")] == [3, 7, 1, 1]


def test_a_note_names_only_options_that_its_command_has(round_, clinic, cutis):
    assert "--" not in cutis("label", "status", round_).err
    assert "--accept-unchecked" in cutis("label", "balance", round_, *clinic.flags).err
    assert cutis("label", "balance", round_, "--accept-unchecked", "--json", *clinic.flags).rows


def test_corrections_come_back_from_cvat(round_, clinic, tmp_path):
    tree = exported(round_)
    images = tree.findall("image")
    images[1].find("ellipse").set("rx", "15")
    ElementTree.SubElement(images[2], "tag", label="checked")
    tree.write(tmp_path / "export.xml")
    assert names(round_, labels=[tmp_path / "export.xml"]) == ["p0_1.png", "p1_0.png"]
    with open_dataset([clinic.folder, round_, tmp_path / "export.xml"]) as dataset:
        files = [sample.labels["acne"][0].file.suffix for sample in dataset.samples]
    assert files == [".csv", ".xml", ".xml", *[".csv"] * 7]


def test_corrections_replace_the_first_labels_of_the_original(round_, clinic):
    edit(round_ / "p0_0.json", lambda content: content["shapes"].clear())
    with open_dataset([clinic.folder, round_]) as dataset:
        corrected, *others = dataset.samples
    assert corrected.path == clinic.folder / "p0_0.png"
    assert corrected.labels["acne"][0].shapes == ()
    assert [sample.labels["acne"][0].file.name for sample in others] == ["lesions.csv"] * 9


def test_a_round_may_be_named_as_the_labels(round_, clinic):
    edit(round_ / "p0_0.json", lambda content: content["shapes"].clear())
    assert names(clinic.folder, labels=[round_]) == ["p0_0.png"]


def test_apart_from_its_round_only_a_ticked_proposal_counts(round_, clinic, tmp_path, copy_folder):
    edit(round_ / "p1_0.json", lambda content: content["flags"].update(checked=True))
    back = copy_folder(round_, tmp_path / "back", ignore=shutil.ignore_patterns("*.png", "pro*", "for*"))
    assert names(clinic.folder, labels=[back]) == ["p1_0.png"]
    exported(round_).write(tmp_path / "export.xml")
    assert names(clinic.folder, labels=[tmp_path / "export.xml"]) == []


def test_proposing_again_never_touches_a_persons_work(round_, clinic, cutis, tmp_path):
    edit(round_ / "p0_0.json", lambda content: content["shapes"].clear())
    before = (round_ / "p0_0.json").read_bytes()
    Image.open(clinic.folder / "p0_0.png").rotate(180).save(tmp_path / "p0_0.png")
    printed = cutis("label", "propose", clinic.folder, tmp_path / "p0_0.png", "-o", round_, *clinic.flags).out
    assert "1 proposed" in printed
    assert (round_ / "p0_0.json").read_bytes() == before
    assert len(list(round_.glob("*.json"))) == 11
    with pytest.raises(UsageError, match="holds other files"):
        cutis("label", "propose", clinic.folder, "-o", clinic.folder, *clinic.flags)


def test_a_copy_is_upright_and_has_no_exif(clinic, cutis, tmp_path):
    exif, upright = Image.Exif(), Image.open(clinic.folder / "p0_0.png")
    exif[0x0112], exif[0x010F] = 6, "Maker"
    upright.rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    cutis("label", "propose", tmp_path / "a.png", "-o", tmp_path / "round", *clinic.flags)
    copy = Image.open(tmp_path / "round/a.png")
    assert (np.asarray(copy) == np.asarray(upright)).all()
    assert not copy.getexif()


def test_a_newer_round_is_refused(round_):
    edit(round_ / "proposals/p0_0.json", lambda content: content.update(version=99))
    with pytest.raises(UsageError, match="newer cutis"):
        names(round_)


def test_agreement_between_labellers(photo, cutis, tmp_path):
    photo("a.jpg"), photo("b.jpg")
    rows = ["a,Ann,10,10", "a,Ann,50,10", "a,Ann,90,10", "a,Bo,12,10", "b,Ann,10,10"]
    (tmp_path / "acne.csv").write_text("\n".join(["photo,annotator,x,y", *rows]))
    (row,) = cutis("label", "agreement", tmp_path, "--json", "--workers", 1).rows
    assert (row["photos"], row["f1"], row["count_bias"]) == (1, 0.5, 2)


def test_two_untouched_proposals_are_no_agreement(round_, proposed, cutis):
    with pytest.raises(UsageError, match="no two labellers"):
        cutis("label", "agreement", round_, proposed, "--workers", 1)


def test_balance_places_labels_on_the_face(astronaut, cutis, tmp_path):
    face = cv2.resize(astronaut[20:240, 120:340], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    (tmp_path / "a.png").write_bytes(png_bytes(face))
    (tmp_path / "acne.csv").write_text("photo,x,y\na,300,440\na,315,440\na,225,325\na,5,5")
    rows = cutis("label", "balance", tmp_path, "--json", "--workers", 1).rows
    regions = {row["group"]: row["amount"] for row in rows if row["by"] == "region" and row["amount"]}
    assert regions == {"chin": 2, "cheek": 1, "other": 1}
    assert sum(row["photos"] for row in rows if row["by"] == "skin tone") == 1


def test_the_next_photos_fill_the_long_tail():
    def content(tone="light", **amounts):
        return Content(tone, {"wrinkles": Counter(amounts)})

    pool = {
        "more of the same": content(under_eye=300, cheek=200),
        "forehead": content(forehead=60),
        "forehead again": content(forehead=50),
        "crow's feet": content(crows_feet=25),
        "dark skin": content("dark", under_eye=20),
    }
    picks = pick_next([content(under_eye=80, cheek=40)] * 30, list(pool.items()), 4)
    assert [pick.sample for pick in picks] == ["forehead", "crow's feet", "dark skin", "forehead again"]
    assert picks[0].reason.startswith("wrinkles on forehead")


def test_next_skips_labelled_photos_and_starts_a_round(clinic, cutis, tmp_path, copy_folder):
    done = copy_folder(clinic.folder, tmp_path / "done", ignore=shutil.ignore_patterns("p4*"))
    arguments = clinic.folder, "--labelled", done, "-o", tmp_path / "round", "--json", *clinic.flags
    assert len(cutis("label", "next", *arguments).rows) == 2
    assert sorted(path.stem for path in (tmp_path / "round").glob("*.json")) == ["p4_0", "p4_1"]


def test_weak_masks_are_labels_and_are_never_overwritten(cutis, tmp_path):
    planted = plant(plain_skin((300, 300), 0.1), pores_per_mm2=0.5)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.png").write_bytes(png_bytes(to_uint8(planted.view.rgb)))
    arguments = "label", "weak", tmp_path / "photos", "-o", tmp_path / "weak", "--closeup", "--workers", 1
    assert "too coarse for pores" in cutis(*arguments, "--mm-per-px", 0.3, status=1).err
    cutis(*arguments, "--mm-per-px", 0.1)
    assert names(tmp_path / "photos", labels=[tmp_path / "weak"], features=["pores"]) == ["a.png"]
    assert "0 written" in cutis(*arguments, "--mm-per-px", 0.1).out


def redrawn(feature, mask):
    canvas = np.zeros_like(mask)
    for shape in to_shapes(feature, Marks(mask)):
        paint(shape, canvas)
    return canvas


@given(arrays(bool, (8, 8)))
def test_outlines_keep_a_masks_pixels(mask):
    assert (redrawn("pores", mask) == binary_fill_holes(mask)).all()


def test_branching_wrinkles_become_a_few_lines():
    mask = np.zeros((300, 1024), np.uint8)
    cv2.ellipse(mask, (300, 50), (200, 100), 0, 0, 180, 1, 4)
    cv2.line(mask, (300, 150), (330, 280), 1, 4)
    cv2.line(mask, (700, 20), (900, 200), 1, 4)
    assert len(to_shapes("wrinkles", Marks(mask > 0))) == 3
    assert score_photo("wrinkles", Marks(redrawn("wrinkles", mask > 0)), Marks(mask > 0)).headline > 0.98


def test_a_new_folder_that_finder_has_opened_can_take_a_round(clinic, cutis, tmp_path):
    (tmp_path / ".DS_Store").touch()
    assert (
        "1 proposed"
        in cutis("label", "propose", clinic.folder / "p0_0.png", "-o", tmp_path, *clinic.flags).out
    )

"""Regions and exclusions that a user drew in LabelMe."""

import base64
import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.analysis.own_regions import DrawnOnPhoto, regions_for, with_regions
from cutis.analysis.pipeline import measure_face, open_face
from cutis.face.drawn import Drawn
from cutis.measures.tally import Tally, region_sums
from cutis.photo.encode import png_bytes, to_uint8
from cutis.synthetic.plant import plain_skin

BROW = [[260, 200], [350, 200], [350, 240], [260, 240]]  # On the portrait's forehead
PATCH = cutis.Options(closeup=True, mm_per_px=0.1, measures="area,lightness")


def shape(label, points, kind="polygon", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def labelme(*shapes, photo="skin.png", size=(400, 300), data=None):
    content = {"shapes": shapes, "imagePath": photo, "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps(content | {"imageData": data and base64.b64encode(data).decode()}).encode()


@pytest.fixture(scope="module")
def skin():
    """40 by 30 mm, with a darker left half."""
    rgb = plain_skin((400, 300), 0.1, (0.8, 0.6, 0.5), 0).rgb
    return to_uint8(rgb * np.where(np.arange(400) < 200, 0.93, 1)[:, None])


@pytest.fixture(scope="module")
def patch(skin):
    return open_face(skin, PATCH)


def measured(patch, content):
    return measure_face(with_regions(patch, *regions_for(content, [patch.photo.pixels])), PATCH)


def test_each_kind_of_shape_has_its_area_and_may_overlap_others(patch):
    ring = np.ones((100, 100), np.uint8) * 255
    ring[25:75, 25:75] = 0
    result = measured(
        patch,
        labelme(
            shape("Dark Half", [[50, 50], [150, 250]], "rectangle"),
            shape("disc", [[200, 150], [280, 150]], "circle"),
            shape("Narbe ü", [[250, 50], [350, 50], [350, 150]]),
            shape("Narbe ü", [[250, 200], [350, 250]], "rectangle"),
            shape("ring", [[250, 100], [349, 199]], "mask", mask=base64.b64encode(png_bytes(ring)).decode()),
        ),
    )
    areas = {name: values["skin_area_mm2"] for name, values in result.regions.items() if name != "face"}
    assert areas == pytest.approx({"dark_half": 200, "disc": 201, "narbe_ü": 100, "ring": 75}, rel=0.07)
    assert result.regions["dark_half"]["lightness"] < result.regions["ring"]["lightness"] - 3
    assert result.regions["face"] == pytest.approx(measure_face(patch, PATCH).regions["face"])
    assert result.drawn["dark_half"][150, 100] and not result.drawn["dark_half"][150, 160]
    assert region_sums(Tally.from_bytes(result.tally.to_bytes())) == region_sums(result.tally)


@pytest.mark.parametrize("label", ["exclude", "Exclude tattoo", "__ignore__", "exclude2"])
def test_an_exclusion_is_no_part_of_any_region(patch, label):
    whole = measure_face(patch, PATCH).regions["face"]["skin_area_mm2"]
    areas = (
        shape(label, [[100, 100], [200, 200]], "rectangle"),
        shape("a", [[50, 100], [150, 200]], "rectangle"),
    )
    result = measured(patch, labelme(*areas, shape("b", [[120, 120], [180, 180]], "rectangle")))
    assert result.regions["face"]["skin_area_mm2"] == pytest.approx(whole - 100, abs=8)
    assert result.regions["a"]["skin_area_mm2"] == pytest.approx(50, abs=6)
    assert not result.masks["skin"][150, 150]
    assert [(each.regions, each.code) for each in result.withheld] == [(("b",), "hidden")]


def test_a_drawing_on_a_smaller_copy_is_scaled_and_one_of_another_shape_is_refused(patch):
    box = shape("a", [[25, 25], [75, 125]], "rectangle")
    assert measured(patch, labelme(box, size=(200, 150))).regions["a"]["skin_area_mm2"] == pytest.approx(
        200, rel=0.05
    )
    with pytest.raises(cutis.PhotoError, match="300 x 400"):
        measured(patch, labelme(box, size=(300, 400)))
    with pytest.raises(cutis.PhotoError, match="exclude all"):
        measured(patch, labelme(shape("exclude", [[-50, -50], [500, 500]], "rectangle")))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"{", "not valid JSON"),
        (b"[]", "not a LabelMe file"),
        (labelme(), "0 shapes"),
        (labelme({"label": "a"}), "'points' is missing"),
        (labelme(shape("a", [[1, 1], [9, 9]], "line")), "no area"),
        (labelme(shape("a", [[1, 1], [9, 9]])), "no area"),
        (labelme(shape("Left cheek", BROW)), "my_left_cheek"),
        (labelme(shape("?", BROW)), "cannot name"),
        (labelme(*(shape(f"r{n}", BROW) for n in range(33))), "keep to 32"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(skin, content, words):
    with pytest.raises(cutis.UsageError, match=words):
        regions_for(content, [skin])


def test_a_file_drawn_on_one_photo_is_placed_on_another_by_landmarks(portrait):
    jpeg = io.BytesIO()
    Image.fromarray(portrait).save(jpeg, "JPEG")  # As LabelMe embeds it
    content = labelme(shape("brow", BROW), size=portrait.shape[1::-1], data=jpeg.getvalue())
    move = cv2.getRotationMatrix2D((300, 300), 12, 0.9) + np.array([[0, 0, 25], [0, 0, 10]])
    moved = cv2.warpAffine(portrait, move, portrait.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    own, other = (cutis.analyze(each, regions=content, measures="area,pores") for each in (portrait, moved))

    drawn = cv2.fillPoly(np.zeros(portrait.shape[:2], np.uint8), [np.array(BROW)], 1)
    for result, truth in ((own, drawn > 0), (other, cv2.warpAffine(drawn, move, drawn.shape[::-1]) > 0)):
        assert (result.drawn["brow"] & truth).sum() / (result.drawn["brow"] | truth).sum() > 0.88
        assert any("brow" in each.regions and each.code == "too_coarse" for each in result.withheld)
    assert other.regions["brow"]["skin_area_mm2"] == pytest.approx(
        own.regions["brow"]["skin_area_mm2"], rel=0.05
    )


def test_files_find_their_photos(tmp_path, skin, patch):
    photos = [tmp_path / day / "s1.png" for day in ("day0", "day28")]
    for path, pixels in zip(photos, (skin, skin[:, ::-1]), strict=True):
        path.parent.mkdir()
        path.write_bytes(png_bytes(pixels))
    (folder := tmp_path / "regions").mkdir()
    (folder / "settings.json").write_text("{}", encoding="utf-8")

    def owners(**where):
        (folder / "s1.json").write_bytes(labelme(shape("a", BROW), **where))
        return [isinstance(each, DrawnOnPhoto) for each in regions_for(folder, photos)]

    assert owners(photo="..\\day28\\s1.png") == [False, True]
    assert owners(photo="C:\\gone\\s1.png", data=png_bytes(skin)) == [True, False]
    with pytest.raises(cutis.UsageError, match="could be for"):
        owners(photo="s1.png")
    (folder / "s1.json").rename(file := folder / "mine.json")
    assert isinstance(regions_for(file, photos[:1])[0], DrawnOnPhoto)
    file.write_bytes(labelme(shape("a", BROW), photo="s2.png"))
    with pytest.raises(cutis.UsageError, match=r"s2\.png, which cannot be found"):
        regions_for(file, photos[:1])
    with pytest.raises(cutis.PhotoError, match="no landmarks"):
        with_regions(patch, Drawn())


def test_content_that_was_sent_cannot_name_a_file_of_this_machine(tmp_path, monkeypatch, skin):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skin.png").write_bytes(b"not a photo, so reading it would be an error")
    assert isinstance(regions_for(labelme(shape("a", BROW)), [skin])[0], DrawnOnPhoto)

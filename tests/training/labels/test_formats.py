"""The same marks, as each tool writes them, must give the same labels."""

import base64
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps

from cutis.annotations.shapes import bitmaps, from_runs
from cutis.errors import PhotoError, UsageError
from cutis.photo.encode import png_bytes
from cutis.photo.load import load_photo
from cutis.training.labels.dataset import DataOptions, open_dataset
from cutis.training.labels.place import paint
from cutis.training.photos import labelled_marks

# A lesion of radius 6 on the pixel at x = 30, y = 20, in a photo of 120x80.
DISC = np.hypot(*(np.indices((80, 120)) - np.array([20, 30])[:, None, None])) <= 6
RING = [v for a in np.linspace(0, 2 * np.pi, 40) for v in (30.5 + 6.1 * np.cos(a), 20.5 + 6.1 * np.sin(a))]
YOLO = f"{30.5 / 120} {20.5 / 80} {12 / 120} {12 / 80}"


def runs(pixels):
    return np.diff([0, *np.flatnonzero(np.diff(pixels, prepend=False)), len(pixels)]).tolist()


def coco(size=(120, 80), **annotation):
    image = {"id": 7, "file_name": "images/a.jpg", "width": size[0], "height": size[1]}
    annotations = [{"id": 1, "image_id": 7, "category_id": 3, **annotation}]
    return json.dumps(
        {"images": [image], "categories": [{"id": 3, "name": "Papule"}], "annotations": annotations}
    )


def labelme(kind, points, label="acne", size=(120, 80), **more):
    shape = {"label": label, "shape_type": kind, "points": points, **more}
    image = {"imagePath": "..\\old place\\a.JPG", "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps({"version": "5.4.1", "flags": {}, "shapes": [shape], "imageData": None, **image})


def cvat(shape, size=(120, 80)):
    image = f'<image id="0" name="a.jpg" width="{size[0]}" height="{size[1]}">{shape}</image>'
    return f"<annotations><version>1.1</version><meta><task/></meta>{image}</annotations>"


def painted(colour, background):
    return png_bytes(np.where(DISC[..., None], colour, background).astype(np.uint8))


CUT = DISC[14:27, 24:37]
CUT_RUNS = ", ".join(map(str, runs(CUT.ravel())))
SAME_LESION = {
    "csv": {"lesions.csv": "photo,kind,x,y,radius\na.jpg,acne,30,20,6\n"},
    "csv from a German spreadsheet": {
        "l.csv": "Studie\n\nImage;Class;X;Y;Diameter\nC:\\f\\A.JPG;PIMPLES;30,0;20,0;12\n;;;;"
    },
    "csv named for its feature": {"acne_labels.tsv": "file\tcx\tcy\tr\na\t30\t20\t6"},
    "coco box": {"c.json": coco(bbox=[24.5, 14.5, 12, 12], segmentation=[])},
    "coco polygon": {"c.json": coco(bbox=[0, 0, 1, 1], segmentation=[RING])},
    "coco runs": {"c.json": coco(segmentation={"size": [80, 120], "counts": runs(DISC.T.ravel())})},
    "coco of a larger copy": {"c.json": coco((240, 160), bbox=[49, 29, 24, 24])},
    "labelme circle": {"a.json": labelme("circle", [[30.5, 20.5], [30.5, 26.5]])},
    "labelme box drawn upwards": {"a.json": labelme("rectangle", [[36.5, 26.5], [24.5, 14.5]], "Acne_1")},
    "labelme turned box": {
        "a.json": labelme("oriented_rectangle", [[24.5, 14.5], [36.5, 14.5], [36.5, 26.5], [24.5, 26.5]])
    },
    "labelme polygon": {"a.json": labelme("polygon", np.reshape(RING, (-1, 2)).tolist())},
    "labelme mask": {
        "a.json": labelme("mask", [[24, 14], [36, 26]], mask=base64.b64encode(png_bytes(CUT)).decode())
    },
    "cvat ellipse": {
        "a.xml": cvat('<ellipse label="acne" cx="30.5" cy="20.5" rx="6" ry="6" rotation="90"/>')
    },
    "cvat box": {
        "a.xml": cvat('<box label="acne" xtl="24.5" ytl="14.5" xbr="36.5" ybr="26.5"/><tag label="x"/>')
    },
    "cvat mask": {
        "a.xml": cvat(f'<mask label="acne" rle="{CUT_RUNS}" left="24" top="14" width="13" height="13"/>')
    },
    "darknet": {
        "obj.names": "mole\r\nacne\r\n",
        "obj_train_data/a.txt": f"1 {YOLO}\r\n",
        "train.txt": "a.jpg",
    },
    "ultralytics": {"data.yaml": "names:\n  4: acne", "labels/train/a.txt": f"4 {YOLO} 0.9"},
    "ultralytics outline": {
        "data.yaml": "names: [acne]",
        "a.txt": "0 " + " ".join(map(str, (np.reshape(RING, (-1, 2)) / (120, 80)).ravel())),
    },
    "mask in a class folder": {"acne/a.png": png_bytes(DISC)},
    "mask of ones": {"Acne masks/a_mask.png": png_bytes(DISC.astype(np.uint8))},
    "mask of 16 bits": {"a_acne.png": png_bytes(DISC.astype(np.uint16))},
    "mask of an analysis": {"a/masks/acne.png": png_bytes(DISC), "a/masks/skin.png": png_bytes(DISC)},
    "mask beside its only photo": {"acne.png": painted((200, 0, 0), 0)},
    "mask in black on white": {"a-acne.png": painted((0, 0, 0), 255)},
    "mask on a clear layer": {"a-acne.png": painted((0, 0, 0, 255), 0)},
    "mask with a legend": {
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nacne:9,8,7::\nspots:1,2,3::\n",
        "SegmentationClass/a.png": painted((9, 8, 7), 0),
        "SegmentationObject/a.png": painted((128, 0, 0), 0),
    },
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(folder, **options):
    with open_dataset([folder], DataOptions(**options)) as dataset:
        (sample,) = dataset.samples
        return labelled_marks(sample, load_photo(sample.path).size)


def assert_is_the_disc(marks):
    np.testing.assert_allclose(marks["acne"].lesions, [[30, 20, 6, 1]], atol=0.1)
    assert (marks["acne"].mask != DISC).sum() <= 8
    assert list(marks) == ["acne"]


@pytest.mark.parametrize("case", SAME_LESION)
def test_every_format_gives_the_same_lesion(case, photo, tmp_path):
    photo("a.jpg")
    write(tmp_path, SAME_LESION[case])
    assert_is_the_disc(read(tmp_path))


@pytest.mark.parametrize(
    ("crowd", "lesions"), [(0, [[21.5, 14.5, 8]]), (1, [[14.5, 14.5, 5.6], [28.5, 14.5, 5.6]])]
)
def test_the_rings_of_one_coco_annotation_are_one_lesion(photo, tmp_path, crowd, lesions):
    photo("a.jpg")
    rings = [[x, 10, x + 10, 10, x + 10, 20, x, 20] for x in (10, 24)]
    write(tmp_path, {"c.json": coco(segmentation=rings, iscrowd=crowd)})
    marks = read(tmp_path)["acne"]
    np.testing.assert_allclose(marks.lesions[:, :3], lesions, atol=0.1)
    assert marks.mask.sum() == 200


def test_an_export_is_read_from_its_zip(photo, tmp_path):
    write(tmp_path / "export", SAME_LESION["mask with a legend"])
    archive = shutil.make_archive(tmp_path / "job", "zip", tmp_path / "export")
    assert_is_the_disc(read(photo("photos/a.jpg").parent, labels=[archive]))


def test_packed_runs_as_pycocotools_writes_them(photo, tmp_path):
    photo("a.jpg")
    write(
        tmp_path, {"c.json": coco(segmentation={"size": [80, 120], "counts": "dT3:V2000002I5000000000Z^5"})}
    )
    expected = np.zeros((80, 120), bool)
    expected[20:30, 40:44] = expected[22:25, 44:50] = True
    assert (read(tmp_path)["acne"].mask == expected).all()


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))))
def test_run_lengths_give_back_any_mask(mask):
    first, rows = from_runs(runs(mask.ravel()), mask.shape[1], mask.shape[0])
    canvas = np.zeros_like(mask)
    for shape in bitmaps("acne", rows, (0, first)):
        paint(shape, canvas)
    assert (canvas == mask).all()


@pytest.mark.parametrize("case", ["csv", "labelme circle", "darknet", "coco box", "mask of ones"])
def test_labels_are_of_the_upright_photo(case, photo, tmp_path):
    photo("a.jpg", (80, 120), orientation=6)
    write(tmp_path, SAME_LESION[case])
    assert_is_the_disc(read(tmp_path))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_of_the_stored_pixels_turns_with_the_photo(orientation, photo, tmp_path):
    photo("a.jpg", orientation=orientation)
    write(tmp_path, {"a_acne.png": png_bytes(DISC)})
    image = Image.fromarray(DISC)
    image.getexif()[0x0112] = orientation
    upright, marks = np.asarray(ImageOps.exif_transpose(image)), read(tmp_path)["acne"]
    assert (marks.mask == upright).all()
    assert marks.lesions[0, :2] == pytest.approx(np.argwhere(upright).mean(0)[::-1])


def test_coco_with_the_stored_size_of_a_turned_photo_is_ambiguous(photo, tmp_path):
    photo("a.jpg", orientation=6)
    write(tmp_path, SAME_LESION["coco box"])
    with pytest.raises(PhotoError, match="EXIF"):
        read(tmp_path)


def test_a_line_is_four_pixels_wide_in_1024(photo, tmp_path):
    photo("a.jpg", (1024, 40))
    write(
        tmp_path, {"a.xml": cvat('<polyline label="Crow\'s feet" points="9.5,20.5;900.5,20.5"/>', (1024, 40))}
    )
    assert np.flatnonzero(read(tmp_path)["wrinkles"].mask[:, 500]).tolist() in (
        [19, 20, 21],
        [18, 19, 20, 21, 22],
    )


def test_a_region_is_its_whole_box(photo, tmp_path):
    photo("a.jpg")
    shapes = (
        '<box label="ROI" xtl="10" ytl="10" xbr="50" ybr="30"/><points label="acne" points="20,20;30,20"/>'
    )
    write(tmp_path, {"a.xml": cvat(shapes)})
    marks = read(tmp_path)["acne"]
    assert (marks.within.sum(), len(marks.lesions)) == (800, 2)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.json": '{"images": ['}, "c.json is not valid JSON"),
        ({"c.json": coco()}, "'bbox' is missing"),
        ({"c.json": coco(segmentation={"size": [80, 120], "counts": [5, 5]})}, "do not add up"),
        ({"c.json": coco(bbox=[1, 2, float("nan"), 4])}, "no usable coordinates"),
        ({"c.json": coco((100, 100), bbox=[1, 2, 3, 4])}, "is for 100x100 pixels"),
        ({"c.json": coco((120_000, 80_000), bbox=[1, 2, 3, 4])}, "size as 120000x80000"),
        ({"a.json": labelme("circle", [[1, 2]])}, "a.json is not valid LabelMe"),
        ({"a.json": labelme("mask", [[1, 2], [3, 4]], mask="AAAA")}, "a.json is not valid LabelMe"),
        ({"a.json": labelme("rectangle", [[1, 2], [9, 9]], "wrinkle")}, "wrinkle with a box"),
        ({"a.json": labelme("point", [[1, 2]], "scar")}, "--class 'scar=ignore'"),
        ({"a.xml": "<annotations><image"}, "not valid CVAT XML"),
        ({"a.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"a.txt": "0 30 20 12 12", "classes.txt": "acne"}, "line 1 must be"),
        ({"a.txt": f"0 {YOLO}"}, "--class '0=acne'"),
        ({"l.csv": "photo,kind,x,y\na.jpg,acne,300,20"}, "outside the upright 120x80"),
        ({"l.csv": "photo,kind,x,y\na.jpg,acne,0.3,0.2"}, "shares of the photo"),
        ({"l.csv": "photo,kind,x,y\na.jpg,acne,left,20"}, "row 2"),
        ({"l.csv": "photo,x,y\na.jpg,30,20"}, "give one --feature"),
        ({"labels.zip.txt": ""}, "found no PNG masks"),
        (SAME_LESION["csv"] | SAME_LESION["coco box"], "both label acne"),
    ],
)
def test_bad_labels_name_their_cause(files, message, photo, tmp_path):
    photo("a.jpg")
    write(tmp_path, files)
    with pytest.raises((UsageError, PhotoError), match=message):
        read(tmp_path)


@pytest.mark.parametrize("second", [2, 128, (0, 0, 255)])
def test_a_mask_of_several_classes_needs_a_legend(second, photo, tmp_path):
    photo("a.jpg")
    pixels = np.zeros((80, 120, 3), np.uint8)
    pixels[DISC], pixels[50:60, 50:60] = 1 if second == 2 else 255, second
    write(tmp_path, {"masks/a.png": png_bytes(pixels)})
    with pytest.raises(PhotoError, match="labelmap"):
        read(tmp_path, features=["acne"])

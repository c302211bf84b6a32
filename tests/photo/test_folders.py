import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.errors import UsageError
from cutis.photo.folders import find_photos

WINDOWS = sys.platform == "win32"


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def named(root, *paths):
    return {path.relative_to(root).as_posix(): name for path, name in find_photos(paths or [root])}


def test_natural_order_without_clutter_or_earlier_outputs(tmp_path):
    photos = ["day 2/Zoë.HEIC", "day 10/顔.tif", "img2.JPG", "IMG10.jpeg", "masks/worn.png"]
    clutter = ["._img2.JPG", "Thumbs.db", "__MACOSX/a.jpg", ".cache/a.jpg", "@eaDir/a.jpg", "notes.txt"]
    make(tmp_path, *photos, *clutter, "out/a/result.json", "out/a/masks/skin.png")
    assert list(named(tmp_path).items()) == list(
        zip(photos, ["Zoë", "顔", "img2", "IMG10", "worn"], strict=True)
    )


def test_no_kind_of_picture_is_passed_over_in_silence(tmp_path):
    pictures = ["a.AVIF", "b.NEF", "c.cr3", "d.dng", "e.bmp", "f.jxl", "g.psd"]
    assert list(named(make(tmp_path, *pictures, "b.xmp", "notes.pdf"))) == pictures


def test_links_and_repeats_give_each_photo_once(tmp_path, symlinks):
    folder = make(tmp_path, "in/a.jpg", "outside.jpg", "linked/b.jpg") / "in"
    for link, target in {
        "loop": ".",
        "up": "..",
        "self": "self",
        "z.jpg": "a.jpg",
        "more": "../linked",
    }.items():
        (folder / link).symlink_to(target)
    assert named(tmp_path, folder, folder / "a.jpg", folder) == {"in/a.jpg": "a", "in/more/b.jpg": "b"}


def test_clashing_stems_say_where_they_are_from(tmp_path):
    expected = {"s1/a.jpg": "s1_a_jpg", "s1/a.png": "s1_a_png", "s2/A.jpg": "s2_A", "s2/b.jpg": "b"}
    assert named(make(tmp_path, *expected)) == expected


def test_a_file_named_outright_is_tried_under_a_safe_name(tmp_path):
    expected = {"...jpg": "__", "measures.csv.jpg": "measures_csv_", "scan": "scan"}
    expected |= {} if WINDOWS else {"nul.png": "nul_"}  # There, the name is a device.
    assert named(make(tmp_path, *expected), *(tmp_path / name for name in expected)) == expected


NOT_ON_WINDOWS = [] if WINDOWS else ["a?", "z" * 210, "z" * 211]
stems = st.sampled_from(["a", "A", "a_jpg", "x_a", "é", "e\u0301", "a.", "a_", *NOT_ON_WINDOWS])


@given(
    st.sets(
        st.tuples(st.sampled_from(["", "x/", "X/"]), stems, st.sampled_from([".jpg", ".JPG"])), min_size=6
    )
)
def test_names_never_collide(tmp_path_factory, files):
    root = make(tmp_path_factory.mktemp("photos"), *map("".join, files))
    names = {unicodedata.normalize("NFD", name).lower() for name in named(root).values()}
    assert len(names) == sum(path.is_file() for path in root.rglob("*"))
    assert all("/" not in name and len(name.encode()) < 256 for name in names)


def test_nothing_to_read(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        find_photos([tmp_path / "gone"])
    with pytest.raises(UsageError, match="holds no"):
        find_photos([make(tmp_path, "notes.txt")])

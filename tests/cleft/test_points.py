import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.cleft.frame import Placement
from cutis.cleft.points import POINTS, parse_points, place_by_points, read_points
from cutis.errors import PhotoError, UsageError
from cutis.face.window import Window

THREE = {"nose_tip": (100.0, 80.0), "right_mouth_corner": (70.5, 120.0), "left_mouth_corner": (130.0, 120.0)}


@given(
    st.floats(50, 400), st.floats(-3.1, 3.1), st.booleans(), st.sampled_from([tuple(THREE), tuple(POINTS)])
)
def test_points_give_back_their_window_whichever_side_is_called_left(side, angle, swapped, names):
    true = Placement(Window(500, 450, side, angle, swapped), "points")
    given_points = {name: true.to_photo(np.array(POINTS[name][:2])) for name in names}
    found = place_by_points(given_points, (1000, 1000)).window
    np.testing.assert_allclose(
        (found.x, found.y, found.side, found.angle), (500, 450, side, angle), atol=1e-6
    )


@pytest.mark.parametrize(
    "points",
    [
        THREE | {"nose_tip": (100, 900)},
        THREE | {"nose_tip": (100, 120)},
        dict.fromkeys(THREE, (50, 50)),
    ],
)
def test_points_that_are_no_face_are_refused(points):
    with pytest.raises(PhotoError) as caught:
        place_by_points(points, (200, 200))
    assert caught.value.code == "bad_points"


@pytest.mark.parametrize(
    "content",
    [[], {}, {"nose_tip": (1, 2)}, THREE | {"ear": (1, 2)}, THREE | {"nose_tip": "ab"}, THREE | {"schema": 2}]
    + [THREE | {"nose_tip": each} for each in (None, (1, 2, 3), (math.nan, 1), ((1, 2), (3, 4)))],
)
def test_wrong_points(content):
    with pytest.raises(UsageError):
        parse_points(json.dumps(content))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", json.dumps(THREE)),
        ("p.JSON", json.dumps({"schema": 1, "A.jpg": THREE, "other.jpg": {}})),
        ("p.json", json.dumps({name: {"x": x, "y": y} for name, (x, y) in THREE.items()})),
        ("p.csv", "Point;X;Y\nNose tip;100;80\n\nright mouth corner;70,5;120\nLeft-mouth-corner;130;120\n"),
        ("p.csv", "file,point,x,y\n" + "".join(f"a.jpg,{name},{x},{y}\n" for name, (x, y) in THREE.items())),
    ],
)
def test_files_as_people_write_them(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8-sig")
    assert read_points(tmp_path / name, [tmp_path / "a.jpg"]) == {tmp_path / "a.jpg": THREE}


@pytest.mark.parametrize(
    ("content", "message"),
    [(THREE, "which photo"), ({"a.jpg": THREE}, "its folder"), ({"b.jpg": THREE}, "none of")],
)
def test_points_are_never_put_on_the_wrong_photo(tmp_path, content, message):
    (tmp_path / "p.json").write_text(json.dumps(content))
    with pytest.raises(UsageError, match=message):
        read_points(tmp_path / "p.json", [tmp_path / "x/a.jpg", tmp_path / "y/a.jpg"])

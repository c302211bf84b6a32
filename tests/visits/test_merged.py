"""Several photos of one visit, and a user's regions followed through visits."""

import json

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import cutis
from cutis.cli import app
from cutis.report.page import number

SPOTS = [(262, 350), (350, 352), (290, 220), (325, 222)]  # Each cheek, and the forehead
WANTED = "area,lightness,spots,pore_count"
LONDON = {"front": "neutral_front", "left": "neutral_left_3quarter", "right": "neutral_right_3quarter"}


def marked(portrait, spots, gain=(0.55, 0.42, 0.35), radius=5):
    cover = np.zeros(portrait.shape[:2], np.float32)
    for centre in spots:
        cv2.circle(cover, centre, radius, 1, cv2.FILLED)
    cover = cv2.GaussianBlur(cover, (0, 0), 1)[..., None]
    return (portrait * (1 - cover * (1 - np.array(gain)))).astype(np.uint8)


def moved(pixels):
    move = cv2.getRotationMatrix2D((300, 300), 6, 1.05)
    return cv2.warpAffine(pixels, move, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def draw(path, photo, size, **boxes):
    shapes = [{"label": name, "shape_type": "rectangle", "points": box} for name, box in boxes.items()]
    content = {"shapes": shapes, "imagePath": photo, "imageWidth": size[0], "imageHeight": size[1]}
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory, portrait):
    folder, spotted = tmp_path_factory.mktemp("visit"), marked(portrait, SPOTS)
    later = moved(marked(spotted, [(305, 220)], (0.8, 0.8, 0.8), 14))
    for name, pixels in {"a": spotted, "b": moved(spotted), "later": later}.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    (folder / "broken.png").write_text("not a photo")
    boxes = {"Brow patch": [[297, 212], [313, 228]], "exclude": [[335, 338], [365, 366]]}
    draw(folder / "a.json", "a.png", portrait.shape[1::-1], **boxes)
    return folder


@pytest.fixture(scope="module")
def alone(folder):
    return cutis.analyze(folder / "a.png", measures=WANTED)


def test_skin_and_lesions_that_two_photos_show_count_once(folder, alone):
    visit = cutis.analyze_visit([folder / name for name in ("b.png", "broken.png", "a.png")], measures=WANTED)
    face, own = visit.regions["face"], alone.regions["face"]
    assert face["skin_area_mm2"] == pytest.approx(own["skin_area_mm2"], rel=0.06)
    assert face["spot_count"] == len(visit.lesions["spots"]) == own["spot_count"] >= len(SPOTS)
    assert list(visit.views) == ["front", "front_2"]
    assert visit.scores["spots"].score == visit.views["front"].analysis.scores["spots"].score
    assert sum(view.share for view in visit.views.values()) == pytest.approx(1)
    for lesion in visit.lesions["spots"]:
        assert visit.views[lesion.view].masks["spots"][round(lesion.y), round(lesion.x)]
    assert [each["code"] for each in visit.left_out] == ["not_an_image"]
    assert {each.code for each in visit.withheld if "pore_count" in each.measures} >= {"too_coarse"}
    assert json.loads(json.dumps(visit.to_dict()))["views"][1]["view"] == "front_2"


def test_a_visit_of_one_photo_is_its_analysis(folder, alone):
    visit = cutis.analyze_visit([folder / "a.png"], measures=WANTED)
    assert visit.to_dict()["regions"] == alone.to_dict()["regions"]
    assert visit.withheld == alone.withheld


def test_wrong_visits_are_refused(folder):
    with pytest.raises(cutis.UsageError, match="as a list"):
        cutis.analyze_visit(folder / "a.png")
    with pytest.raises(cutis.UsageError, match="8 photos"):
        cutis.analyze_visit([folder / "a.png"] * 8)
    with pytest.raises(cutis.UsageError, match="--closeup"):
        cutis.analyze_visit([folder / "a.png"], closeup=True)
    with pytest.raises(cutis.PhotoError, match=r"broken\.png"):
        cutis.analyze_visit([folder / "broken.png"])


def test_the_command_writes_one_result_with_the_masks_of_each_view(folder, alone, tmp_path):
    photos = [str(folder / name) for name in ("a.png", "b.png")]
    options = ["--measures", WANTED, "--regions", str(folder / "a.json"), "-o", str(tmp_path)]
    done = CliRunner().invoke(app, ["analyze", *photos, "--visit", "--json", *options])
    assert done.exit_code == 0, done.output
    result = json.loads((tmp_path / "visit" / "result.json").read_bytes())
    assert result == json.loads(done.stdout)
    assert result["regions"]["face"]["spot_count"] == alone.regions["face"]["spot_count"] - 1
    assert 50 < result["regions"]["brow_patch"]["skin_area_mm2"] < 90
    report = (tmp_path / "visit" / "report.html").read_text(encoding="utf-8")
    assert f">{number(result['regions']['brow_patch']['skin_area_mm2'])}</td>" in report
    assert pd.read_csv(tmp_path / "measures.csv")["photo"].nunique() == 1
    page = (tmp_path / "visit" / "report.html").read_text(encoding="utf-8")
    assert (page.count('name="view"'), page.count('class="picture"')) == (2, 2)
    for view in ("front", "front_2"):
        assert {"skin.png", "spots.png", "used.png"} <= {
            p.name for p in (tmp_path / "visit/masks" / view).iterdir()
        }


def test_a_comparison_carries_the_regions_to_the_later_photo(folder):
    options = cutis.Options(measures="area,lightness", regions=folder / "a.json")
    pair = cutis.compare_shots(
        *(cutis.measure_shot(folder / name, options) for name in ("a.png", "later.png"))
    )
    change = {each.region: each.change for each in pair.differences if each.measure == "lightness"}
    assert change["brow_patch"] < -10 < -1 < change["chin"]
    assert pair.after.masks["skin"].sum() < 1.05**2 * 1.03 * pair.before.masks["skin"].sum()


def test_a_drawn_region_is_an_endpoint_and_the_protocol_keeps_it(folder, tmp_path):
    (manifest := folder / "trial.csv").write_text("subject,day,photo\ns1,0,a.png\ns1,28,later.png\n")
    plan = {"measures": "lightness,spot_count", "primary": "lightness:Brow patch:28"}
    with pytest.raises(cutis.UsageError, match="no region"):
        cutis.Study(manifest, **plan)
    result = cutis.Study(manifest, regions=folder, **plan).run(tmp_path, workers=1)
    values = (
        result["values"].query("region == 'brow_patch' and measure == 'lightness'").set_index("day")["value"]
    )
    assert values[28] < values[0] - 10
    tracked = result["tracks"][["x", "y"]].to_numpy()
    assert [np.hypot(*(tracked - spot).T).min() < 3 for spot in SPOTS] == [True, False, True, True]
    again = cutis.Study(manifest, protocol=tmp_path / "protocol.yaml")
    assert again.protocol.regions == "."
    assert again.run(cache=tmp_path, workers=1).overview.photos.measured == 0


def test_three_real_views_make_one_face_and_a_stranger_is_refused(data):
    def photo(view, person="069"):
        return data / "train/london" / LONDON[view] / f"{person}.jpg"

    visit = cutis.analyze_visit([photo(view) for view in ("right", "front", "left")], measures="area")
    assert {name: view.analysis.photo for name, view in visit.views.items()} == {
        v: str(photo(v)) for v in LONDON
    }
    area = {name: view.analysis.regions for name, view in visit.views.items()} | {"all": visit.regions}
    for region, view in (("left_cheek", "left"), ("right_cheek", "right"), ("glabella", "front")):
        assert area["all"][region] == pytest.approx(area[view][region], rel=0.05)
    with pytest.raises(cutis.PhotoError, match="different person"):
        cutis.analyze_visit([photo("front"), photo("left", "001")], measures="area")

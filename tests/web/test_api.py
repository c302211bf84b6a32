import base64
import io
import json
import tempfile

import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.features import choose
from cutis.photo.encode import png_bytes
from cutis.web import schemas
from cutis.web.routes import analyze

ODD_NAME = "..\u00e9\u9854 <img src=x onerror=alert(1)>=;.png"


def decoded(text):
    return np.array(Image.open(io.BytesIO(base64.b64decode(text))))


def test_an_analysis_is_the_librarys_with_masks_on_request(client, face):
    answer = client.post("/api/analyze", files={"photo": (ODD_NAME, face)}, data={"masks": "true"}).json()
    schemas.Analysed.model_validate(answer)
    masks, analysis = answer.pop("masks"), cutis.analyze(face)
    assert answer == analysis.to_dict() | {"photo": ODD_NAME}
    assert masks.keys() == {*analysis.masks, "redness", "pigment"}
    assert all(np.array_equal(decoded(masks[name]), mask) for name, mask in analysis.masks.items())
    assert np.array_equal(decoded(masks["redness"]) > 0, analysis.masks["skin"])


@pytest.mark.parametrize("where", ["data", "params"])
@pytest.mark.parametrize("spelling", ["mm_per_px", "mm-per-px"])
def test_options_are_named_as_on_the_command(client, face, where, spelling):
    options = {spelling: "0.4", "measures": "lightness", "mirrored": "1", "chart": ""}
    answer = client.post("/api/analyze", files={"photo": face}, **{where: options}).json()
    assert (answer["mm_per_px"], answer["mirrored"], list(answer["regions"]["face"])) == (
        0.4,
        True,
        ["lightness"],
    )
    assert "masks" not in answer


def test_a_simulation_is_the_librarys_with_its_picture(client, face):
    request = {"files": {"photo": ("a.png", face)}, "data": {"wrinkles": "0.5", "detector": "classical"}}
    answer = client.post("/api/simulate", **request).json()
    schemas.Simulated.model_validate(answer)
    picture, simulation = answer.pop("picture"), cutis.simulate(face, wrinkles=0.5, detector="classical")
    assert answer == simulation.to_dict() | {"photo": "a.png"}
    assert np.array_equal(decoded(picture), simulation.pixels)
    request["data"]["pores"] = "0.7"
    bare = client.post("/api/simulate", **request, headers={"Accept": "image/PNG;q=1, */*"})
    assert (bare.content, bare.headers["Cutis-Refused"]) == (simulation.png(), "pores=too_coarse")


def test_a_cleft_appraisal_is_the_librarys(client, face):
    answer = client.post("/api/cleft", files={"photo": ("a.png", face)}, data={"masks": "on"}).json()
    schemas.Appraised.model_validate(answer)
    assert decoded(answer.pop("masks")["heat"]).shape == (answer["height"], answer["width"])
    assert answer == cutis.appraise_cleft(face).to_dict() | {"photo": "a.png"}


def test_a_cleft_takes_points_and_a_later_photo(client, face):
    points = {"nose_tip": [295, 345], "right_mouth_corner": [225, 395], "left_mouth_corner": [355, 400]}
    files = {"photo": ("a.png", face), "after": ("b.png", face), "after_points": json.dumps(points).encode()}
    answer = client.post(
        "/api/cleft", files=files, data={"points": json.dumps(points), "ages": "3m,5y"}
    ).json()
    assert (answer["photo"], answer["found_by"]) == ("b.png", "points")
    assert (answer["change"]["before"], answer["change"]["severity"]) == ("a.png", 0)
    assert answer["change"]["age_gap"]["wide"]


def test_each_photo_of_a_cleft_comparison_has_its_own_result_masks_and_scale(client, face, portrait):
    files = {"photo": ("a.png", face), "after": ("b.png", png_bytes(portrait[:-40]))}
    answer = client.post("/api/cleft", files=files, data={"masks": "on", "after_mm_per_px": "0.2"}).json()
    schemas.Appraised.model_validate(answer)
    before = answer["before"]
    assert (before["photo"], before["height"]) == ("a.png", answer["height"] + 40)
    assert ["redrawn_mm2" in each for each in (before, answer)] == [False, True]
    for each in (before, answer):
        assert decoded(each["masks"]["heat"]).shape == (each["height"], each["width"])


def test_points_in_the_wrong_order_name_their_photo(client, face):
    points = {"left_mouth_corner": [295, 345], "nose_tip": [225, 395], "right_mouth_corner": [355, 400]}
    files = {"photo": ("a.png", face), "after": ("b.png", face)}
    answer = client.post("/api/cleft", files=files, data={"after_points": json.dumps(points)})
    assert (answer.status_code, answer.json()["code"], answer.json()["field"]) == (422, "bad_points", "after")


@pytest.mark.parametrize("endpoint", ["analyze", "simulate?pores=0.5", "cleft"])
@pytest.mark.parametrize(
    ("content", "code"), [(b"", "empty"), (b"text", "not_an_image"), (b"\x89PNG.", "damaged")]
)
def test_a_refused_photo_is_a_422_with_its_reason(client, endpoint, content, code):
    response = client.post(f"/api/{endpoint}", files={"photo": ("a.png", content)})
    problem = schemas.Problem.model_validate(response.json())
    assert (response.status_code, problem.status, problem.code, problem.photo) == (
        422,
        "refused",
        code,
        "a.png",
    )


def test_a_refusal_gives_the_librarys_reason(client):
    wall = png_bytes(np.full((64, 64, 3), 90, np.uint8))
    with pytest.raises(cutis.PhotoError) as refused:
        cutis.analyze(wall)
    assert client.post("/api/analyze", files={"photo": wall}).json()["reason"] == refused.value.reason


@pytest.mark.parametrize(
    ("endpoint", "fields", "advice"),
    [
        ("analyze", {"mm_per_px": "nan"}, "finite"),
        ("analyze", {"mm_per_px": "-1"}, "above 0"),
        ("analyze", {"closeup": "perhaps"}, "closeup: "),
        ("analyze", {"measures": "pore_cont"}, "pore_count"),
        ("analyze", {"close": "1"}, "unknown field 'close'"),
        ("analyze?chart=1", {"chart": "0"}, "twice"),
        ("analyze", {"measures": "x" * 20_000}, "cannot be read"),
        ("simulate", {}, "nothing to simulate"),
        ("simulate", {"pores": "70"}, "share that remains"),
        ("cleft", {"points": "{"}, "JSON"),
        ("cleft", {"ages": "1,2"}, "comparison"),
        ("cleft", {"heat_map": "lpips"}, "'pse' or 'ssim'"),
    ],
)
def test_a_wrong_call_is_a_400_that_names_the_cause(client, face, endpoint, fields, advice):
    response = client.post(f"/api/{endpoint}", files={"photo": face}, data=fields)
    assert response.status_code == 400
    assert advice in response.json()["reason"]


@pytest.mark.parametrize("endpoint", ["analyze", "simulate", "cleft"])
@pytest.mark.parametrize("field", ["photo", "uv", "after", "model", "cohort", "scale", "checkpoint", "study"])
def test_no_field_takes_a_path(client, face, tmp_path, endpoint, field):
    (tmp_path / "a.png").write_bytes(face)
    files = {"photo": b"unread", field: (None, str(tmp_path / "a.png"))}
    response = client.post(f"/api/{endpoint}", files=files)
    assert (response.status_code, field in response.json()["reason"]) == (400, True)


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"photo": "a.png"}},
        {"content": b"\0" * 99, "headers": {"Content-Type": "multipart/form-data"}},
        {"content": b"\0" * 99, "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
        {"files": {"other": b"1"}},
        {"files": [("photo", b"1"), ("photo", b"2")]},
    ],
)
def test_a_body_that_is_no_form_with_one_photo_is_a_400(client, request_):
    assert client.post("/api/analyze", **request_).status_code == 400


def test_a_form_that_was_cut_off_is_refused(client, face):
    head = b'--b\r\nContent-Disposition: form-data; name="photo"; filename="a.png"\r\n\r\n'
    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    assert "cut off" in client.post("/api/analyze", content=head + face, headers=kind).json()["reason"]


def test_a_large_upload_never_reaches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("it was spooled"))
    assert client.post("/api/analyze", files={"photo": bytes(3_000_000)}).json()["code"] == "not_an_image"


def test_a_fault_of_ours_is_a_500_without_a_traceback(client, monkeypatch):
    monkeypatch.setattr(analyze, "open_face", lambda *_: 1 / 0)
    response = client.post("/api/analyze", files={"photo": b"1"})
    assert (response.status_code, response.json()["code"]) == (500, "failed")
    assert "Traceback" not in response.text


def test_the_detector_is_not_loaded_again(client, face, monkeypatch):
    monkeypatch.setattr(choose, "NetworkDetector", lambda *_, **__: 1 / 0)
    assert client.post("/api/analyze?measures=acne", files={"photo": face}).status_code == 200


def test_health_and_schema(client):
    assert schemas.Health.model_validate(client.get("/api/health").json()).max_upload_bytes == 4_000_000
    paths = client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/api/analyze", "/api/simulate", "/api/cleft", "/api/health"}
    call = paths["/api/simulate"]["post"]
    form = call["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert (form["required"], form["properties"]["photo"]["format"]) == (["photo"], "binary")
    assert form["properties"]["pores"]["type"] == "number"
    assert {"200", "413", "422", "503"} <= call["responses"].keys()
    assert client.get("/docs").status_code == 404  # It would load scripts from the internet.


@pytest.mark.parametrize(("path", "status"), [("/api/analyse", 404), ("/api/analyze", 405)])
def test_a_wrong_path_or_method_is_told_the_endpoints(client, path, status):
    response = client.get(path)
    assert (response.status_code, "POST a photo to /api/analyze" in response.json()["reason"]) == (
        status,
        True,
    )


@pytest.mark.parametrize(
    "table", [b"PK\x03\x04", b"a,b\n1,2", bytes(2_000_001)], ids=["workbook", "other", "huge"]
)
def test_a_comparison_takes_its_noise_from_one_small_table(client, table):
    response = client.post("/app/compare", files={"photo": b"1", "after": b"2", "noise": table})
    assert (response.status_code, "reliability.csv" in response.json()["reason"]) == (400, True)


def test_several_photos_are_one_visit_only_if_the_request_says_so(client, portrait):
    photos = [
        ("photo", (name, png_bytes(each))) for name, each in (("a.png", portrait), ("b.png", portrait[20:]))
    ]
    shape = {"label": "patch", "shape_type": "rectangle", "points": [[270, 190], [340, 220]]}
    regions = ("regions", ("r.json", json.dumps({"imagePath": "b.png", "shapes": [shape]})))
    refused = client.post("/api/analyze", files=photos)
    assert (refused.status_code, "visit=true" in refused.json()["reason"]) == (400, True)
    fields = {"visit": "true", "measures": "area", "masks": "true"}
    result = client.post("/api/analyze", files=[*photos, regions], data=fields).json()
    assert {view["photo"] for view in result["views"]} == {"a.png", "b.png"}
    assert {"front/skin", "front_2/used"} <= result["masks"].keys()
    assert 450 < result["regions"]["patch"]["skin_area_mm2"] < 700

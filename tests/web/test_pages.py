"""Each page's main flow, in the system's Chromium."""

import io
import json
import re
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import cutis
from cutis.photo.encode import jpeg_bytes, png_bytes

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ODD_NAME = "<img src=x onerror=alert(1)>.png"
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def scene(portrait):
    """What the fake camera sees: a face, with a blue stripe at the picture's left."""
    scene = cv2.copyMakeBorder(portrait[80:560], 0, 0, 20, 20, cv2.BORDER_REPLICATE)
    scene[:, :20] = (0, 0, 255)
    return scene


@pytest.fixture(scope="module")
def tab(tmp_path_factory, scene):
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(jpeg_bytes(scene, 95))
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream=fps=5"]
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic", *camera, f"--use-file-for-fake-video-capture={film}"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)
        yield browser.new_context(viewport={"width": 1200, "height": 900}, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def page(tab, url):
    """It fails its test on a script error, a breach of the policy, or a request to anywhere else."""
    page, faults = tab.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda call: call.url.startswith((url, "blob:", "data:")) or faults.append(call.url))
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    return page.locator(f"#page-{name.lower()}")


def choose(part, content, name="face.png", number=0):
    part.locator(".picker input[type=file]").nth(number).set_input_files(upload(name, content))


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def download(part, title):
    with part.page.expect_download() as started:
        part.get_by_role("link", name=title, exact=True).click()
    return started.value.path().read_bytes()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.locator("html").evaluate("root => root.scrollWidth") <= 360


def test_a_dropped_photo_is_analysed_and_everything_downloads(page, face):
    part = page.locator("#page-analyse")
    dropped = page.evaluate_handle(
        "([name, bytes]) => { const data = new DataTransfer();"
        " data.items.add(new File([Uint8Array.from(bytes, c => c.charCodeAt(0))], name)); return data; }",
        [ODD_NAME, face.decode("latin-1")],
    )
    part.locator(".picker").dispatch_event("drop", {"dataTransfer": dropped})
    expect(part.get_by_role("heading", name=ODD_NAME)).to_be_visible()
    expect(part.get_by_text("too coarse for pores").first).to_contain_text("move closer")
    expect(part.get_by_role("columnheader", name="Left cheek")).to_be_visible()
    expect(part.get_by_text("Mean CIELAB a*, from green to red.")).to_be_visible()

    expect(part.locator("#overlay-1")).to_be_hidden()
    part.get_by_label("Redness map").check()
    expect(part.locator("#overlay-1")).to_be_visible()
    width = part.locator(".picture").bounding_box()["width"]
    part.get_by_role("slider", name="Zoom").fill("3")
    assert part.locator("#overlay-1").bounding_box()["width"] == pytest.approx(3 * width, abs=2)
    frame = part.locator(".zoom-frame")
    for _ in range(2):  # Out, and in again on that place.
        frame.dblclick(position={"x": 100, "y": 200})
    assert frame.evaluate("frame => [frame.scrollLeft, frame.scrollTop]") == pytest.approx([300, 600], abs=5)
    part.get_by_role("link", name="withheld").first.click()
    expect(part.locator("#note-1")).to_be_focused()

    assert json.loads(download(part, "JSON")) == cutis.analyze(face).to_dict() | {"photo": ODD_NAME}
    assert download(part, "CSV").startswith(b"photo,region,measure,value")
    assert b"&lt;img src=x" in download(part, "Report")
    assert "skin.png" in zipfile.ZipFile(io.BytesIO(download(part, "Masks"))).namelist()
    assert fits_a_phone(page)


def test_a_refusal_is_explained_and_mended_by_keyboard(page, portrait):
    part = page.locator("#page-analyse")
    for _ in range(6):  # The five pages come first.
        page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        expect(part.get_by_label("Choose a photo")).to_be_focused()
        page.keyboard.press("Enter")
    chooser.value.set_files(upload("cheek.png", png_bytes(portrait[300:370, 190:250])))
    expect(part.get_by_role("alert")).to_be_focused()
    expect(part.get_by_role("alert")).to_contain_text("use \u201cClose-up\u201d for bare skin")
    for key in ("Tab", "Tab", "Tab", "Tab", "Space", "Enter"):
        page.keyboard.press(key)
    expect(part.locator(".report")).to_be_focused()
    part.get_by_role("button", name="Photo and options").press("Enter")
    choose(part, bytes(4_000_001), "huge.tif")
    expect(part.get_by_role("alert")).to_contain_text("4 MB")
    assert fits_a_phone(page)


def test_the_camera_advises_and_mirrors_only_its_preview(page):
    part = page.locator("#page-analyse")
    part.get_by_label("Mirrored selfie").check()
    part.get_by_role("button", name="Use the camera").click()
    expect(page.locator(".hints b")).to_have_text(["Good distance", "Facing the camera", "Even light"])
    expect(page.locator(".camera-note")).to_contain_text("too few pixels for pores")
    preview = np.array(Image.open(io.BytesIO(page.locator("video").screenshot())).convert("RGB"), int)
    blue = np.flatnonzero((preview[..., 2] - preview[..., 0] > 150)[len(preview) // 2])
    assert blue.min() > 0.8 * preview.shape[1]

    page.get_by_role("button", name="Take the photo").click()
    result = json.loads(download(part, "JSON"))
    assert (result["width"], result["height"], result["mirrored"]) == (640, 480, False)
    left_edge = part.locator(".picker img").evaluate(
        "image => { const context = new OffscreenCanvas(640, 480).getContext('2d');"
        " context.drawImage(image, 0, 0); return [...context.getImageData(8, 240, 1, 1).data]; }"
    )
    assert left_edge[2] - left_edge[0] > 150
    assert not page.locator("video").evaluate("video => video.srcObject.active")


def test_sliders_simulate_behind_a_wipe(page, app, client, face, wait_for):
    choose(page.locator("#page-analyse"), face)
    page.get_by_role("button", name="Simulate").click()
    part = page.locator("#page-simulate")
    expect(part.get_by_role("slider", name="Pores")).to_be_disabled()
    expect(part.locator(".ratio-note").first).to_contain_text("too coarse")
    original = part.locator(".after").get_attribute("src")
    client.delete(f"/app/sliders/{list(app.state.service.held._held)[-1]}")  # As after a long pause.
    part.get_by_role("slider", name="Wrinkles").fill("0.5")
    expect(part.locator(".after")).not_to_have_attribute("src", original)
    part.get_by_role("slider", name="Before and after").press("Home")
    expect(part.locator(".after")).to_have_css("clip-path", "inset(0px 0px 0px 0%)")

    part.get_by_role("button", name="Measure and save").click()
    expect(part.get_by_text("Measured in the saved picture")).to_be_visible()
    assert json.loads(download(part, "JSON"))["changes"].keys() == {"wrinkles"}
    assert "Wrinkles: 50% left" in Image.open(io.BytesIO(download(part, "Picture"))).text["Description"]
    part.get_by_role("button", name="Reset").click()
    expect(part.locator(".downloads a")).to_have_count(0)
    assert fits_a_phone(page)
    count = len(app.state.service.held._held)
    part.get_by_role("button", name="Photo and options").click()
    wait_for(lambda: len(app.state.service.held._held) < count)


def test_a_cleft_is_appraised_and_asks_for_points_when_it_must(page, face):
    part = visit(page, "Cleft")
    choose(part, face)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_role("img", name="Heat map")).to_be_visible()
    assert json.loads(download(part, "JSON"))["found_by"] == "face"

    part.get_by_role("button", name="Photos and options").click()
    choose(part, png_bytes(np.full((400, 500, 3), (200, 150, 130), np.uint8)), "later.png", number=1)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_role("alert")).to_contain_text("No nose and mouth were found")
    picture = part.get_by_role("application")
    box = picture.bounding_box()
    for x, y in ((0.5, 0.35), (0.35, 0.6)):
        picture.click(position={"x": x * box["width"], "y": y * box["height"]})
    for key in ["ArrowRight"] * 15 + ["Enter"]:
        page.keyboard.press(key)
    expect(part.locator(".dot:visible")).to_have_count(3)
    assert fits_a_phone(page)
    part.get_by_role("button", name="Appraise").click()
    expect(part.get_by_text("Change in severity")).to_be_visible()
    result = json.loads(download(part, "JSON"))
    assert (result["photo"], result["found_by"]) == ("later.png", "points")
    assert result["window"]["x"] == pytest.approx(249.5, abs=2)
    assert fits_a_phone(page)


def test_a_refused_manifest_is_settled_in_the_form_and_its_design_checked(page):
    part = visit(page, "Study")
    rows = [
        f"{s},{'AB'[s % 2]},{site},{day},{s + day}"
        for s in range(4)
        for site in ("Kiel", "<i>")
        for day in (0, 28)
    ]
    manifest = "\n".join(["subject,arm,site,day,tewl", *rows]).encode()
    part.get_by_label("Choose the manifest").set_input_files(upload("trial.csv", manifest))
    part.get_by_role("button", name="Check the design").click()
    expect(part.get_by_role("alert")).to_contain_text("“Column roles” 'site=ROLE'")
    part.get_by_label("Column roles").fill("site=centre")
    part.get_by_role("button", name="Check the design").click()
    expect(part.locator("form .design")).to_contain_text("Centres: <i> (4), Kiel (4)")
    assert b"  site: centre" in download(part, "Download the protocol")
    assert fits_a_phone(page)
    page.on("dialog", lambda dialog: dialog.accept())
    part.get_by_role("button", name="Delete the study").click()
    expect(part.locator("form .design")).to_be_hidden()


def test_a_study_runs_and_then_judges_a_comparison(page, app, portrait, face, trial_of_values, tmp_path):
    compare = visit(page, "Compare")
    choose(compare, face)
    choose(compare, png_bytes((portrait * 0.96).astype(np.uint8)), "later.png", number=1)
    compare.get_by_role("button", name="Compare").click()
    expect(compare.get_by_text("No verdict.")).to_be_visible()
    expect(compare.get_by_role("columnheader", name="Verdict")).to_have_count(0)

    part = visit(page, "Study")
    (tmp_path / "day0").mkdir()
    (tmp_path / "day0" / "a.png").write_bytes(face)
    (tmp_path / "notes.txt").write_text("not sent")
    lines = trial_of_values.splitlines()
    manifest = b"\n".join([lines[0] + b",photo", *lines[1:], b"extra,0,,,day0/a.png"])
    part.get_by_label("Choose the manifest").set_input_files(upload("trial.csv", manifest))
    part.get_by_label("Choose the folder").set_input_files(tmp_path)
    expect(part.locator(".chosen-folder")).to_contain_text("1 photo")
    part.get_by_role("button", name="Run the study").click()
    expect(part.locator(".phases [aria-current]")).to_have_text("Check the manifest")
    part.get_by_role("button", name="Cancel").click()
    expect(part.get_by_role("alert")).to_contain_text("Cancelled")
    part.get_by_role("button", name="Run the study").click()
    expect(part.get_by_role("progressbar")).to_be_visible()
    expect(part.get_by_role("heading", name="trial.csv")).to_be_visible()
    assert download(part, "CSV").startswith(b"measure,region,day,contrast")

    visit(page, "Compare").get_by_role("button", name="Photos and options").click()
    compare.get_by_role("button", name="Compare").click()
    expect(compare.get_by_role("row", name=re.compile("^Lightness"))).to_contain_text("Real: lower")
    expect(compare.get_by_role("row", name="Acne count")).to_contain_text("Within noise")
    expect(compare.get_by_role("row", name="Redness")).to_contain_text("not in the study")
    assert b"face,lightness" in download(compare, "CSV")
    assert fits_a_phone(page)

    page.reload()
    expect(visit(page, "Study").get_by_role("heading", name="Flow of subjects").first).to_be_visible()
    assert fits_a_phone(page)
    page.on("dialog", lambda dialog: dialog.accept())
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        part.get_by_role("button", name="Delete the study").click()
    assert list(app.state.service.studies.root.iterdir()) == []

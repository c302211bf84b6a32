"""One browser for all the pages, with a fake camera."""

import shutil

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright

from cutis.photo.encode import jpeg_bytes

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def scene(portrait):
    """What the fake camera sees: a face, with a blue stripe at the picture's left."""
    scene = cv2.copyMakeBorder(portrait[80:560], 0, 0, 20, 20, cv2.BORDER_REPLICATE)
    scene[:, :20] = (0, 0, 255)
    return scene


@pytest.fixture(scope="package")
def tab(tmp_path_factory, scene):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    film = tmp_path_factory.mktemp("camera") / "film.mjpeg"
    film.write_bytes(jpeg_bytes(scene, 95))
    camera = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream=fps=5"]
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic", *camera, f"--use-file-for-fake-video-capture={film}"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)
        yield browser.new_context(viewport={"width": 1200, "height": 900}, reduced_motion="reduce")
        browser.close()


@pytest.fixture
def open_page(tab, url):
    """A page fails its test on a script error, a breach of the policy, or a request to anywhere else."""
    faults = []

    def open_page():
        page = tab.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda call: call.url.startswith((url, "blob:", "data:")) or faults.append(call))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        return page

    yield open_page
    for page in tab.pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()

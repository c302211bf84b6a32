"""Makes the README's pictures from the demo's reports. It needs Chromium and the `test` extra.

Run: python docs/screenshots.py [FOLDER_OF_AN_EARLIER_DEMO]
"""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from cutis.demo.run import run_demo

IMAGES = Path(__file__).with_name("images")
# Each picture's report, and the width and height of the window that shows its top.
PAGES = {"analysis.webp": ("analysis/report.html", 1200, 490), "study.webp": ("study/report.html", 960, 570)}
QUALITY = 85


def take_screenshots(demo: Path) -> None:
    IMAGES.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        for name, (report, width, height) in PAGES.items():
            page.set_viewport_size({"width": width, "height": height})
            page.goto((demo / report).resolve().as_uri())
            Image.open(io.BytesIO(page.screenshot())).save(IMAGES / name, quality=QUALITY, method=6)
        browser.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        take_screenshots(Path(sys.argv[1]))
    else:
        with TemporaryDirectory() as folder:
            run_demo(Path(folder))
            take_screenshots(Path(folder))

"""The Study page."""

import re

import numpy as np
from playwright.sync_api import expect

from cutis.photo.encode import png_bytes

from .browser import choose, download, fits_a_phone, upload, visit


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

"""The Study page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import cutis
from cutis.photo.encode import png_bytes

from .browser import choose, download, fits_a_phone, upload, visit


@pytest.fixture(autouse=True)
def studies(app):
    store = app.state.service.studies
    yield store
    for key in list(store._studies):
        store.delete(key)


@pytest.fixture
def folder(tmp_path):
    """Three files that are no photos. They are refused at once, and a refusal is cached as a result is."""
    (tmp_path / "trial").mkdir()
    for name in "abc":
        (tmp_path / "trial" / f"{name}.png").write_bytes(name.encode())
    return tmp_path / "trial"


def choose_manifest(part, values, photos="", name="trial.csv"):
    header, *lines = values.decode().splitlines()
    rows = [f"{header},photo", *lines, *(f"{each},0,,,{each}.png" for each in photos)]
    part.get_by_label("Choose the manifest").set_input_files(upload(name, "\n".join(rows).encode()))


def press(part, name):
    part.get_by_role("button", name=name).click()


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
    part.get_by_role("button", name="Delete the study").click()
    expect(part.locator("form .design")).to_be_hidden()


def test_a_study_runs_and_then_judges_a_comparison(page, app, portrait, face, trial_of_values, tmp_path):
    compare = visit(page, "Compare")
    choose(compare, face)
    # Only the skin is darker. A change of exposure would be corrected.
    skin = cutis.analyze(face, measures="lightness").masks["skin"][..., None]
    choose(compare, png_bytes((portrait * np.where(skin, 0.78, 1)).astype(np.uint8)), "later.png", number=1)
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
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        part.get_by_role("button", name="Delete the study").click()
    assert list(app.state.service.studies.root.iterdir()) == []


def test_a_study_outlasts_a_cancel_a_reload_a_repair_and_a_typo(page, trial_of_values, folder, studies):
    part, sent = visit(page, "Study"), []
    page.on("request", lambda call: call.url.endswith("/photos") and sent.append(call))
    choose_manifest(part, trial_of_values, "a")
    part.get_by_label("Choose the folder").set_input_files(folder)
    part.get_by_label("Protocol file").set_input_files(upload("plan.yaml", b"title: Kept title"))
    part.get_by_label("Primary endpoint").fill("lightness:face:28")
    press(part, "Run the study")
    expect(part.locator(".phases [aria-current]")).to_have_text("Check the manifest")
    press(part, "Cancel")
    expect(part.get_by_role("alert")).to_contain_text("Cancelled")
    page.reload()
    expect(part.get_by_label("Primary endpoint")).to_have_value("lightness:face:28")
    expect(part.locator(".chosen-folder")).to_have_text("3 photos on the server")
    press(part, "Run the study")
    expect(part.get_by_role("heading", name="Kept title")).to_be_visible()
    assert b"lightness:face:28" in download(part, "Protocol")
    assert len(sent) == 3

    page.go_back()
    part.get_by_label("Choose the folder").set_input_files(folder)
    expect(part.locator(".chosen-folder")).to_have_text("trial: 3 photos")
    (folder / "b.png").write_bytes(b"repaired")
    press(part, "Run the study")
    expect(part.get_by_role("alert")).to_contain_text("1 photo changed after you chose the folder")
    part.get_by_label("Choose the folder").set_input_files(folder)
    choose_manifest(part, trial_of_values, "ab")
    press(part, "Run the study")
    expect(part.locator(".notice:visible")).to_contain_text("This run measured 1 of 2 photos")
    assert len(sent) == 4

    effects = download(part, "CSV")
    press(part, "Manifest and protocol")
    part.get_by_label("Primary endpoint").fill("lihgtness:face:28")
    press(part, "Run the study")
    expect(part.get_by_role("alert")).to_contain_text("lihgtness")
    page.reload()
    press(part, "Show its report")
    studies.delete(*studies._studies)  # As a restart of the server does.
    assert download(part, "CSV") == effects


def test_each_tab_keeps_its_own_study_and_a_closed_tabs_can_be_opened(open_page, trial_of_values, studies):
    parts = {name: visit(open_page(), "Study") for name in ("one.csv", "two.csv")}
    for name, part in parts.items():
        choose_manifest(part, trial_of_values, name=name)
        press(part, "Run the study")
        press(part, "Cancel")
        expect(part.get_by_role("alert")).to_contain_text("Cancelled")
    for name, part in parts.items():
        part.page.reload()
        expect(part.locator(".chosen-manifest")).to_contain_text(name)

    with part.page.expect_popup() as opened:  # It starts with a copy of the tab's storage.
        part.page.evaluate("open(location.href.replace('#', '?#'), '_blank', 'opener')")
    parts["one.csv"].page.close()
    third = opened.value
    third.on("dialog", lambda dialog: dialog.accept())
    third.reload()
    expect(third.locator(".earlier button")).to_have_text(["Open “one.csv”"])
    press(third, "Open “one.csv”")
    press(third, "Delete the study")
    expect(third.locator(".kept")).to_be_hidden()
    assert [study.status()["manifest"] for study in studies._studies.values()] == ["two.csv"]


def test_a_lost_connection_a_reload_and_a_restart_are_survived(page, trial_of_values, folder, studies):
    part, uploads = visit(page, "Study"), []
    page.route("**/photos", lambda route: uploads.append(route) or len(uploads) == 2 or route.continue_())
    choose_manifest(part, trial_of_values, "a")
    part.get_by_label("Choose the folder").set_input_files(folder)
    press(part, "Run the study")
    expect(part.locator(".running-note")).to_have_text("1 of 3 photos")
    page.reload()
    expect(part.get_by_role("alert")).to_contain_text("The server has 1 of 3 photos")
    press(part, "Run the study")
    expect(part.get_by_role("alert")).to_contain_text("Choose the folder again")

    part.get_by_label("Choose the folder").set_input_files(folder)
    press(part, "Check the design")
    expect(part.locator(".phases [aria-current]")).to_have_text("Check the manifest")
    assert len(uploads) == 4
    page.route("**/app/studies/**", lambda route: route.abort())
    expect(part.get_by_role("alert")).to_contain_text("The connection is lost")
    expect(part.get_by_role("button", name="Cancel")).to_be_visible()
    page.unroute_all()
    expect(part.locator("form .design")).to_be_visible()

    studies.delete(*studies._studies)  # As a restart does.
    page.reload()
    expect(part.get_by_role("alert")).to_contain_text("The server has been restarted")

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from cutis.analysis.options import Options
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.simulation.display import PREVIEW_PX, QUALITY, display, make_preview
from cutis.simulation.prepare import prepare
from cutis.web import service
from cutis.web.routes import simulate


@pytest.fixture(scope="module")
def prepared(face):
    return prepare(face, Options(detector="classical"))


@pytest.fixture
def hold(client, prepared, monkeypatch):
    monkeypatch.setattr(simulate, "prepare", lambda *_: prepared)
    return lambda: "/app/sliders/" + client.post("/app/sliders", files={"photo": b"1"}).json()["id"]


def draw(client, address, ratio=1, what="draft"):
    return client.post(f"{address}/{what}", files={"wrinkles": (None, str(ratio))})


def test_a_slider_shows_the_librarys_drawing(client, hold, prepared):
    shown = np.array(Image.open(io.BytesIO(draw(client, hold(), 0).content)), float)
    faded, original = display(prepared, prepared.render({"wrinkles": 0})), display(prepared)
    changed = np.abs(faded - original.astype(float)).max(axis=2) > 8
    assert np.abs(shown - faded)[changed].mean() < np.abs(shown - original)[changed].mean() / 3


def test_the_picture_that_is_shown_is_the_one_saved(client, hold, prepared):
    shown = draw(client, hold(), 0.5, "picture")
    answer = draw(client, hold(), 0.5, "result").json()
    saved = load_photo(base64.b64decode(answer["files"]["simulation.png"]))
    expected = jpeg_bytes(display(prepared, saved, PREVIEW_PX), QUALITY)
    assert np.array_equal(load_photo(shown.content).pixels, load_photo(expected).pixels)
    assert load_photo(shown.content).simulated
    stated = json.loads(shown.headers["Cutis-Changes"])["wrinkles"]
    assert stated["reached"] == answer["result"]["changes"]["wrinkles"]["reached"]


def test_a_photo_goes_when_released_crowded_out_or_idle(app, client, hold, monkeypatch, wait_for):
    addresses = [hold() for _ in range(service.MOST_HELD + 1)]
    client.delete(addresses[1])
    assert [draw(client, each).status_code for each in addresses[:2]] == [404, 404]
    monkeypatch.setattr(service, "IDLE_S", 0.01)
    assert [draw(client, each).status_code for each in addresses[2:]] == [200] * (service.MOST_HELD - 1)
    wait_for(lambda: not app.state.service.held._held)


def test_a_reduced_preview_changes_the_same_skin_as_the_full_photo(prepared):
    preview, ratios = make_preview(prepared, 300), {"wrinkles": 0}
    quick = preview.draw(ratios) - preview.draw({}).astype(float)
    full = display(prepared, prepared.render(ratios), 300) - display(prepared, None, 300).astype(float)
    assert np.corrcoef(quick.ravel(), full.ravel())[0, 1] > 0.9

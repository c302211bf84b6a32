import io
import json
import stat
import sys
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutis.web.studies import runner
from cutis.web.studies.names import UploadNames

NAMES = [
    "trial/day0/a.jpg",
    "trial/day28/a.jpg",
    "trial/a.jpg",
    "trial/B.jpg",
    "trial/b.jpg",
    "trial/e\u0301.jpg",
]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("day0/a.jpg", 0),
        ("./Day28\\A.JPG", 1),
        ("trial/day28/a.jpg", 1),
        ("../trial/a.jpg", 2),
        ("C:\\Users\\me\\trial\\day0\\a.jpg", 0),
        ("/mnt/old name/day28/a.jpg", 1),
        ("b.jpg", 4),
        ("\u00e9.jpg", 5),
        ("b.JPG", None),
        ("day56/a.jpg", None),
        ("C:\\trial\\day56\\a.jpg", None),
        ("../a.jpg", None),
    ],
)
def test_a_cell_finds_the_upload_that_it_means(cell, meant):
    assert UploadNames(NAMES).find(cell) == (None if meant is None else NAMES[meant])


@given(st.lists(st.sampled_from(["..", ".", "", "trial", "day0", "a.jpg", "C:", "\0", "\\"])).map("/".join))
def test_a_cell_can_mean_nothing_but_an_upload(cell):
    assert UploadNames(NAMES).find(cell) in (*NAMES, None)


@pytest.fixture
def study(client):
    address = "/app/studies/" + client.post("/app/studies").json()["id"]
    yield address
    client.delete(address)


def held(app, study):
    return app.state.service.studies._find(study.rpartition("/")[2])


def test_a_manifest_cannot_name_the_servers_files(tmp_path, face):
    (tmp_path / "study" / "photos").mkdir(parents=True)
    cells = [tmp_path / "private.png", "../private.png", "../photos/0", "job.json"]
    for path in (cells[0], tmp_path / "study" / "photos" / "0"):
        path.write_bytes(face)
    rows = "".join(f"s,{day},{cell},{cell}\n" for day, cell in enumerate(cells))
    run = tmp_path / "study" / "run"
    run.mkdir()
    (run / "manifest").write_text("subject,day,photo,uv\n" + rows, "utf-8")
    (run / "job.json").write_text('{"photos": {"trial/a.png": "0"}, "arguments": {}}', "utf-8")
    status = runner.run(run, print)
    assert (status["state"], status["reason"].count("is not a file")) == ("failed", 8)


def test_a_study_of_photos_runs_in_the_users_names_and_leaves_nothing(
    app, client, study, face, wait_for, tmp_path
):
    photos = {"trial/=<b>a.png": face, f"trial/../../{tmp_path}/b.png": face, "trial/broken.png": b"text"}
    for name, content in photos.items():
        assert (
            client.post(f"{study}/photos", files={"photo": content}, data={"name": name}).status_code == 204
        )
    folder = held(app, study).folder
    root = folder.parent
    assert sorted(path.name for path in folder.rglob("*") if path.is_file()) == ["0", "1", "2"]
    assert list(tmp_path.iterdir()) == []
    assert sys.platform == "win32" or stat.S_IMODE(root.stat().st_mode) == 0o700

    manifest = b"subject,day,photo\ns,0,=<b>a.png\ns,28,=<B>A.png\ns,28,broken.png\n"
    run = {"files": {"manifest": ("<i>.csv", manifest)}, "data": {"measures": "lightness"}}
    assert client.post(f"{study}/run", **run).status_code == 202
    assert client.post(f"{study}/run", **run).status_code == 409
    assert client.get(f"{study}/report.html").status_code == 404
    wait_for(lambda: client.get(study).json()["state"] in ("done", "failed"))
    assert client.get(study).json() == {
        "manifest": "<i>.csv",
        "protocol": None,
        "fields": {"measures": "lightness"},
        "photos": 3,
        "unsent": 0,
        "state": "done",
        "report": {"manifest": "<i>.csv", "listed": 3, "measured": 2, "noise": False},
    }

    with zipfile.ZipFile(io.BytesIO(client.get(f"{study}/study.zip").content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    listed = pd.read_csv(io.BytesIO(files["photos.csv"]))
    assert listed["photo"].tolist() == ["trial/=<b>a.png"] * 2 + ["trial/broken.png"]
    assert listed["status"].tolist() == ["used", "used", "refused"]
    assert not [name for name, content in files.items() if root.name.encode() in content]
    report = client.get(f"{study}/report.html")
    assert report.headers["content-disposition"] == 'attachment; filename="report.html"'
    assert "&lt;i&gt;.csv" in report.text
    assert [client.get(f"{study}/{name}").status_code for name in ("job.json", "..%2fjob.json")] == [404, 404]

    client.delete(study)
    assert (folder.exists(), client.get(study).status_code) == (False, 404)


def test_the_form_and_a_protocol_file_fill_one_protocol(client, study, wait_for):
    manifest = b"subject,arm,site,day,tewl\n1,A,Lyon,0,5\n1,A,Lyon,7,-999\n1,B,Kiel,0,5\n1,B,Kiel,7,6\n"
    files = {"manifest": manifest, "protocol": b"control: A\nmissing: -999\ntitle: Old"}
    client.post(f"{study}/run", files=files, data={"column": "site=centre", "title": "New", "check": "true"})
    wait_for(lambda: client.get(study).json()["state"] != "reading")
    assert "Centres: Kiel (1), Lyon (1)" in client.get(study).json()["design"]
    written = client.get(f"{study}/checked.yaml").text.splitlines()
    assert {"title: New", "control: A", "  site: centre"} <= set(written)
    assert client.get(f"{study}/report.html").status_code == 404


def test_studies_take_turns_and_cancelling_ends_the_process(app, client, study, trial_of_values, wait_for):
    def start(address):
        return client.post(f"{address}/run", files={"manifest": trial_of_values}).json()["state"]

    other = "/app/studies/" + client.post("/app/studies").json()["id"]
    assert start(study) == "reading"
    process = wait_for(lambda: held(app, study).runs[-1].process)
    assert start(other) == "waiting"
    assert client.delete(f"{other}/run").json()["state"] == "cancelled"
    assert start(other) == "waiting"
    assert client.delete(f"{study}/run").json()["state"] == "cancelled"
    assert process.returncode is not None
    wait_for(lambda: held(app, other).runs[-1].process).kill()
    assert "died" in wait_for(lambda: client.get(other).json().get("reason"))
    client.delete(other)


def test_only_new_and_changed_photos_are_asked_for(app, client, study):
    def wanted(**listing):
        files = {"manifest": b"subject,day,photo", "listing": json.dumps(listing).encode()}
        return client.post(f"{study}/run", files=files).json()["wanted"]

    assert wanted(same="1", changed="1", removed="1") == ["same", "changed", "removed"]
    for name in ("same", "changed", "removed"):
        client.post(f"{study}/photos", files={"photo": name.encode()}, data={"name": name})
    assert wanted(same="1", changed="2", new="1") == ["changed", "new"]
    assert [path.read_bytes() for path in (held(app, study).folder / "photos").iterdir()] == [b"same"]
    status = client.post(f"{study}/run", files={"manifest": b"subject"}).json()
    assert (status["state"], status["unsent"]) == ("sending", 2)
    assert client.post(f"{study}/run", files={"manifest": b"subject", "listing": b"[1]"}).status_code == 400


def test_a_protocol_cannot_name_regions_whose_file_could_name_the_servers_photos(tmp_path):
    (tmp_path / "protocol").write_text("regions: a.png", "utf-8")
    job = {"photos": {"trial/a.png": "0"}, "protocol": "plan.yaml", "arguments": {}}
    (tmp_path / "job.json").write_text(json.dumps(job), "utf-8")
    assert "with cutis study" in runner.run(tmp_path, print)["reason"]

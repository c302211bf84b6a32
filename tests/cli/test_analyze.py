import csv
import html
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import cutis
from cutis.analysis.options import Options
from cutis.report.folder import analyze_photos

# Windows allows no angle brackets in a name, so there an entity shows whether the page escapes it.
MARKUP = "&amp; alert(1)" if sys.platform == "win32" else "<img src=x onerror=alert(1)>"
HOSTILE = f"=1+1 {MARKUP} é.PNG"


def run(*arguments, before=(), **keywords):
    command = [*before, sys.executable, "-m", "cutis", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **keywords)


@pytest.fixture(scope="module")
def photos(tmp_path_factory, portrait):
    folder = tmp_path_factory.mktemp("photos")
    (folder / "visit 2").mkdir()
    for name in ("a.png", "visit 2/a.png", HOSTILE):
        Image.fromarray(portrait).save(folder / name)
    (folder / "cut.png").write_bytes((folder / "a.png").read_bytes()[:5000])
    for name in ("empty.jpg", "._a.jpg", "Thumbs.db"):
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module")
def batch(photos, tmp_path_factory):
    output = tmp_path_factory.mktemp("results")
    return run("analyze", ".", "-o", output, "--json", cwd=photos), output


def test_a_batch_goes_on_past_bad_files(batch):
    done, _ = batch
    status = {each["photo"]: each["status"] for each in map(json.loads, done.stdout.splitlines())}
    good = {"a.png": "ok", os.path.join("visit 2", "a.png"): "ok", HOSTILE: "ok"}  # noqa: PTH118
    assert status == good | {"cut.png": "refused", "empty.jpg": "refused"}
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "empty.jpg: refused" in done.stderr
    assert "3 of 5 photos were measured" in done.stderr


def test_one_path_and_the_output_may_be_text(photos, tmp_path):
    (result,) = analyze_photos(str(photos / "empty.jpg"), output=str(tmp_path))
    assert json.loads((tmp_path / "empty/result.json").read_text("utf-8")) == result


def test_same_numbers_alone_or_in_a_batch(batch, photos, portrait):
    _, output = batch
    stored = json.loads((output / "a/result.json").read_text(encoding="utf-8"))
    assert stored | {"photo": None} == cutis.analyze(portrait).to_dict()
    with Image.open(output / "a/masks/skin.png") as mask:
        assert np.array(mask).shape == portrait.shape[:2]
    assert len(list(output.glob("*/report.html"))) == 3


def test_a_file_name_stays_text(batch):
    _, output = batch
    with (output / "measures.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert f"'{HOSTILE}" in {row["photo"] for row in rows}
    assert {row["value"] for row in rows if row["status"] != "ok"} == {""}
    page = next(output.glob("*alert*/report.html")).read_text(encoding="utf-8")
    assert html.escape(MARKUP) in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "too coarse for pores" in page
    assert "not a medical device" in page


def test_a_later_run_replaces_only_the_same_photos_results(photos, tmp_path):
    list(analyze_photos([photos / "a.png"], output=tmp_path))
    for path in (photos / "visit 2/a.png", photos / "a.png"):
        list(analyze_photos([path], Options(measures="ita"), tmp_path))
    assert sorted(each.name for each in tmp_path.glob("[!.]*")) == ["a", "a-2", "measures.csv"]
    assert [each.name for each in (tmp_path / "a/masks").iterdir()] == ["skin.png"]


def test_a_photo_is_known_by_its_place_wherever_the_command_runs(tmp_path, monkeypatch):
    def measure(folder):
        monkeypatch.chdir(folder)
        list(analyze_photos(["a.png"], output=folder.parent / "out"))
        monkeypatch.chdir(tmp_path)
        return sorted(each.parent.name for each in folder.parent.glob("out/*/result.json"))

    for day in ("day0", "day28"):
        (tmp_path / "trial" / day).mkdir(parents=True)
        (tmp_path / "trial" / day / "a.png").touch()
    assert measure(tmp_path / "trial/day0") == ["a"]
    assert measure(tmp_path / "trial/day28") == ["a", "a-2"]
    assert measure((tmp_path / "trial").rename(tmp_path / "moved") / "day28") == ["a", "a-2"]


def test_the_users_own_files_are_never_replaced(tmp_path):
    (tmp_path / "a/masks").mkdir(parents=True)
    own = [tmp_path / name for name in ("a.png", "b", "a/masks/acne.png", "measures.csv")]
    for path in own:
        path.write_text("mine")
    with pytest.raises(cutis.UsageError, match="another table"):
        list(analyze_photos(own[:1], output=tmp_path))
    with pytest.raises(cutis.UsageError, match="is a file"):
        list(analyze_photos(own[:1], output=own[0]))
    own[-1] = own[-1].rename(tmp_path / "mine.csv")
    for photo in own[:2]:
        list(analyze_photos([photo], output=tmp_path))
    assert {path.read_text("utf-8") for path in own} == {"mine"}
    assert {each.parent.name for each in tmp_path.glob("*/result.json")} == {"a-2", "b-2"}


def test_a_unit_that_the_terminal_lacks_is_no_crash(photos):
    done = run(
        "analyze", photos / "a.png", "--measures", "ita", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "ita" in done.stdout


@pytest.mark.parametrize("wrong", [["--measures", "nonsense"], ["--model", "nowhere"], ["nowhere.jpg"]])
def test_a_wrong_call_exits_with_2(photos, wrong):
    done = run("analyze", photos / "a.png", *wrong)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def test_help_imports_no_numeric_library():
    done = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "analyze" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "scipy", "pandas", "PIL", "onnxruntime", "torch"}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_connection_is_opened_even_by_native_code(photos, tmp_path):
    # ONNX Runtime keeps quiet by itself where CI is set, which would hide a leak.
    env = {name: value for name, value in os.environ.items() if name not in ("CI", "ORT_DISABLE_TELEMETRY")}
    trace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=socket,connect,execve", "-o", tmp_path / "trace")
    done = run(
        "analyze",
        photos / "a.png",
        photos / "visit 2",
        "-o",
        tmp_path,
        "--workers",
        "2",
        before=trace,
        env=env,
    )
    calls = (tmp_path / "trace").read_text("utf-8")
    assert done.returncode == 0
    assert calls.count("execve(") > 1  # The workers were followed too.
    assert "AF_INET" not in calls

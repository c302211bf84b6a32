import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cutis import UsageError
from cutis.files import write_text
from cutis.outputs import Output, locked
from cutis.outputs.record import RECORD

NAMES = ["main.json", "table.csv", "maps/*.png"]
FIRST = {"main.json": "1", "table.csv": "1", "maps/a.png": "1"}
SECOND = {"main.json": "2", "table.csv": "2", "maps/b.png": "2"}


def save(folder, files, kind="a result", **options):
    with Output(folder, kind, NAMES, **options).writing() as scratch:
        for name, text in files.items():
            write_text(scratch / name, text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_a_later_run_replaces_the_whole_of_an_earlier_one_and_nothing_else(tmp_path):
    save(tmp_path / "out", FIRST | {"unlisted.txt": "1"})
    write_text(tmp_path / "out/notes.txt", "mine")
    save((tmp_path / "out").rename(tmp_path / "moved"), SECOND)
    assert contents(tmp_path / "moved") == SECOND | {"notes.txt": "mine"}


@pytest.mark.parametrize("name", FIRST)
@pytest.mark.parametrize(("edited", "fault"), [(True, "has been edited"), (False, "is not a result's")])
def test_a_users_file_is_refused_before_the_work_unless_overwrite_is_given(tmp_path, name, edited, fault):
    if edited:
        save(tmp_path, FIRST)
    write_text(tmp_path / name, "mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=f"{fault}.*--overwrite"):
        Output(tmp_path, "a result", NAMES).check()
    with pytest.raises(UsageError):
        save(tmp_path / "new" / "..", FIRST)
    assert contents(tmp_path) == before
    save(tmp_path, FIRST, overwrite=True)
    assert contents(tmp_path) == FIRST


def test_a_file_that_is_unlisted_or_appears_during_the_work_is_kept(tmp_path):
    write_text(tmp_path / "unlisted.txt", "mine")
    with pytest.raises(UsageError, match="unlisted"):
        save(tmp_path, FIRST | {"unlisted.txt": "1"})
    with pytest.raises(UsageError, match="table"), Output(tmp_path, "a result", NAMES).writing() as scratch:
        write_text(scratch / "table.csv", "1")
        write_text(tmp_path / "table.csv", "mine")
    assert contents(tmp_path) == {"unlisted.txt": "mine", "table.csv": "mine"}


def test_overwrite_spares_inputs_folders_and_files_that_it_does_not_write(tmp_path):
    write_text(tmp_path / "maps/mine.png", "mine")
    save(tmp_path, FIRST, overwrite=True)
    with pytest.raises(UsageError, match="never overwritten"):
        save(tmp_path, SECOND, overwrite=True, inputs=[tmp_path / "table.csv"])
    (tmp_path / "maps/b.png").mkdir()
    with pytest.raises(UsageError, match="is a folder"):
        save(tmp_path, SECOND, overwrite=True)
    with pytest.raises(UsageError, match="is a file"):
        save(tmp_path / "table.csv" / "out", SECOND, overwrite=True)
    assert contents(tmp_path) == FIRST | {"maps/mine.png": "mine"}


def test_one_kind_of_result_does_not_replace_another(tmp_path):
    save(tmp_path, FIRST)
    with pytest.raises(UsageError, match="is not a study's"):
        save(tmp_path, SECOND, "a study")


@pytest.mark.parametrize("record", ["", "[]", '{"format": 1, "files": {"main.json": 3}}'])
def test_with_a_damaged_record_every_file_is_the_users(tmp_path, record):
    save(tmp_path, FIRST)
    write_text(tmp_path / RECORD, record)
    with pytest.raises(UsageError, match="--overwrite"):
        save(tmp_path, SECOND)


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    save(tmp_path / "out", FIRST)
    write_text(tmp_path / "mine.txt", "1")
    record = json.loads((tmp_path / "out" / RECORD).read_bytes())
    record["files"] |= dict.fromkeys(
        ["../mine.txt", str(tmp_path / "mine.txt")], record["files"]["table.csv"]
    )
    write_text(tmp_path / "out" / RECORD, json.dumps(record))
    save(tmp_path / "out", SECOND)
    assert (tmp_path / "mine.txt").exists()


@pytest.mark.parametrize("renames", range(8))
def test_a_run_stopped_at_any_step_is_never_read_as_a_mix_and_can_be_repeated(tmp_path, monkeypatch, renames):
    save(tmp_path, FIRST)
    replace, steps = Path.replace, iter(range(renames))

    def stopping(path, target):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        save(tmp_path, SECOND)
    assert contents(tmp_path) in (FIRST, SECOND) or not (tmp_path / "main.json").exists()
    save(tmp_path, FIRST)
    assert contents(tmp_path) == FIRST


def test_what_a_killed_run_left_is_hidden_and_then_cleared(tmp_path):
    code = """
import os, pathlib
from cutis.outputs import Output
with Output(pathlib.Path("out"), "a result", ["main.json"]).writing() as scratch:
    (scratch / "main.json").touch()
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert [path.name[0] for path in tmp_path.iterdir()] == ["."]
    save(tmp_path / "out", FIRST)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_killed_runs_lock_is_taken_over(tmp_path, monkeypatch):
    monkeypatch.setattr("cutis.outputs.scratch.ABANDONED_S", 0.05)
    (tmp_path / ".table.csv.lock").mkdir()
    with locked(tmp_path / "table.csv"):
        assert len(os.listdir(tmp_path)) == 1  # noqa: PTH208
    assert not list(tmp_path.iterdir())


def test_runs_at_the_same_time_all_keep_their_record(tmp_path):
    def write(number):
        with Output.file(tmp_path / "out" / f"{number}.png", "a picture").writing() as scratch:
            write_text(scratch / f"{number}.png", "1")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, [*range(12)] * 2))
    assert len(contents(tmp_path)) == 12

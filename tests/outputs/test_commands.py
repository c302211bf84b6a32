"""Each command refuses a user's file before it reads a photo, so an empty file can stand for one."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from cutis import UsageError
from cutis.cli import app
from cutis.files import write_text


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("analyze a.png -o out", "out/measures.csv"),
        ("cleft a.png -o out", "out/cleft.csv"),
        ("study t.csv -o out", "out/study.json"),
        ("cohort t.csv -o settings.json", "settings.json"),
        ("cohort t.csv -o out", "out/scores.csv"),
        ("simulate a.png --pores 0.7 -o other.png", "other.png"),
        ("simulate a.png --pores 0.7 -o out", "out/simulated-day-28.png"),
        ("evaluate a.png -o out", "out/photos.csv"),
        ("evaluate t.csv --ratings -o out", "out/scale.json"),
        ("evaluate t.csv --ratings --feature acne -o out", "out/agreement.csv"),
    ],
)
def test_a_users_file_is_kept(tmp_path, monkeypatch, call, name):
    monkeypatch.chdir(tmp_path)
    Path("a.png").touch()
    write_text(Path("t.csv"), "subject,day,photo\n1,0,a.png\n1,28,a.png\n")
    write_text(Path(name), '{"format": 1}')
    before = sorted(tmp_path.rglob("*"))
    refusal = CliRunner().invoke(app, call.split()).exception
    assert isinstance(refusal, UsageError)
    assert str(Path(name)) in str(refusal) and "--overwrite" in str(refusal)
    assert (sorted(tmp_path.rglob("*")), Path(name).read_text("utf-8")) == (before, '{"format": 1}')
    assert "--overwrite" not in str(CliRunner().invoke(app, [*call.split(), "--overwrite"]).exception)

"""Empty files stand in for photos: their refusals are listed like any result, and take no time."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cutis


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("day0", "day28"):
        Path(folder).mkdir()
        for name in ("a.png", "b.png", "=c.png"):
            Path(folder, name).touch()


def measure(*paths, output="out", **options):
    list(cutis.analyze_photos(paths, output=output, workers=1, **options))
    return listed(output)


def listed(output):
    with Path(output, "measures.csv").open(encoding="utf-8", newline="") as file:
        return [row["photo"].replace("\\", "/") for row in csv.DictReader(file)]


def test_a_second_run_adds_its_photos_and_lists_each_once_however_it_is_typed(monkeypatch):
    measure("day0/a.png")
    assert measure("day0/b.png") == ["day0/a.png", "day0/b.png"]
    monkeypatch.chdir("day0")
    for name in ("=c.png", "a.png", "=c.png"):
        found = measure(name, output="../out")
    assert found == ["day0/b.png", "a.png", "'=c.png"]


def test_two_photos_that_were_typed_alike_stay_apart(monkeypatch, tmp_path):
    for day in ("day0", "day28", "day0", "day28"):
        monkeypatch.chdir(tmp_path / day)
        found = measure("a.png", output="../out")
    assert found == ["a.png", "../day28/a.png"]


@pytest.mark.parametrize("name", ["measures.csv", "a/result.json"])
def test_an_edited_file_stops_the_run_before_its_first_photo(name):
    measure("day0/a.png")
    with Path("out", name).open("a", encoding="utf-8") as file:
        file.write("my note\n")
    with pytest.raises(cutis.UsageError, match="has been edited"):
        measure("day0/b.png", "day0/a.png", progress=lambda done, total: pytest.fail("the work began"))
    assert ("my note" in measure("day0/a.png", overwrite=True)) == (name == "measures.csv")
    assert not Path("out/a-2").exists()


def test_after_ctrl_c_the_table_lists_the_photos_that_were_done():
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure("day0/a.png", "day0/b.png", progress=interrupt)
    assert listed("out") == ["day0/a.png"]
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == ["a"]


def test_runs_at_the_same_time_lose_no_row_and_no_folder():
    paths = sorted(Path().glob("day*/[ab].png"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: list(cutis.analyze_photos(path, output="out")), paths))
    assert sorted(listed("out")) == [path.as_posix() for path in paths]
    assert len(list(Path("out").glob("*/result.json"))) == 4


def test_rows_with_the_columns_of_another_release_are_kept_whole():
    header = "photo,status,severity,normality,percentile,rating,asymmetry_percent,reason"
    Path("out").mkdir()
    Path("out/cleft.csv").write_text(f"{header},dropped\nold.png,ok,-1.5,,,,4.2,,7\n", encoding="utf-8")
    list(cutis.appraise_photos(["day0/a.png"], cutis.CleftOptions(), output=Path("out")))
    with Path("out/cleft.csv").open(encoding="utf-8", newline="") as file:
        old, new = csv.DictReader(file)
    assert (old["severity"], old["asymmetry_percent"], old["dropped"]) == ("-1.5", "4.2", "7")
    assert new["status"] == "refused"

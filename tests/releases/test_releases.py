"""What users stored must open whole. Each archive is what that release wrote: never write it again.

    cutis analyze face.png broken.png -o results
    cutis analyze p0_0.png --closeup --mm-per-px 0.3 -o patch
    cutis study trial.csv -o study --control vehicle --primary acne_count:face:28
        --measures acne_count,lightness
    cutis train clinic -o model --from tests/training/version1/model --steps 20 --closeup --mm-per-px 0.3

The face is the `portrait` fixture, and the rest is rendered skin. The photos and the face's report are
left out for their size.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.features.model import read_model
from cutis.inference.runtime import OnnxNetwork
from cutis.measures.catalogue import find_measure
from cutis.measures.tally import summarise
from cutis.study.photos.cache import open_cache
from cutis.training.split import read_seen

# What each release printed or computed itself.
EFFECT = {"0.1.0": "\u22124.5", "0.2.0": "\u22122.5"}
LOGITS = {"0.1.0": [-4.547364, -3.3034978], "0.2.0": [-4.8459487, -2.952464]}


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request, tmp_path, monkeypatch):
    """The release whose files are in the working folder."""
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param


def stored(path):
    return json.loads(Path(path).read_bytes())


def lines(path):
    return Path(path).read_text("utf-8-sig").splitlines()


def fields(content, path=()):
    """The path to each field of a result. The items of a list count as one."""
    if isinstance(content, list):
        return {each for item in content for each in fields(item, path)}
    if isinstance(content, dict):
        return {each for key, item in content.items() for each in {(*path, key), *fields(item, (*path, key))}}
    return set()


def cache_rows():
    with closing(sqlite3.connect("study/cache.sqlite")) as connection:
        return connection.execute("SELECT * FROM photos").fetchall()


def test_a_new_result_has_every_field_of_an_old_one(release, portrait):
    old, new = stored("results/face/result.json"), cutis.analyze(portrait).to_dict()
    assert (old["version"], old["schema"]) == (release, new["schema"])
    # This release finds no acne on that face, so there is neither a lesion nor a contrast to rank.
    del old["lesions"]["acne"], old["youthfulness"]["percentiles"]["acne_contrast"]
    withheld = {
        ("regions", region, name)
        for each in new["withheld"]
        for region in each["regions"]
        for name in each["measures"]
    }
    assert fields(old) - fields(new) - withheld == set()


def test_old_results_give_a_cohort_its_people_and_their_models(release):
    result = stored("results/face/result.json")
    people = cutis.read_people("results/measures.csv", need_ages=False)
    assert people.models == result["models"]
    assert people.face.loc["face.png"].dropna().to_dict() == pytest.approx(
        {name: value for name, value in result["regions"]["face"].items() if name != "youthfulness"}
    )


def test_a_new_photo_joins_old_results_and_leaves_them_as_they_were(release):
    rows, result = lines("results/measures.csv"), Path("results/face/result.json").read_bytes()
    for name in ("face.png", "broken.png", "new.png"):
        Path(name).touch()
    list(cutis.analyze_photos("new.png", output="results"))
    *kept, added = lines("results/measures.csv")
    assert (kept, added.split(",")[0]) == (rows, "new.png")
    assert Path("results/face/result.json").read_bytes() == result


def test_a_photo_that_is_measured_again_replaces_its_old_result(release):
    Path("p0_0.png").touch()
    list(cutis.analyze_photos("p0_0.png", output="patch"))
    assert stored("patch/p0_0/result.json")["version"] == cutis.__version__
    assert not [*Path("patch").rglob("*.png"), *Path("patch").rglob("*.html")]
    assert len(lines("patch/measures.csv")) == 2


def test_every_cell_of_a_study_is_read_and_saved_again(release):
    study = cutis.read_study("study")
    study.save("copy")
    for path in Path("study").glob("*.csv"):
        old = pd.read_csv(path, dtype={"subject": str}).drop(columns="photo", errors="ignore")
        for table in (study[path.stem], cutis.read_study("copy")[path.stem]):
            assert len(table) == len(old)
            for column in old:
                given = old[column].dropna()
                assert table[column][given.index].tolist() == pytest.approx(given.tolist()), (path, column)
    assert [Path(each).name for each in study["photos"]["photo"]] == list(pd.read_csv("trial.csv")["photo"])


def test_a_study_gives_its_report_its_noise_a_plan_and_a_forecast(release):
    study = cutis.read_study("study")
    page = cutis.write_report(study, "study").read_text("utf-8")
    assert f"sérum against vehicle at day 28 is {EFFECT[release]} " in page
    noise = pd.read_csv("study/reliability.csv").set_index(["region", "measure"])["sdc"]
    assert cutis.read_noise("study/reliability.csv").limits == pytest.approx(noise.to_dict())
    assert cutis.plan_study(effect=2, pilot=study).sd > 0
    (window,) = cutis.fit_forecast(study).windows
    assert window.models[0].arms["sérum"].ratio < window.models[0].arms["vehicle"].ratio


def test_the_cache_gives_back_each_photos_measures_in_each_region(release):
    with open_cache(Path("study")) as cache:
        outcomes = [cache[key] for key, *_ in cache_rows()]
    records = [each for each in outcomes if not isinstance(each, cutis.PhotoError)]
    assert (len(outcomes), len(records), sum(each.has_landmarks for each in records)) == (19, 18, 2)
    for record in records:
        found = summarise(record.tally, map(find_measure, record.facts["regions"]["face"]))
        for region, values in record.facts["regions"].items():
            assert found[region]["lightness"] == pytest.approx(values["lightness"], abs=1e-3)
            # 0.2.0 gave a photo's listed lesions as its count, but tallied doubtful ones in part.
            slack = 1 if release == "0.2.0" else 0
            assert found[region].get("acne_count") == pytest.approx(values.get("acne_count"), abs=slack)


def test_a_new_run_replaces_an_old_study_and_keeps_its_cache(release, portrait):
    before = cache_rows()
    Image.fromarray(portrait).save("face.png")
    Path("trial.csv").write_text("subject,day,photo\n008,0,face.png\n", "utf-8")
    cutis.Study("trial.csv", measures="lightness").run("study")
    study = cutis.read_study("study")
    assert (study.overview.version, study.overview.photos.measured) == (cutis.__version__, 1)
    assert set(before) < set(cache_rows())


def test_a_model_keeps_its_description_and_its_answers(release, portrait):
    assert read_model(Path("model")).model_dump(mode="json") == stored("model/model.json")
    seen = read_seen(Path("model"))
    assert [list(seen.trained), list(seen.tuned)] == [
        stored("model/seen.json")[key] for key in ("trained", "tuned")
    ]
    images = np.linspace(-1, 1, 3 * 16 * 24, dtype=np.float32).reshape(1, 3, 16, 24)
    assert OnnxNetwork(Path("model/acne.onnx"))(images)[0, :, 8, 12] == pytest.approx(
        LOGITS[release], abs=1e-4
    )
    analysis = cutis.analyze(portrait, model="model", measures="acne_count")
    assert analysis.models["detector"].startswith("model-")
    assert analysis.regions["face"]["acne_count"] == len(analysis.lesions["acne"]) > 0


def test_a_model_can_be_fine_tuned(release):
    torch = pytest.importorskip("torch")
    from cutis.training.export import restore_network

    with torch.no_grad():
        logits = restore_network(Path("model/acne.onnx"))(
            torch.linspace(-1, 1, 3 * 16 * 24).view(1, 3, 16, 24)
        )
    assert logits[0, :, 8, 12].tolist() == pytest.approx(LOGITS[release], abs=1e-4)

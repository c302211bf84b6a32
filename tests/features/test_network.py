import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cutis.errors import UsageError
from cutis.features.choose import load_detector
from cutis.features.model import MANIFEST, SHIPPED, read_model, write_model
from cutis.features.network import score_maps, skin_tiles
from cutis.inference.runtime import OnnxNetwork
from cutis.synthetic.plant import plain_skin, plant

MODEL = read_model(SHIPPED)


@pytest.fixture
def folder(tmp_path):
    """A lab's model that covers pores alone."""
    (pores,) = (spec for spec in MODEL.networks if "pores" in spec.thresholds)
    shutil.copy(SHIPPED / pores.file, tmp_path)
    write_model(tmp_path, MODEL.model_copy(update={"name": "lab", "networks": (pores,)}))
    return tmp_path


def edit(folder, **changes):
    content = json.loads((folder / MANIFEST).read_text("utf-8"))
    content["networks"][0] |= changes
    (folder / MANIFEST).write_text(json.dumps(content))


@pytest.mark.parametrize("spec", MODEL.networks, ids=lambda spec: spec.file)
def test_tiled_equals_whole(spec):
    view = plant(
        plain_skin((411, 333), spec.mm_per_px), acne=20, spots=20, wrinkles=8, pores_per_mm2=0.3
    ).view
    network = OnnxNetwork(SHIPPED / spec.file)
    whole, tiled = (score_maps(network, spec.model_copy(update={"tile_px": px}), view) for px in (4096, 96))
    for output in spec.outputs:
        assert whole[output].max() > 0.3
        np.testing.assert_allclose(tiled[output], whole[output], atol=1e-4)


def test_tiles_cover_the_skin_once_and_skip_the_rest():
    skin = np.zeros((900, 900), bool)
    skin[30:150, 50:200] = skin[700:870, 610:899] = True
    covered = np.zeros(skin.shape, int)
    for tile in skin_tiles(skin, 200, 16):
        covered[tile] += 1
    assert (covered[skin] == 1).all()
    assert covered.sum() < 2 * skin.sum()


def test_a_partial_model_falls_back_on_the_shipped_networks(folder):
    edit(folder, mm_per_px=0.07)
    lab, shipped = load_detector(model=folder), load_detector()
    assert lab.mm_per_px("pores") == 0.07
    assert lab.name.startswith(f"lab+{MODEL.name}-")
    view = plant(plain_skin((128, 128), lab.mm_per_px("spots")), spots=15).view
    ours, theirs = (each.detect(view, ["spots"])["spots"].lesions for each in (lab, shipped))
    assert len(ours)
    assert np.array_equal(ours, theirs)


def test_a_model_is_kept_loaded_until_it_changes(folder):
    first = load_detector(model=folder)
    assert load_detector(model=str(folder)) is first
    edit(folder, thresholds={"pores": 0.77})
    assert load_detector(model=folder).name != first.name


def test_features_are_the_same_alone_or_together():
    detector = load_detector()
    view = plant(plain_skin((160, 160), detector.mm_per_px("acne")), acne=15, spots=15).view
    view = replace(view, skin=np.tri(160, dtype=bool))
    assert np.array_equal(
        detector.detect(view, ["spots", "acne"])["acne"].mask, detector.detect(view, ["acne"])["acne"].mask
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "../pores.onnx"}, "file"),
        ({"file": "other.onnx"}, "other.onnx, which is not in the folder"),
        ({"thresholds": {"pores": 50}}, "thresholds: pores"),
        ({"thresholds": {"acne": 0.5}}, "no output for acne"),
        ({"outputs": ["pores", "acne"]}, "must give 2 map"),
        ({"stride_px": 3}, "any multiple of 3"),
        ({"scale": 1}, "scale"),
    ],
)
def test_a_wrong_description_is_refused_by_name(folder, changes, message):
    edit(folder, **changes)
    with pytest.raises(UsageError, match=message):
        load_detector(model=folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (MANIFEST, '{"format": 99}', "upgrade cutis"),
        (MANIFEST, "{", "not valid JSON"),
        (MANIFEST, "[]", "valid dictionary"),
        ("pores.onnx", "text", "not a usable ONNX"),
    ],
)
def test_a_spoilt_or_newer_file_is_refused(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(UsageError, match=message):
        load_detector(model=folder)


def test_wrong_options_are_refused(tmp_path):
    for options, message in [
        ({"model": tmp_path}, "not a model folder"),
        ({"detector": "best"}, "network or classical"),
        ({"detector": "classical", "model": SHIPPED}, "takes no model"),
        ({"device": "tpu"}, "cpu or cuda"),
    ]:
        with pytest.raises(UsageError, match=message):
            load_detector(**options)

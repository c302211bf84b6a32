"""The shipped networks against 8-bit copies of them: `python benchmarks/int8.py`. Needs the train extra."""

import logging
import shutil
import tempfile
import timeit
from functools import partial
from pathlib import Path

import detection
import numpy as np
import pandas as pd
from repeatability import HEADLINES, every, frame, reshot, spread

import cutis
from cutis.face.aligned import align_face
from cutis.features.choose import load_detector
from cutis.features.encoding import encode
from cutis.features.kinds import FEATURES
from cutis.features.model import MANIFEST, SHIPPED, read_model
from cutis.photo.load import load_photo
from cutis.training.evaluation.scores import pool

FACES = every(6, "train/london/neutral_front/*.jpg")
CLOSEUPS = every(8, "train/closeups/*.jpg")


class Inputs:
    """Sets the ranges of the activations."""

    def __init__(self, spec):
        self.batches = (self.batch(spec, path) for path in FACES[:4] + CLOSEUPS[:4])

    def batch(self, spec, path):
        view = align_face(load_photo(path), closeup=path in CLOSEUPS).view(spec.mm_per_px)
        height, width = np.minimum(view.skin.shape, spec.tile_px) // spec.stride_px * spec.stride_px
        return {"images": encode(view.rgb, view.skin, view.mm_per_px)[None, :, :height, :width].copy()}

    def get_next(self):
        return next(self.batches, None)


def quantise(folder):
    load_detector()  # Imports ONNX Runtime with its telemetry off.
    import onnxruntime
    from onnxruntime.quantization import QuantType, quantize_static

    shutil.copy(SHIPPED / MANIFEST, folder)
    for spec in read_model(SHIPPED).networks:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = folded = str(folder / "folded.onnx")
        onnxruntime.InferenceSession(SHIPPED / spec.file, options)
        # Full-range weights would overflow on processors without VNNI.
        weights = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
        quantize_static(folded, folder / spec.file, Inputs(spec), activation_type=QuantType.QUInt8, **weights)


def figures(model):
    detector = load_detector(model=model)
    row = {f"accuracy, {each}": pool(detection.scores_of(detector, each)).headline for each in FEATURES}
    noise = spread(frame(partial(reshot, model=model), FACES + CLOSEUPS))["cv_percent"]
    return row | dict(noise.filter(HEADLINES[1:-1]).add_prefix("CV, "))


def times(models, path):
    """Of an analysis, over the first model's. They take turns."""
    jobs = [partial(cutis.analyze, load_photo(path).pixels, model=model) for model in models]
    spans = np.median([[timeit.timeit(job, number=1) for job in jobs] for _ in range(21)], axis=0)
    return spans / spans[0]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as part:
        quantise(Path(whole))
        shutil.copytree(whole, part, dirs_exist_ok=True)
        shutil.copy(SHIPPED / "lesions.onnx", part)
        models = {"float": None, "int8": whole, "int8 but for lesions": part}
        table = pd.DataFrame({name: figures(model) for name, model in models.items()})
        table.loc["time, 1 MP"] = times(models.values(), FACES[-1])
        table.loc["time, with pores"] = times(models.values(), detection.DATA / "eval/pores/photo.png")
        print(table.round(3))

"""Time by stage, peak memory, and the ratio to the papers' recipe: `python benchmarks/speed.py`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import cutis
from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_subject
from cutis.face.subject import find_subject
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.report.folder import save_analysis

# A whole face, sharp enough for every measure. It is enlarged to each size.
SOURCE = Path(os.environ["CUTIS_DATA"], "train/distances/15cm.jpg")
SIZES = {"2 MP (1080p)": (1080, 1920), "12 MP": (3000, 4000), "48 MP": (6000, 8000)}
REPEATS = 5
PAPER_PATCH_PX, PAPER_FACE_PX = 256, 384


def photo_of(size):
    pixels = load_photo(SOURCE).pixels
    width = round(pixels.shape[1] * size[1] / pixels.shape[0])
    scaled = cv2.resize(pixels, (width, size[1]), interpolation=cv2.INTER_CUBIC)
    return jpeg_bytes(scaled[:, (width - size[0]) // 2 :][:, : size[0]], 92)


def seconds(function, repeats=REPEATS):
    """The median, after one run to warm up."""
    function()
    spans = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        spans.append(time.perf_counter() - start)
    return float(np.median(spans))


def command(*arguments):
    """Peak memory in MB."""
    process = subprocess.Popen(
        [sys.executable, "-m", "cutis", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    peak = 0
    # A child's rusage starts from its parent's peak, so Linux's own record of the child is read.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) / 1024 if status else peak
        time.sleep(0.005)
    assert process.returncode == 0
    return peak


def stages(path):
    analysis = cutis.analyze(path)
    assert "pore_count" in analysis.regions["face"]
    subject = find_subject(load_photo(path))
    decode = seconds(lambda: load_photo(path))

    def group(measures):
        return seconds(lambda: measure_subject(subject, Options(measures=measures)))

    shared = group("area")
    times = {
        "decode": decode,
        "face and skin": seconds(lambda: find_subject(load_photo(path))) - decode,
        "capture quality": shared,
        "colour and texture": group("colour,texture") - shared,
        "acne and spots": group("acne,spots") - shared,
        "wrinkles": group("wrinkles") - shared,
        "pores": group("pores") - shared,
        "whole analysis": seconds(lambda: cutis.analyze(path)),
        "colour alone": seconds(lambda: cutis.analyze(path, measures="lightness,redness,yellowness,ita")),
        "report and masks": seconds(lambda: save_analysis(analysis, path.parent / "saved")),
        "command, cold": seconds(lambda: command("analyze", path, "-o", path.parent), 2),
    }
    peak = command("analyze", path, "-o", path.parent)
    return {f"{name} (ms)": 1000 * each for name, each in times.items()} | {"peak memory (MB)": peak}


def papers_recipe(size):
    """The classic U-Net over the frame's patches, and three UNet++, in eager PyTorch."""
    import torch

    from cutis.training.networks import NestedUNet, UNet

    pores, others = UNet(3, 1).eval(), NestedUNet(3, 1).eval()
    patches = int(np.prod(np.ceil(np.array(size) / PAPER_PATCH_PX)))
    with torch.inference_mode():
        patch = seconds(lambda: pores(torch.rand(4, 3, PAPER_PATCH_PX, PAPER_PATCH_PX)), 3) / 4
        face = seconds(lambda: others(torch.rand(1, 3, PAPER_FACE_PX, PAPER_FACE_PX)), 3)
    return patches * patch + 3 * face


if __name__ == "__main__":
    table = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, size in SIZES.items():
            path = Path(scratch, "photo.jpg")
            path.write_bytes(photo_of(size))
            table[name] = stages(path)
    print(pd.DataFrame(table).round().astype(int).to_string())
    print(f"cutis --help: {1000 * seconds(lambda: command('--help')):.0f} ms")
    name, size = next(iter(SIZES.items()))
    paper = papers_recipe(size)
    ratio = 1000 * paper / table[name]["whole analysis (ms)"]
    print(f"The papers' recipe at {name}: {paper:.1f} s, {ratio:.0f} times a whole analysis")

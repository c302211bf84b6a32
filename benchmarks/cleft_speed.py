"""The default cleft appraisal beside one `analyze`, and beside the paper's 500 steps at 1024 px.

    CUTIS_DATA=... python benchmarks/cleft_speed.py [STEPS]

The generator has FFHQ's architecture and random weights, which cost the same as trained ones. A few of its
steps are timed and scaled up. Everything runs on one thread, and times are of the processor.
"""

import os
import sys
import time
from pathlib import Path

import torch

import cutis
from cutis.cleft.options import ADAPTATION_STEPS, PROJECTION_STEPS
from cutis.cleft.stylegan2.generator import FFHQ_1024, Generator
from cutis.cleft.stylegan2.normaliser import ADAPTATION_RATE, search_lpips
from cutis.cleft.stylegan2.projection import adapt, latent_spread, project
from cutis.inference.runtime import set_threads


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def paper_seconds(steps):
    generator, lpips = Generator(FFHQ_1024).requires_grad_(False), search_lpips("cpu")
    target, spread = torch.rand(1, 3, 1024, 1024) * 2 - 1, latent_spread(generator)
    latents = project(generator, lpips, target, spread, 1)

    def one_step(search):  # Without what is done once
        return (seconds(lambda: search(1 + steps)) - seconds(lambda: search(1))) / steps

    projection = one_step(lambda count: project(generator, lpips, target, spread, count))
    adaptation = one_step(lambda count: adapt(generator, lpips, target, latents, count, ADAPTATION_RATE))
    return PROJECTION_STEPS * projection + ADAPTATION_STEPS * adaptation


def main(steps):
    set_threads(1)
    torch.set_num_threads(1)
    data = Path(os.environ["CUTIS_DATA"])
    paper = paper_seconds(steps)
    print(f"the paper's steps at 1024 px: {paper:.0f} s")
    for photo in ("train/london/neutral_front/001.jpg", "eval/spots/00012.jpg", "eval/cleft/unilateral.png"):
        cleft, analyze = (
            min(seconds(lambda: function(data / photo)) for _ in range(3))  # noqa: B023
            for function in (cutis.appraise_cleft, cutis.analyze)
        )
        print(f"{photo}: {cleft:.3f} s, {paper / cleft:.0f} times faster, {cleft / analyze:.2f} of analyze")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)

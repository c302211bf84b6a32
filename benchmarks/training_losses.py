"""Does the skin-feature paper's L1 loss collapse on sparse masks? Run with CUTIS_DATA set.

Trains small networks from random weights on 30 photos of eval/acne, with each loss and all else equal,
and scores them on 15 others at their best threshold.
"""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cutis.threads import set_threads
from cutis.training.fitting.presets import PAPER_FEATURES
from cutis.training.fitting.train import Training, train
from cutis.training.labels.dataset import open_dataset

STEPS = 400
# The paper's optimiser and architecture, narrowed and on patches so that a CPU can train it.
NESTED = replace(PAPER_FEATURES, widths=(8, 16, 32), patch_px=64, whole_face=False)
SMALL = {
    "UNet++ on RGB": NESTED,
    "UNet++ on local contrast": replace(NESTED, encoding="local_log"),
}


def main() -> None:
    set_threads(1)
    with open_dataset([Path(os.environ["CUTIS_DATA"]) / "eval/acne"]) as dataset:
        samples = dataset.samples[::5][:45]
    print("network                  loss              lesion F1  Dice   found  labelled  pixels labelled")
    for name, preset in SMALL.items():
        for loss in ("l1", "cross-entropy+f1"):
            changed = replace(preset, loss=loss, plan=replace(preset.plan, steps=STEPS))
            with TemporaryDirectory() as folder:
                scores = train(samples, Path(folder), Training(changed, afresh=True, holdout=0.33)).after[
                    "acne"
                ]
            pixels = scores.pixels
            marked = (pixels.both + pixels.labelled_only) / sum(vars(pixels).values())
            print(
                f"{name:24} {loss:17} {scores.headline:9.3f}  {pixels.dice:.3f}  {scores.matches.found:5}"
                f"  {scores.matches.labelled:8}  {marked:.2%}",
                flush=True,
            )


if __name__ == "__main__":
    main()

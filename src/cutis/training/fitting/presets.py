"""The presets of `cutis train`: the default, and the two papers' presets as they state them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

from cutis.errors import UsageError
from cutis.features.encoding import Encoding
from cutis.features.kinds import Feature
from cutis.training.plan import Plan

Loss = Literal["cross-entropy+f1", "cross-entropy", "l1"]


@dataclass(frozen=True)
class Preset:
    """The fields from `architecture` on describe a new network. One that is fine-tuned keeps its own."""

    name: str
    plan: Plan
    batch: int
    patch_px: int
    loss: Loss
    augment: bool  # Turn, zoom and tint the patches, and favour those with marks.
    fine_tunes: bool  # Whether it starts from the shipped model.
    architecture: str
    widths: tuple[int, ...]
    encoding: Encoding
    mm_per_px: Mapping[Feature, float]  # For each feature that the preset is meant for.
    centres: bool = False  # Whether lesions also get a map of centres, which parts those that touch.
    whole_face: bool = False  # Each patch is centred on the face.


DEFAULT = Preset(
    "default",
    Plan(steps=6000, learning_rate=2e-3, weight_decay=0.05, average=0.998, max_gradient_norm=1.0),
    batch=10,
    patch_px=128,
    loss="cross-entropy+f1",
    augment=True,
    fine_tunes=True,
    architecture="slim",
    widths=(16, 32, 64, 96),
    encoding="local_log",
    mm_per_px={"pores": 0.1, "acne": 0.3, "spots": 0.3, "wrinkles": 0.4},
    centres=True,
)
# Neither paper says how long it trained, nor at how many millimetres a pixel.
PAPER_PORES = Preset(
    "paper-pores",
    Plan(20_000, 1e-5, "rmsprop", weight_decay=1e-8, momentum=0.9, schedule="constant"),
    batch=24,
    patch_px=256,
    loss="cross-entropy+f1",
    augment=False,
    fine_tunes=False,
    architecture="unet",
    widths=(64, 128, 256, 512, 1024),
    encoding="rgb",
    mm_per_px={"pores": 0.1},  # One side of a face in 1920x1080 pixels.
)
PAPER_FEATURES = Preset(
    "paper-features",
    Plan(20_000, 1e-3, "adam", momentum=0.9, schedule="constant"),
    batch=16,
    patch_px=384,
    loss="l1",
    augment=False,
    fine_tunes=False,
    architecture="unet++",
    widths=(32, 64, 128, 256, 512),
    encoding="rgb",
    mm_per_px={"acne": 0.55, "spots": 0.55, "wrinkles": 0.55},  # A face of 210 mm fills the 384 px.
    whole_face=True,
)
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER_PORES, PAPER_FEATURES)}


def choose_preset(
    name: str = "default",
    *,
    steps: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    loss: str | None = None,
    seed: int = 0,
) -> Preset:
    """A preset, with whatever the user overrides."""
    if name not in PRESETS:
        raise UsageError(f"unknown preset {name!r}: use {', '.join(PRESETS)}")
    base, losses = PRESETS[name], {each: each for each in get_args(Loss)}
    if loss is not None and loss.lower() not in losses:
        raise UsageError(f"unknown loss {loss!r}: use {', '.join(losses)}")
    if learning_rate is not None and not 0 < learning_rate <= 1:
        raise UsageError(f"the learning rate must be above 0 and at most 1, not {learning_rate}")
    rate = learning_rate or base.plan.learning_rate
    plan = replace(base.plan, steps=steps or base.plan.steps, learning_rate=rate, seed=seed)
    return replace(base, plan=plan, batch=batch or base.batch, loss=losses[(loss or base.loss).lower()])

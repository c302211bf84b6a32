"""The presets of `cutis train`: the default, and the two papers' settings as they state them."""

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
    """The settings of a training run. `choose_preset` gives one.

    The fields from `architecture` on describe a new network. A network that is fine-tuned keeps its own.

    Attributes:
        name: Recorded in `model.json`.
        plan: The optimiser, its schedule, the number of steps and the seed.
        batch: The number of patches in a step.
        patch_px: The side of a patch.
        loss: The name of the loss.
        augment: Whether to rotate, zoom and tint the patches, and to favour those with marks.
        fine_tunes: Whether to start from the shipped model.
        architecture: `slim`, `unet` or `unet++`.
        widths: The number of channels at each level of the network.
        encoding: How a photo's colours are given to the network.
        mm_per_px: The features that the preset is for, each with its scale. By default it trains
            any feature, at the scale that the feature declares.
        centres: Whether lesions also get a map of centres, which separates those that touch.
        whole_face: Whether each patch is centred on the face.
    """

    name: str
    plan: Plan
    batch: int
    patch_px: int
    loss: Loss
    augment: bool
    fine_tunes: bool
    architecture: str
    widths: tuple[int, ...]
    encoding: Encoding
    mm_per_px: Mapping[Feature, float] | None = None
    centres: bool = False
    whole_face: bool = False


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
    """A training preset, with any of its settings overridden.

    Args:
        name: `default`, or `paper-pores` or `paper-features` for the methods of the two papers.
        steps: The number of steps for each network.
        batch: The number of patches in a step.
        learning_rate: The peak learning rate, above 0 and at most 1.
        loss: `cross-entropy+f1`, `cross-entropy` or `l1`.
        seed: Seeds the split, the patches and the first weights.

    Returns:
        The preset, to give to `Training`.

    Raises:
        UsageError: The preset or the loss is unknown, or the learning rate is out of range.

    Example:
        >>> training = cutis.Training(cutis.choose_preset(steps=2000, seed=1))
    """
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

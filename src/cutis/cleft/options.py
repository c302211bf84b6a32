"""The options of a cleft appraisal. The command's help imports this, so it needs no NumPy."""

import math
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutis.errors import UsageError, needs_extra

if TYPE_CHECKING:
    from cutis.cleft.frame import Normaliser

CHOICES = {
    "heat_map": ("pse", "ssim", "lpips"),
    "colour": ("ycbcr", "rgb"),
    "erosion": ("heat", "images", "none"),
    "mask": ("mouth", "face", "none"),
}
LARGEST_EROSION_MM = 10.0
NORMALISERS = ("network", "stylegan2")
STEPS = {"pixels": (60, 25), "lpips": (450, 50)}  # Of StyleGAN2's projection and adaptation, under each loss
# The normalisers of release 0.2.0. A rating scale holds only for the weights that it was fitted with.
EARLIER_WEIGHTS = {
    "network-be911fd2ad41": "0.2.0/normaliser.onnx",
    "stylegan2-2cf7f2da534b": "0.2.0/stylegan2.safetensors",
}


@dataclass(frozen=True)
class Scoring:
    """How a picture is compared with its normalised version. The defaults are the paper's best combination.

    Attributes:
        heat_map: The measure of difference: `pse` (squared error by pixel), `ssim` or `lpips`.
        colour: The colour space of the comparison: `ycbcr` or `rgb`.
        erosion: What is eroded to remove thin differences: `heat`, `images` or `none`.
        erosion_mm: Anything narrower is erased. The default is the paper's 3 px of a 1024 px face.
        mask: What is scored: `mouth` (with the nose), `face` (less the eyes) or `none` (everything).
        even_exposure: Brings dark and light pictures to one level first. The paper does not, but without
            it the same cleft scores lower on darker skin.

    Raises:
        UsageError: A value is not one of these.

    Example:
        >>> options = cutis.CleftOptions(scoring=cutis.Scoring(heat_map="ssim"))
    """

    heat_map: str = "pse"
    colour: str = "ycbcr"
    erosion: str = "heat"
    erosion_mm: float = 0.8
    mask: str = "mouth"
    even_exposure: bool = True

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        if not 0 <= self.erosion_mm <= LARGEST_EROSION_MM:
            raise UsageError(f"the erosion is from 0 to {LARGEST_EROSION_MM:g} mm, not {self.erosion_mm}")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {name.replace('_', ' ')} {value!r}: use {' or '.join(choices)}")


@dataclass(frozen=True)
class CleftOptions:
    """How a cleft is appraised.

    Attributes:
        normaliser: What redraws the lip: `network`, or `stylegan2`, which needs PyTorch.
        checkpoint: Your own StyleGAN2 of FFHQ, instead of the shipped one of the nose and mouth.
        projection_steps: Steps of StyleGAN2's search for the nearest face: 60 under the loss `pixels`, and
            450 under `lpips`.
        adaptation_steps: Steps of StyleGAN2's adaptation to the photo: 25 and 50. With 0 there is none.
        device: `cpu` or `cuda`.
        scoring: How the two pictures are compared.
        scale: A team's rating scale, from `cutis evaluate --ratings`.
        closeup: The photo is a crop of the nose and mouth, so no face is looked for.
        mirrored: The photo is a flipped selfie.
        chart: Corrects colour by a 24-patch chart in the photo.
        chart_edition: `current`, or `before-2014` for a chart that was made before November 2014.
        mm_per_px: The photo's scale, if it is known.
        loss: What StyleGAN2's steps lower: `pixels`, the default for the shipped generator, or the paper's
            `lpips`, the default for a `checkpoint`.

    Raises:
        UsageError: A value is wrong, or belongs to the other normaliser.

    Example:
        >>> options = cutis.CleftOptions(mirrored=True)
    """

    normaliser: str = "network"
    checkpoint: Path | None = None
    projection_steps: int | None = None
    adaptation_steps: int | None = None
    device: str = "cpu"
    scoring: Scoring = field(default_factory=Scoring)
    scale: Path | None = None
    closeup: bool = False
    mirrored: bool = False
    chart: bool = False
    mm_per_px: float | None = None
    chart_edition: str = "current"
    loss: str | None = None

    def __post_init__(self) -> None:
        check_choice("normaliser", self.normaliser, NORMALISERS)
        check_choice("chart edition", self.chart_edition, ("current", "before-2014"))
        check_choice("device", self.device, ("cpu", "cuda"))
        check_choice("loss", self.loss or "pixels", tuple(STEPS))
        least = ((self.projection_steps, 1), (self.adaptation_steps, 0))
        if any(steps is not None and steps < fewest for steps, fewest in least):
            raise UsageError("projection takes 1 step or more, and adaptation 0 or more")
        of_stylegan2 = self.checkpoint, self.loss, self.projection_steps, self.adaptation_steps
        if self.normaliser != "stylegan2" and any(each is not None for each in of_stylegan2):
            raise UsageError(
                "a checkpoint, a loss and numbers of steps belong to StyleGAN2: add --normaliser stylegan2"
            )
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise UsageError(f"millimetres per pixel must be above 0, not {self.mm_per_px}")

    @classmethod
    def named(cls, **options: Any) -> "CleftOptions":
        """Builds the options from one flat set of keywords: these fields and those of `Scoring`."""
        steps = {each.name: options.pop(each.name) for each in fields(Scoring) if each.name in options}
        if unknown := options.keys() - NAMES:
            raise UsageError(f"unknown option {min(unknown)!r}")
        return cls(scoring=Scoring(**steps), **options)

    def load_normaliser(self, wanted: str = "") -> "Normaliser":
        """`wanted` names the normaliser that a scale was fitted with, which may be an earlier one."""
        from cutis.cleft.network import WEIGHTS

        earlier = (
            WEIGHTS / file
            for name, file in EARLIER_WEIGHTS.items()
            if wanted.startswith(name) and name.startswith(self.normaliser)
        )
        path = Path(self.checkpoint) if self.checkpoint else next(earlier, None)
        changed = path.stat().st_mtime_ns if path and path.exists() else 0
        steps = self.projection_steps, self.adaptation_steps
        return _load(self.normaliser, self.device, path, changed, self.loss, *steps)


NAMES = {each.name for each in (*fields(CleftOptions), *fields(Scoring))} - {"scoring"}


@lru_cache(maxsize=3)
def _load(
    kind: str, device: str, path: Path | None, _changed: int, loss: str | None, *steps: int | None
) -> "Normaliser":
    if kind == "network":
        from cutis.cleft.network import NETWORK_FILE, NetworkNormaliser

        return NetworkNormaliser(device, path or NETWORK_FILE)
    with needs_extra("stylegan2"):
        from cutis.cleft.stylegan2.normaliser import StyleGan2Normaliser

        return StyleGan2Normaliser(path, device, loss, *steps)

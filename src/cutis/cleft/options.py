"""How a cleft is appraised."""

import math
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from cutis.cleft.network import NetworkNormaliser
from cutis.cleft.pair import Normaliser
from cutis.cleft.scoring import Scoring, check_choice
from cutis.errors import UsageError, needs_extra

NORMALISERS = ("network", "stylegan2")
PROJECTION_STEPS, ADAPTATION_STEPS = 450, 50


@dataclass(frozen=True)
class CleftOptions:
    normaliser: str = "network"
    checkpoint: Path | None = None  # A StyleGAN2 of FFHQ, in place of the shipped one of the nose and mouth
    projection_steps: int = PROJECTION_STEPS
    adaptation_steps: int = ADAPTATION_STEPS
    device: str = "cpu"
    scoring: Scoring = field(default_factory=Scoring)
    scale: Path | None = None  # A team's rating scale, from `cutis evaluate --ratings`
    closeup: bool = False
    mirrored: bool = False
    chart: bool = False
    mm_per_px: float | None = None

    def __post_init__(self) -> None:
        check_choice("normaliser", self.normaliser, NORMALISERS)
        check_choice("device", self.device, ("cpu", "cuda"))
        if self.projection_steps < 1 or self.adaptation_steps < 0:
            raise UsageError("projection takes 1 step or more, and adaptation 0 or more")
        of_stylegan2 = self.checkpoint, self.projection_steps, self.adaptation_steps
        if self.normaliser != "stylegan2" and of_stylegan2 != (None, PROJECTION_STEPS, ADAPTATION_STEPS):
            raise UsageError(
                "a checkpoint and numbers of steps belong to StyleGAN2: add --normaliser stylegan2"
            )
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise UsageError(f"millimetres per pixel must be above 0, not {self.mm_per_px}")

    @classmethod
    def named(cls, **options: Any) -> "CleftOptions":
        """From these fields and those of `Scoring`, side by side as the command has them."""
        steps = {each.name: options.pop(each.name) for each in fields(Scoring) if each.name in options}
        if unknown := options.keys() - NAMES:
            raise UsageError(f"unknown option {min(unknown)!r}")
        return cls(scoring=Scoring(**steps), **options)

    def load_normaliser(self) -> Normaliser:
        path = Path(self.checkpoint) if self.checkpoint else None
        changed = path.stat().st_mtime_ns if path and path.exists() else 0
        return _load(
            self.normaliser, self.device, path, changed, self.projection_steps, self.adaptation_steps
        )


NAMES = {each.name for each in (*fields(CleftOptions), *fields(Scoring))} - {"scoring"}


@lru_cache(maxsize=3)
def _load(kind: str, device: str, path: Path | None, _changed: int, *steps: int) -> Normaliser:
    if kind == "network":
        return NetworkNormaliser(device)
    with needs_extra("stylegan2"):
        from cutis.cleft.stylegan2.normaliser import StyleGan2Normaliser

        return StyleGan2Normaliser(path, device, *steps)

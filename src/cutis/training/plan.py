"""How a network is optimised. This module does not import PyTorch, so presets load without it."""

import math
from dataclasses import dataclass
from typing import Literal

WARM_UP_SHARE = 0.05
FINAL_RATE_SHARE = 0.02


@dataclass(frozen=True)
class Plan:
    steps: int
    learning_rate: float
    optimiser: Literal["adamw", "adam", "rmsprop"] = "adamw"
    weight_decay: float = 0.0
    momentum: float = 0.9  # Adam's first beta; its second is 0.999.
    schedule: Literal["cosine", "constant"] = "cosine"
    average: float | None = None  # Decay of a moving average of the weights, which becomes the result.
    max_gradient_norm: float | None = None
    seed: int = 0

    def rate_at(self, step: int) -> float:
        if self.schedule == "constant":
            return self.learning_rate
        rise = min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps))
        fall = (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.learning_rate * rise * (FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * fall)

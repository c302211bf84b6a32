"""The training loop. Each step is seeded by its number, so resuming a run does not change its result."""

import math
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cutis.arrays import Array
from cutis.errors import UsageError
from cutis.files import replacing
from cutis.formats import check_version
from cutis.inference.pytorch import half_precision, torch_device
from cutis.training.plan import Plan

CHECKPOINT_VERSION = 1
CHECKPOINT_EVERY_S = 30.0

# The network's input, followed by the targets that the loss needs.
Batch = Sequence[Array | Tensor]


def step_rng(seed: int, step: int) -> np.random.Generator:
    """The random numbers from which to draw the batch of one step."""
    return np.random.default_rng([seed, step])


def fit(
    model: nn.Module,
    batch_at: Callable[[int], Batch],
    loss: Callable[..., Tensor],
    plan: Plan,
    *,
    device: str = "cpu",
    checkpoint: Path | None = None,
    on_step: Callable[[int, float], None] | None = None,
) -> list[float]:
    """Trains `model` in place, leaves it on the CPU ready to predict, and returns each step's loss.

    Each step takes `images, *targets = batch_at(step)` and minimises `loss(model(images), *targets)`.
    Training resumes from `checkpoint` if that exists, and saves to it regularly.
    `on_step` is given the number of steps done and the last loss. The caller seeds the first weights.
    """
    where = torch_device(device)
    model.to(where, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(model, plan)
    average = {name: value.clone() for name, value in model.state_dict().items()} if plan.average else {}
    losses: list[float] = []
    if checkpoint and checkpoint.exists():
        saved = _read_checkpoint(checkpoint, plan, where)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        average, losses = saved["average"], saved["losses"]

    saved_at = time.monotonic()
    for step in range(len(losses), plan.steps):
        torch.manual_seed(int(np.random.SeedSequence([plan.seed, step]).generate_state(1)[0]))
        images, *targets = (torch.as_tensor(part).to(where) for part in batch_at(step))
        with half_precision(where):
            output = model(images.contiguous(memory_format=torch.channels_last))
        value = loss(output.float(), *targets)
        losses.append(value.item())
        if not math.isfinite(losses[-1]):
            raise UsageError(f"training diverged at step {step + 1}: lower the learning rate")
        _take_step(model, optimiser, value, plan, step)
        if plan.average:
            # The decay starts low, so that the average of a short run forgets the initial weights.
            _update_average(average, model, min(plan.average, (step + 1) / (step + 10)))
        if checkpoint and (step + 1 == plan.steps or time.monotonic() - saved_at >= CHECKPOINT_EVERY_S):
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "average": average}
            with replacing(checkpoint) as scratch:
                torch.save(
                    {"version": CHECKPOINT_VERSION, "plan": asdict(plan), "losses": losses, **state}, scratch
                )
            saved_at = time.monotonic()
        if on_step:
            on_step(step + 1, losses[-1])

    if plan.average:
        model.load_state_dict(average)
    model.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    return losses


def _optimiser(model: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    if plan.optimiser == "rmsprop":
        return torch.optim.RMSprop(
            weights, plan.learning_rate, weight_decay=plan.weight_decay, momentum=plan.momentum
        )
    kind = torch.optim.AdamW if plan.optimiser == "adamw" else torch.optim.Adam
    return kind(weights, plan.learning_rate, betas=(plan.momentum, 0.999), weight_decay=plan.weight_decay)


def _take_step(
    model: nn.Module, optimiser: torch.optim.Optimizer, loss: Tensor, plan: Plan, step: int
) -> None:
    optimiser.zero_grad()
    loss.backward()
    if plan.max_gradient_norm:
        nn.utils.clip_grad_norm_(model.parameters(), plan.max_gradient_norm)
    for group in optimiser.param_groups:
        group["lr"] = plan.rate_at(step)
    optimiser.step()


def _update_average(average: dict[str, Tensor], model: nn.Module, decay: float) -> None:
    for name, value in model.state_dict().items():
        if value.is_floating_point():
            average[name].lerp_(value, 1 - decay)


def _read_checkpoint(path: Path, plan: Plan, device: torch.device) -> dict[str, Any]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version = saved["version"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError) as error:
        raise UsageError(f"{path} is not a checkpoint of cutis: delete it to start again") from error
    check_version(version, CHECKPOINT_VERSION, path)
    for name, value in asdict(plan).items():
        if saved["plan"][name] != value:
            raise UsageError(
                f"{path} is of a run whose {name} is {saved['plan'][name]}, not {value}: "
                "repeat that run's options, or delete the file to start again"
            )
    saved["average"] = {name: value.to(device) for name, value in saved["average"].items()}
    return saved

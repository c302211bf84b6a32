"""The paper's two steps: project a face into the generator's latent space, then adapt the generator to it."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cutis.cleft.stylegan2.generator import Generator
from cutis.cleft.stylegan2.perceptual import Lpips

MEAN_OF = 10_000
NOISE_WEIGHT = 1e5
# The schedule of Karras et al. (2020), appendix D. Lengths are shares of the steps.
PROJECTION_RATE, RATE_RISE, RATE_FALL = 0.1, 0.05, 0.25
JITTER, JITTER_LENGTH = 0.05, 0.75
SMALLEST_NOISE_PX = 8
SEED = 0


@dataclass(frozen=True)
class Latents:
    w: Tensor
    noise: list[Tensor]

    def of(self, index: int) -> "Latents":
        return Latents(self.w[index, None], [each[index, None] for each in self.noise])


def sample_latents(generator: Generator) -> Tensor:
    z = torch.randn(MEAN_OF, generator.architecture.mapping[0], generator=torch.Generator().manual_seed(SEED))
    with torch.no_grad():
        return generator.map(z.to(generator.blocks[0].const.device))


def latent_spread(generator: Generator) -> tuple[Tensor, float]:
    """The mean latent, and the root-mean-square distance from it."""
    w = sample_latents(generator)
    return w.mean(dim=0, keepdim=True), float(w.var(dim=0, correction=0).sum().sqrt())


def noise_penalty(maps: Sequence[Tensor]) -> Tensor:
    """The noise maps' squared autocorrelation at every scale. It stops them from encoding the picture."""
    total = maps[0].new_zeros(())
    level = maps[0].new_zeros(len(maps[0]), 0, *maps[-1].shape[2:])
    # Maps and halvings of one size are stacked, and taken together.
    for side in sorted({each.shape[-1] for each in maps}, reverse=True):
        own = [each for each in maps if each.shape[-1] == side]
        level = torch.cat([level, *own] if side >= SMALLEST_NOISE_PX else own, dim=1)
        for axis in (2, 3):
            total = total + (level * level.roll(1, axis)).mean(dim=(2, 3)).square().sum()
        level = functional.avg_pool2d(level, 2) if level.shape[1] else level
    return total


def project(
    generator: Generator,
    lpips: Lpips,
    targets: Tensor,
    spread: tuple[Tensor, float],
    steps: int,
) -> Latents:
    """Searches from the mean latent. Targets share their random numbers, and are otherwise independent."""
    rng = torch.Generator().manual_seed(SEED)
    mean, radius = spread
    w = mean.repeat(len(targets), 1).requires_grad_()
    noise = [each.repeat(len(targets), 1, 1, 1).requires_grad_() for each in generator.draw_noise(1, rng)]
    optimiser = torch.optim.Adam([w, *noise], fused=True)
    wanted = lpips.features(targets)
    for step in range(steps):
        done = step / steps
        fall = (1 - math.cos(math.pi * min(1, (1 - done) / RATE_FALL))) / 2
        optimiser.param_groups[0]["lr"] = PROJECTION_RATE * min(1, done / RATE_RISE) * fall
        jitter = radius * JITTER * max(0, 1 - done / JITTER_LENGTH) ** 2
        drawn = generator(w + jitter * torch.randn(mean.shape, generator=rng).to(w.device), noise)
        optimiser.zero_grad()
        (lpips.distances(drawn, wanted).sum() + NOISE_WEIGHT * noise_penalty(noise)).backward()
        optimiser.step()
        with torch.no_grad():
            for each in noise:
                deviation, centre = torch.std_mean(each, dim=(2, 3), correction=0, keepdim=True)
                each.sub_(centre).div_(deviation)
    return Latents(w.detach(), [each.detach() for each in noise])


def adapt(
    generator: Generator,
    lpips: Lpips,
    target: Tensor,
    latents: Latents,
    steps: int,
    rate: float,
) -> Generator:
    """A copy of the generator, tuned under LPIPS and L2 to draw one target from its frozen latents."""
    wanted = lpips.features(target)

    def loss(drawn: Tensor) -> Tensor:
        return lpips.distances(drawn, wanted).sum() + functional.mse_loss(drawn, target)

    return tune(generator, latents, loss, steps, rate)


def tune(
    generator: Generator, latents: Latents, loss: Callable[[Tensor], Tensor], steps: int, rate: float
) -> Generator:
    """A copy of the generator, tuned to lower the `loss` of what it draws from `latents`."""
    tuned = copy.deepcopy(generator)
    optimiser = torch.optim.Adam(tuned.synthesis.requires_grad_().parameters(), rate, fused=True)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(tuned(latents.w, latents.noise)).backward()
        optimiser.step()
    return tuned.requires_grad_(False)

"""The paper's two steps under losses on pixels, in which large differences count for little.

LPIPS is most sensitive to just what is out of place, and so draws the generator towards the cleft.
These losses pass over the cleft, and a step costs about a tenth as much.
"""

import torch
from torch import Tensor

from cutis.cleft.stylegan2.generator import Generator
from cutis.cleft.stylegan2.projection import Latents, tune

OUTLIER, BOUND = 0.1, 0.2  # Of pictures from -1 to 1
PRIOR_WEIGHT = 0.02  # Keeps the search among ordinary latents.
SEARCH_RATE, TUNING_RATE = 0.22, 6e-3


def cauchy_loss(drawn: Tensor, targets: Tensor) -> Tensor:
    """Summed over the pictures."""
    return ((drawn - targets).square().mean(dim=1) / OUTLIER**2).log1p().mean(dim=(1, 2)).sum()


def bounded_loss(drawn: Tensor, target: Tensor) -> Tensor:
    """Geman and McClure's. Under Cauchy's loss, which never stops rising, adaptation draws a wide cleft."""
    squares = (drawn - target).square().mean(dim=1)
    return (squares / (squares + BOUND**2)).mean()


def project_pixels(generator: Generator, targets: Tensor, latents: Tensor, steps: int) -> Latents:
    """Searches from the mean of a sample of `latents`, in units of their spread, and without noise."""
    variances, axes = torch.linalg.eigh(latents.T.cov())
    mean, basis = latents.mean(dim=0), (axes * variances.clamp(min=0).sqrt()).T
    noise = [torch.zeros_like(each).expand(len(targets), -1, -1, -1) for each in generator.stored_noise()]
    place = mean.new_zeros(len(targets), len(mean)).requires_grad_()
    optimiser = torch.optim.Adam([place], betas=(0.8, 0.99))
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = SEARCH_RATE * min(1, 2 * (1 - step / steps))
        loss = cauchy_loss(generator(mean + place @ basis, noise), targets)
        optimiser.zero_grad()
        (loss + PRIOR_WEIGHT * place.square().mean(dim=1).sum()).backward()
        optimiser.step()
    return Latents(mean + place.detach() @ basis, noise)


def adapt_pixels(generator: Generator, target: Tensor, latents: Latents, steps: int) -> Generator:
    return tune(generator, latents, lambda drawn: bounded_loss(drawn, target), steps, TUNING_RATE)

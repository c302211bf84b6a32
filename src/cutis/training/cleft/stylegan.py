"""Trains the shipped StyleGAN2 of the nose and mouth.

It has to learn on one core in minutes. So beside the adversarial loss (non-saturating, with lazy R1), half
of each batch is asked to redraw a training picture from its whitened principal components, which are close
to Gaussian. That gives a mouth's layout within a few hundred steps and keeps every kind of face in reach.
"""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional

from cutis.cleft.stylegan2.generator import GAIN, LEAK, Architecture, Dense, Generator
from cutis.files import replacing
from cutis.inference.pytorch import half_precision
from cutis.training.cleft.faces import Crop, draw_window, relight
from cutis.training.loop import step_rng

WIDTHS = (3, 32, 64, 96, 128)
SPREAD_GROUP = 4


class Discriminator(nn.Module):
    """Scores the whole picture and each of 8x8 patches. The patch scores speed up the learning of texture."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(out, into, 4, 4) for into, out in pairwise(WIDTHS))
        self.biases = nn.ParameterList(torch.zeros(out) for out in WIDTHS[1:])
        self.patches = Dense(WIDTHS[-2], 1)
        self.hidden = Dense(16 * WIDTHS[-1], 128)
        self.verdict = Dense(128 + 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Logits (n, 65): of the picture, and then of its patches."""
        levels = [x.contiguous(memory_format=torch.channels_last)]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            scaled = weight * (GAIN / math.sqrt(weight[0].numel()))
            levels.append(functional.leaky_relu(functional.conv2d(levels[-1], scaled, bias, 2, 1), LEAK))
        patches = self.patches(levels[-2].permute(0, 2, 3, 1).flatten(0, 2)).view(len(x), -1)
        features = levels[-1].flatten(1)
        # Minibatch standard deviation, which lets the discriminator detect mode collapse.
        groups = features.float().view(-1, SPREAD_GROUP, features.shape[1])
        spread = (groups.var(dim=1) + 1e-8).sqrt().mean(dim=1).repeat_interleave(SPREAD_GROUP)
        hidden = GAIN * functional.leaky_relu(self.hidden(features), LEAK)
        return torch.cat([self.verdict(torch.cat([hidden, spread[:, None]], dim=1)), patches], dim=1).float()


def weighted_mean(losses: Tensor) -> Tensor:
    """The mean in which the whole picture counts as much as all of its patches."""
    return losses[:, 0].mean() + losses[:, 1:].mean()


def augment(images: Tensor) -> Tensor:
    """Differentiable augmentation (Zhao et al., 2020): brightness, contrast and a shift."""
    brightness, contrast = torch.rand(2, len(images), 1, 1, 1) - 0.5
    images = images * (1 + 0.5 * contrast) + 0.4 * brightness
    left, top = torch.randint(9, (2,)).tolist()
    return functional.pad(images, (4 - left, left - 4, 4 - top, top - 4))


ARCHITECTURE = Architecture(widths=(128, 96, 64, 32, 16), mapping=(128, 128, 128))
STEPS, WARM_STEPS = 7000, 1000  # The warm steps only redraw.
BATCH = 16
SEED = 7
RATE, WARM_RATE_SHARE = 0.006, 3
REDRAW_WEIGHT = 12.0
R1_WEIGHT, R1_EVERY = 0.5, 16
AVERAGE = 0.997
SAVE_EVERY = 250


def draw_pictures(rng: np.random.Generator, crops: Sequence[Crop], count: int) -> Tensor:
    views = [
        relight(rng, crops[index].view(draw_window(rng, 0.5), ARCHITECTURE.pixels), 0.6)
        for index in rng.integers(len(crops), size=count)
    ]
    return torch.from_numpy(np.array(views) * 2 - 1).permute(0, 3, 1, 2)


def _encoder(crops: Sequence[Crop], generator: Generator) -> Callable[[Tensor], Tensor]:
    """A whitening PCA encoder. It also scales the mapping's first layer to favour the main components."""

    def coarse(pictures: Tensor) -> Tensor:
        return functional.avg_pool2d(pictures, 2).flatten(1)

    examples = coarse(draw_pictures(np.random.default_rng(SEED), crops, 4000))
    pca = PCA(ARCHITECTURE.mapping[0], svd_solver="randomized", random_state=SEED).fit(examples.numpy())
    axes = torch.from_numpy(pca.components_ / np.sqrt(pca.explained_variance_)[:, None])
    spread = torch.from_numpy(pca.explained_variance_**0.35)
    with torch.no_grad():
        generator.get_parameter("mapping.fc0.weight").mul_(spread / spread.square().mean().sqrt())
    return lambda pictures: (coarse(pictures) - torch.from_numpy(pca.mean_)) @ axes.T


def _discriminator_loss(discriminator: Discriminator, real: Tensor, fake: Tensor, step: int) -> Tensor:
    regularise = step % R1_EVERY == 0
    real = augment(real).requires_grad_(regularise)
    with half_precision(real.device):
        on_real, on_fake = discriminator(real), discriminator(augment(fake))
    loss = weighted_mean(functional.softplus(-on_real)) + weighted_mean(functional.softplus(on_fake))
    if regularise:
        (gradient,) = torch.autograd.grad(weighted_mean(on_real) * len(real), real, create_graph=True)
        loss = loss + R1_EVERY * R1_WEIGHT / 2 * gradient.square().sum() / len(real)
    return loss


def _take_step(optimiser: torch.optim.Optimizer, loss: Tensor, step: int) -> None:
    share = WARM_RATE_SHARE if step < WARM_STEPS else min(1, 0.1 + 3 * (1 - step / STEPS))
    optimiser.param_groups[0]["lr"] = RATE * share
    optimiser.param_groups[0]["betas"] = (0.9 if step < WARM_STEPS else 0.0, 0.99)
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def train_generator(
    crops: Sequence[Crop], checkpoint: Path, on_step: Callable[[int, float], None]
) -> Generator:
    """The moving average of the generator. Training goes on from `checkpoint` if that exists."""
    torch.manual_seed(SEED)
    generator, discriminator = Generator(ARCHITECTURE), Discriminator()
    encode = _encoder(crops, generator)
    average = copy.deepcopy(generator).requires_grad_(False)
    generator_adam, discriminator_adam = (
        torch.optim.Adam(each.parameters(), RATE, betas=(0.0, 0.99), fused=True)
        for each in (generator, discriminator)
    )
    parts: tuple[torch.nn.Module | torch.optim.Optimizer, ...] = (
        average,
        generator,
        discriminator,
        generator_adam,
        discriminator_adam,
    )
    first = 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    for step in range(first, STEPS):
        rng = step_rng(SEED, step)
        torch.manual_seed(int(rng.integers(2**31)))
        real = draw_pictures(rng, crops, BATCH)
        redrawn = BATCH if step < WARM_STEPS else BATCH // 2
        z = torch.cat([encode(real[:redrawn]), torch.randn(BATCH - redrawn, ARCHITECTURE.mapping[0])])
        w = generator.map(z)
        with half_precision(z.device):
            fake = generator(w, generator.draw_noise(BATCH))
        error = functional.l1_loss(fake[:redrawn], real[:redrawn])
        loss = REDRAW_WEIGHT * error
        if step >= WARM_STEPS:
            _take_step(
                discriminator_adam, _discriminator_loss(discriminator, real, fake.detach(), step), step
            )
            with half_precision(z.device):
                loss = loss + weighted_mean(functional.softplus(-discriminator(augment(fake))))
        _take_step(generator_adam, loss, step)
        for mean, weight in zip(average.parameters(), generator.parameters(), strict=True):
            mean.lerp_(weight.detach(), 1 - min(AVERAGE, step / (step + 10)))
        if (step + 1) % SAVE_EVERY == 0:
            with replacing(checkpoint) as scratch:
                torch.save([step + 1, *(part.state_dict() for part in parts)], scratch)
        on_step(step + 1, error.item())
    return average

"""Trains the shipped StyleGAN2 of the nose and mouth.

It has to learn on one core within an hour. So beside the adversarial loss (non-saturating, with lazy R1),
half of each batch redraws a training picture from its whitened principal components, which are close to
Gaussian. That gives a mouth's layout within a few hundred steps and keeps every kind of face in reach.

The first stage sees faces in their own colours. The second, with a new discriminator, sees them as the
projection does: brought to one skin colour and an even light.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional

from cutis.arrays import Rgb
from cutis.cleft.stylegan2.generator import GAIN, LEAK, Architecture, Dense, Generator
from cutis.cleft.stylegan2.tone import even_tone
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
BATCH = 16
REDRAW_WEIGHT = 12.0
R1_WEIGHT, R1_EVERY = 0.5, 16
AVERAGE = 0.997
SAVE_EVERY = 250
EXAMPLES, DRAWN_EXAMPLES = 4000, 1024  # From which the encoder is fitted, and then rotated


@dataclass(frozen=True)
class Stage:
    steps: int
    rate: float
    warm_steps: int  # These only redraw.
    warm_rate: float
    even_tone: bool
    seed: int

    def rate_at(self, step: int) -> float:
        if step < self.warm_steps:
            return self.warm_rate
        return self.rate * min(1, 0.1 + 3 * (1 - step / self.steps))


STAGES = (
    Stage(steps=7000, rate=0.006, warm_steps=1000, warm_rate=0.018, even_tone=False, seed=7),
    Stage(steps=4700, rate=0.005, warm_steps=200, warm_rate=0.008, even_tone=True, seed=8),
)
Encoder = Callable[[Tensor], Tensor]


def _as_batch(pictures: Sequence[Rgb], stage: Stage) -> Tensor:
    shown = [even_tone(each) for each in pictures] if stage.even_tone else pictures
    return torch.from_numpy(np.array(shown, np.float32) * 2 - 1).permute(0, 3, 1, 2)


def draw_pictures(rng: np.random.Generator, crops: Sequence[Crop], count: int, stage: Stage) -> Tensor:
    views = [
        relight(rng, crops[index].view(draw_window(rng, 0.5), ARCHITECTURE.pixels), 0.6)
        for index in rng.integers(len(crops), size=count)
    ]
    return _as_batch(views, stage)


def _fit_encoder(crops: Sequence[Crop], stage: Stage) -> tuple[Encoder, Tensor]:
    """A whitening PCA encoder, and the variance of each of its components."""

    def coarse(pictures: Tensor) -> Tensor:
        return functional.avg_pool2d(pictures, 2).flatten(1)

    examples = coarse(draw_pictures(np.random.default_rng(stage.seed), crops, EXAMPLES, stage))
    pca = PCA(ARCHITECTURE.mapping[0], svd_solver="randomized", random_state=stage.seed).fit(examples.numpy())
    axes = torch.from_numpy(pca.components_ / np.sqrt(pca.explained_variance_)[:, None])
    mean, variances = torch.from_numpy(pca.mean_), torch.from_numpy(pca.explained_variance_)
    return lambda pictures: (coarse(pictures) - mean) @ axes.T, variances


@torch.no_grad()
def _new_generator(variances: Tensor) -> Generator:
    """Random weights, with the mapping's first layer scaled to favour the encoder's main components."""
    generator, spread = Generator(ARCHITECTURE), variances**0.35
    generator.get_parameter("mapping.fc0.weight").mul_(spread / spread.square().mean().sqrt())
    return generator


@torch.no_grad()
def _rotated(encode: Encoder, generator: Generator, stage: Stage) -> Encoder:
    """The encoder, rotated so that its codes mean to a trained generator what they meant before."""
    z = torch.randn(DRAWN_EXAMPLES, ARCHITECTURE.mapping[0])
    drawn = torch.cat(
        [generator(generator.map(some), generator.draw_noise(BATCH)) for some in z.split(BATCH)]
    )
    pictures = list((drawn / 2 + 0.5).clamp(0, 1).permute(0, 2, 3, 1).numpy())
    rotation = torch.from_numpy(orthogonal_procrustes(encode(_as_batch(pictures, stage)), z)[0])
    return lambda pictures: encode(pictures) @ rotation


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


def _take_step(optimiser: torch.optim.Optimizer, loss: Tensor, stage: Stage, step: int) -> None:
    optimiser.param_groups[0]["lr"] = stage.rate_at(step)
    optimiser.param_groups[0]["betas"] = (0.9 if step < stage.warm_steps else 0.0, 0.99)
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def train_generator(crops: Sequence[Crop], work: Path, on_step: Callable[[int, float], None]) -> Generator:
    generator = None
    for index, stage in enumerate(STAGES, 1):
        generator = train_stage(crops, stage, generator, work / f"stylegan2-{index}.pt", on_step)
    assert generator is not None
    return generator


def train_stage(
    crops: Sequence[Crop],
    stage: Stage,
    start: Generator | None,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> Generator:
    """The moving average of the generator. Training goes on from `checkpoint` if that exists."""
    encode, variances = _fit_encoder(crops, stage)
    torch.manual_seed(stage.seed)
    if start is None:
        generator = _new_generator(variances)
    else:
        # Rounded as in a stored file, so that a stage can also begin from shipped weights.
        generator = copy.deepcopy(start).half().float().requires_grad_()
        encode = _rotated(encode, generator, stage)
    discriminator = Discriminator()
    average = copy.deepcopy(generator).requires_grad_(False)
    generator_adam, discriminator_adam = (
        torch.optim.Adam(each.parameters(), stage.rate, betas=(0.0, 0.99), fused=True)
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

    for step in range(first, stage.steps):
        rng = step_rng(stage.seed, step)
        torch.manual_seed(int(rng.integers(2**31)))
        real = draw_pictures(rng, crops, BATCH, stage)
        redrawn = BATCH if step < stage.warm_steps else BATCH // 2
        z = torch.cat([encode(real[:redrawn]), torch.randn(BATCH - redrawn, ARCHITECTURE.mapping[0])])
        w = generator.map(z)
        with half_precision(z.device):
            fake = generator(w, generator.draw_noise(BATCH))
        error = functional.l1_loss(fake[:redrawn], real[:redrawn])
        loss = REDRAW_WEIGHT * error
        if step >= stage.warm_steps:
            _take_step(
                discriminator_adam, _discriminator_loss(discriminator, real, fake.detach(), step), stage, step
            )
            with half_precision(z.device):
                loss = loss + weighted_mean(functional.softplus(-discriminator(augment(fake))))
        _take_step(generator_adam, loss, stage, step)
        for mean, weight in zip(average.parameters(), generator.parameters(), strict=True):
            mean.lerp_(weight.detach(), 1 - min(AVERAGE, step / (step + 10)))
        if (step + 1) % SAVE_EVERY == 0:
            with replacing(checkpoint) as scratch:
                torch.save([step + 1, *(part.state_dict() for part in parts)], scratch)
        on_step(step + 1, error.item())
    return average

"""Trains the shipped StyleGAN2 of the nose and mouth.

It has to learn on one core within two hours. So beside the adversarial loss (non-saturating, with lazy R1),
half of each batch redraws a training picture from its whitened principal components, which are close to
Gaussian. That gives a mouth's layout within a few hundred steps and keeps every kind of face in reach.

It sees faces as the projection does: brought to one skin colour, light and contrast.
"""

import copy
import math
from collections.abc import Callable, Sequence
from itertools import compress, pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional

from cutis.cleft.frame import SIDE_MM
from cutis.cleft.stylegan2.generator import GAIN, LEAK, Architecture, Dense, Generator
from cutis.cleft.stylegan2.tone import even_tone
from cutis.face.window import Window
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
STEPS, RATE = 26_000, 0.005
WARM_STEPS, WARM_RATE = 1000, 0.018  # These steps only redraw.
SEED = 7
REDRAW_WEIGHT = 10.0
R1_WEIGHT, R1_EVERY = 0.5, 16
AVERAGE = 0.998
SAVE_EVERY = 250
EXAMPLES = 4000  # From which the encoder is fitted
USUAL_SHARE = 0.78
TINT_WEIGHT = 3.0

Encoder = Callable[[Tensor], Tensor]


def usual_faces(crops: Sequence[Crop]) -> list[Crop]:
    """Leaves out the faces furthest from the median one: screams, coloured lights and views from below.

    No clinic takes such photos, and a small generator that tries to draw them garbles the rest.
    """
    views = (even_tone(crop.view(Window(0, 0, SIDE_MM), ARCHITECTURE.pixels)) for crop in crops)
    coarse = np.array([cv2.resize(view, (8, 8), interpolation=cv2.INTER_AREA) for view in views])
    difference = coarse - np.median(coarse, axis=0)
    grey = difference.mean(axis=3, keepdims=True)
    distances = (grey**2 + (TINT_WEIGHT * (difference - grey)) ** 2).mean(axis=(1, 2, 3))
    return list(compress(crops, distances <= np.quantile(distances, USUAL_SHARE)))


def draw_pictures(rng: np.random.Generator, crops: Sequence[Crop], count: int) -> Tensor:
    views = [
        even_tone(relight(rng, crops[index].view(draw_window(rng, 0.5), ARCHITECTURE.pixels), 0.6))
        for index in rng.integers(len(crops), size=count)
    ]
    return torch.from_numpy(np.array(views, np.float32) * 2 - 1).permute(0, 3, 1, 2)


def _fit_encoder(crops: Sequence[Crop]) -> tuple[Encoder, Tensor]:
    """A whitening PCA encoder, and the variance of each of its components."""

    def coarse(pictures: Tensor) -> Tensor:
        return functional.avg_pool2d(pictures, 2).flatten(1)

    examples = coarse(draw_pictures(np.random.default_rng(SEED), crops, EXAMPLES))
    pca = PCA(ARCHITECTURE.mapping[0], svd_solver="randomized", random_state=SEED).fit(examples.numpy())
    axes = torch.from_numpy(pca.components_ / np.sqrt(pca.explained_variance_)[:, None])
    mean, variances = torch.from_numpy(pca.mean_), torch.from_numpy(pca.explained_variance_)
    return lambda pictures: (coarse(pictures) - mean) @ axes.T, variances


@torch.no_grad()
def _new_generator(variances: Tensor) -> Generator:
    """Random weights, with the mapping's first layer scaled to favour the encoder's main components."""
    generator, spread = Generator(ARCHITECTURE), variances**0.35
    generator.get_parameter("mapping.fc0.weight").mul_(spread / spread.square().mean().sqrt())
    return generator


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
    warm = step < WARM_STEPS
    optimiser.param_groups[0]["lr"] = WARM_RATE if warm else RATE * min(1, 0.1 + 1.5 * (1 - step / STEPS))
    optimiser.param_groups[0]["betas"] = (0.9 if warm else 0.0, 0.99)
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def train_generator(
    crops: Sequence[Crop], checkpoint: Path, on_step: Callable[[int, float], None]
) -> Generator:
    """The moving average of the generator. Training goes on from `checkpoint` if that exists."""
    crops = usual_faces(crops)
    encode, variances = _fit_encoder(crops)
    torch.manual_seed(SEED)
    generator = _new_generator(variances)
    discriminator = Discriminator()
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

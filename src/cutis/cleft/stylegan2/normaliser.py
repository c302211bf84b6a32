"""Normalises a face by projecting it into a StyleGAN2, and then adapting the generator to it."""

from collections.abc import Sequence
from pathlib import Path

import torch

from cutis.arrays import Rgb
from cutis.cleft.frame import PIXELS, NormalisedPair, Placement, cut, resized
from cutis.cleft.network import WEIGHTS, weights_name
from cutis.cleft.stylegan2.checkpoint import read_checkpoint
from cutis.cleft.stylegan2.generator import Generator
from cutis.cleft.stylegan2.perceptual import Lpips, as_batch, load_lpips
from cutis.cleft.stylegan2.projection import Latents, adapt, latent_spread, project
from cutis.inference.pytorch import fast_at_bfloat16, torch_device
from cutis.photo.photo import Photo

GENERATOR_FILE = WEIGHTS / "stylegan2.safetensors"
# The paper gives no rate for its adaptation. This is that of pivotal tuning (Roich et al., 2022).
# At 0.001 the shipped generator has already begun to draw the cleft.
ADAPTATION_RATE = 3e-4


def search_lpips(device: str) -> Lpips:
    """LPIPS for the search, in bfloat16 where that is faster. VGG16 takes most of the search's time."""
    return load_lpips(device, torch.bfloat16 if fast_at_bfloat16(torch_device(device)) else torch.float32)


class StyleGan2Normaliser:
    def __init__(self, path: Path | None, device: str, projection_steps: int, adaptation_steps: int) -> None:
        path = path or GENERATOR_FILE
        self._device = torch_device(device)
        checkpoint = read_checkpoint(path)
        self.name = f"{weights_name('stylegan2', path)}-{projection_steps}+{adaptation_steps}"
        self.generator = checkpoint.generator.to(self._device)
        self._draws_mouths = checkpoint.draws_mouths
        self._steps = projection_steps, adaptation_steps
        self._spread = latent_spread(self.generator)
        self._lpips = search_lpips(device)

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair:
        return self.normalise_all([(photo, placement)])[0]

    def normalise_all(self, faces: Sequence[tuple[Photo, Placement]]) -> list[NormalisedPair]:
        """Projects the faces together, which is quicker for a small generator."""
        pixels = self.generator.architecture.pixels
        windows = [place.window if self._draws_mouths else place.ffhq_window() for _, place in faces]
        originals = [
            cut(photo, window, pixels, place.mm_per_px)
            for (photo, place), window in zip(faces, windows, strict=True)
        ]
        targets = as_batch(originals, self._device)
        found = project(self.generator, self._lpips, targets, self._spread, self._steps[0])
        pairs = []
        for index, ((_, placement), window) in enumerate(zip(faces, windows, strict=True)):
            latents = found.of(index)
            tuned = adapt(
                self.generator, self._lpips, targets[index, None], latents, self._steps[1], ADAPTATION_RATE
            )
            pictures = originals[index], _draw(tuned, latents), _draw(self.generator, latents)
            # The photo is compared at the generator's resolution, so that finer detail is no error.
            enlarged = max(pixels, round(PIXELS * window.side / placement.window.side))
            pairs.append(
                NormalisedPair(placement, window, *(resized(each, enlarged).clip(0, 1) for each in pictures))
            )
        return pairs


def _draw(generator: Generator, latents: Latents) -> Rgb:
    return (generator(latents.w, latents.noise)[0] / 2 + 0.5).permute(1, 2, 0).cpu().numpy()

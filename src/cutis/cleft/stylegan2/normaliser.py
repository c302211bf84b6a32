"""Normalises a face by projecting it into a StyleGAN2, and then adapting the generator to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from cutis.arrays import Rgb
from cutis.cleft.frame import PIXELS, NormalisedPair, Placement, cut, resized
from cutis.cleft.network import WEIGHTS, weights_name
from cutis.cleft.options import STEPS
from cutis.cleft.stylegan2.checkpoint import read_checkpoint
from cutis.cleft.stylegan2.generator import Generator
from cutis.cleft.stylegan2.misfit import contrast_weights, corrected, heat_weights
from cutis.cleft.stylegan2.perceptual import Lpips, as_batch, load_lpips
from cutis.cleft.stylegan2.pixel_fit import adapt_pixels, project_pixels
from cutis.cleft.stylegan2.projection import Latents, adapt, latent_spread, project, sample_latents
from cutis.cleft.stylegan2.tone import even_tone, find_tone
from cutis.face.window import Window
from cutis.inference.pytorch import fast_at_bfloat16, torch_device
from cutis.photo.photo import Photo

GENERATOR_FILE = WEIGHTS / "stylegan2.safetensors"
# The paper gives no rate for its adaptation. This is that of pivotal tuning (Roich et al., 2022).
ADAPTATION_RATE = 3e-4


def search_lpips(device: str) -> Lpips:
    """LPIPS for the search, in bfloat16 where that is faster. VGG16 takes most of the search's time."""
    return load_lpips(device, torch.bfloat16 if fast_at_bfloat16(torch_device(device)) else torch.float32)


class StyleGan2Normaliser:
    """A loss or a number of steps that is None takes the value that suits the generator."""

    def __init__(
        self, path: Path | None, device: str, loss: str | None, projection: int | None, adaptation: int | None
    ) -> None:
        path = path or GENERATOR_FILE
        self._device = torch_device(device)
        self._checkpoint = read_checkpoint(path)
        self.generator = self._checkpoint.generator.to(self._device)
        loss = loss or ("pixels" if self._checkpoint.even_tone else "lpips")
        self._lpips = search_lpips(device) if loss == "lpips" else None
        self._projection = STEPS[loss][0] if projection is None else projection
        self._adaptation = STEPS[loss][1] if adaptation is None else adaptation
        steps = f"{self._projection}+{self._adaptation}{'' if self._lpips else '-pixels'}"
        self.name = f"{weights_name('stylegan2', path)}-{steps}"

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair:
        return self.normalise_all([(photo, placement)])[0]

    def normalise_all(self, faces: Sequence[tuple[Photo, Placement]]) -> list[NormalisedPair]:
        """Projects the faces together, which is quicker for a small generator."""
        pixels, kind = self.generator.architecture.pixels, self._checkpoint
        windows = [place.window if kind.draws_mouths else place.ffhq_window() for _, place in faces]
        originals = [
            cut(photo, window, pixels, place.mm_per_px)
            for (photo, place), window in zip(faces, windows, strict=True)
        ]
        targets = as_batch([even_tone(each) if kind.even_tone else each for each in originals], self._device)
        found = self._project(targets)
        pairs = []
        for index, (_, placement) in enumerate(faces):
            latents = found.of(index)
            drawn = _draw(self._adapt(targets[index, None], latents), latents)
            pair = self._pair(placement, windows[index], originals[index], drawn)
            plain = self._pair(placement, windows[index], originals[index], _draw(self.generator, latents))
            pairs.append(replace(pair, unadapted=plain) if self._adaptation else pair)
        return pairs

    def _project(self, targets: Tensor) -> Latents:
        if self._lpips is None:
            return project_pixels(self.generator, targets, sample_latents(self.generator), self._projection)
        return project(self.generator, self._lpips, targets, latent_spread(self.generator), self._projection)

    def _adapt(self, target: Tensor, latents: Latents) -> Generator:
        if self._lpips is None:
            return adapt_pixels(self.generator, target, latents, self._adaptation)
        return adapt(self.generator, self._lpips, target, latents, self._adaptation, ADAPTATION_RATE)

    def _pair(self, placement: Placement, window: Window, original: Rgb, drawn: Rgb) -> NormalisedPair:
        # The photo is compared at the generator's resolution, so that finer detail is no error.
        enlarged = max(len(original), round(PIXELS * window.side / placement.window.side))
        weights = None
        if self._checkpoint.even_tone:
            tone = find_tone(original)
            target = tone.even(original)
            even = corrected(drawn, target).clip(0, 1)
            # Only the difference goes back to the photo's tone, so that teeth clipped to white are no error.
            change = tone.undo(even) - tone.undo(target)
            drawn = original + change
            weights = heat_weights(even, target) * contrast_weights(even - target, change * tone.gain)
            weights = resized(weights, enlarged).clip(0)
        original, drawn = (resized(each, enlarged).clip(0, 1) for each in (original, drawn))
        return NormalisedPair(placement, window, original, drawn, weights)


def _draw(generator: Generator, latents: Latents) -> Rgb:
    return (generator(latents.w, latents.noise)[0] / 2 + 0.5).permute(1, 2, 0).cpu().numpy()

"""What a camera and its software do to the picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array
from cutis.face.view import SkinView
from cutis.synthetic.fields import log_uniform

LUMA = np.array([0.3, 0.59, 0.11])


@dataclass(frozen=True)
class Camera:
    mm_per_px: float  # Of the sensor. The picture comes back at the view's scale.
    blur_px: float = 0.4
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # Exposure and white balance, on sRGB values.
    contrast: float = 1.0
    saturation: float = 1.0
    noise: float = 0.004  # Standard deviation, where white is 1.
    noise_px: float = 0.3  # Denoising leaves blotches this wide.
    sharpening: float = 0.0
    jpeg_quality: int = 92
    seed: int = 0


def draw_camera(rng: Generator, view: SkinView, coarsest_mm_per_px: float) -> Camera:
    is_coarse = rng.random() < 0.25
    red, green, blue = rng.uniform(0.65, 1.1) * rng.lognormal(0, 0.035, 3)
    return Camera(
        mm_per_px=float(log_uniform(rng, view.mm_per_px, coarsest_mm_per_px))
        if is_coarse
        else view.mm_per_px,
        blur_px=float(log_uniform(rng, 0.2, 0.7)),
        gains=(red, green, blue),
        contrast=rng.uniform(0.9, 1.35),
        saturation=rng.uniform(0.85, 1.4),
        noise=float(log_uniform(rng, 0.001, 0.012)),
        noise_px=float(log_uniform(rng, 0.3, 0.9)),
        sharpening=rng.uniform(0, 1.1) * (rng.random() < 0.6),
        jpeg_quality=int(rng.integers(75, 99)),
        seed=int(rng.integers(2**31)),
    )


def draw_retake(rng: Generator, camera: Camera) -> Camera:
    """The same camera a moment later: its distance, focus, exposure, noise and compression have moved."""
    red, green, blue = np.multiply(camera.gains, rng.uniform(0.87, 1.1))
    return replace(
        camera,
        mm_per_px=camera.mm_per_px * rng.uniform(0.9, 1.25),
        blur_px=float(log_uniform(rng, 0.2, 0.7)),
        gains=(red, green, blue),
        noise=camera.noise * rng.uniform(0.6, 1.6),
        jpeg_quality=int(rng.integers(75, 99)),
        seed=int(rng.integers(2**31)),
    )


def photograph(view: SkinView, camera: Camera) -> SkinView:
    zoom = view.mm_per_px / camera.mm_per_px
    image: Array = cv2.GaussianBlur(view.rgb, (0, 0), camera.blur_px / zoom)
    size = (max(round(view.size[0] * zoom), 1), max(round(view.size[1] * zoom), 1))
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    colour = (camera.saturation * np.eye(3) + (1 - camera.saturation) * LUMA) * camera.gains * camera.contrast
    # Contrast turns about a third of the skin's level, so that dark skin is not crushed to black.
    level = cv2.mean(image, cv2.resize(view.skin.view(np.uint8), size))[1] / 3
    image = cv2.transform(image, np.column_stack([colour, np.full(3, level * (1 - camera.contrast))]))
    grain: Array = np.random.default_rng(camera.seed).random(image.shape, np.float32) - np.float32(0.5)
    grain = cv2.GaussianBlur(cv2.transform(grain, 0.5 * np.eye(3) + 0.3), (0, 0), camera.noise_px)
    image = image + grain * np.float32(camera.noise / (grain[::4, ::4].std() + 1e-9))
    if camera.sharpening:
        soft = cv2.GaussianBlur(image, (0, 0), 1.2)
        image = cv2.addWeighted(image, 1 + camera.sharpening, soft, -camera.sharpening, 0)
    stored = cv2.cvtColor(cv2.convertScaleAbs(np.maximum(image, 0), alpha=255), cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, camera.jpeg_quality])
    image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.float32) * np.float32(1 / 255)
    image = cv2.resize(image, view.size, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return replace(view, rgb=image, photo_mm_per_px=max(view.photo_mm_per_px, camera.mm_per_px))

"""A second, smaller network that looks closely at the upper lip for the faint marks of a repair."""

import cv2
import numpy as np

from cutis.arrays import Array, Map, Rgb, ramp
from cutis.cleft.frame import SIDE_MM, mean_colour, resized, with_mirror_image
from cutis.features.encoding import log_colour
from cutis.inference.runtime import OnnxNetwork, logistic

LIP_MM, LIP_PIXELS = 41.6, 64  # The middle of the nose-and-mouth window
SURROUND_PX = (4, 2)  # Across and down
GAINS = np.array([2, 1.5, 1.5], np.float32)
FADE_MM = (1.5, 5.0)  # From the edge, along which the network writes its opinion of the whole lip


def encode_lip(lip: Rgb) -> Array:
    """Network input of shape (6, height, width): local contrast, and then its mirror image.

    A normal philtrum has a pale ridge on each side, so a line is telling only if the other side lacks it.
    """
    colour = log_colour(lip)
    contrast = colour - cv2.GaussianBlur(colour, (0, 0), SURROUND_PX[0], sigmaY=SURROUND_PX[1])
    planes = np.arcsinh(GAINS * contrast).transpose(2, 0, 1)
    return np.concatenate([planes, planes[..., ::-1]])


def _edge_fade(pixels: int) -> Map:
    steps_mm = (np.arange(pixels, dtype=np.float32) + 0.5) * LIP_MM / pixels
    fade = ramp(np.minimum(steps_mm, steps_mm[::-1]), FADE_MM)
    return np.outer(fade, fade)


def find_scars(network: OnnxNetwork, picture: Rgb) -> tuple[Rgb, Map]:
    """The nose-and-mouth window without its repair, and the probability that each pixel is part of one."""
    margin = round(len(picture) * (1 - LIP_MM / SIDE_MM) / 2)
    middle = np.s_[margin:-margin, margin:-margin]
    lip = picture[middle]
    answer = resized(with_mirror_image(network, encode_lip, resized(lip, LIP_PIXELS)), len(lip))
    drawn, probability = picture.copy(), np.zeros(picture.shape[:2], np.float32)
    drawn[middle] += answer[..., :3] * mean_colour(lip)
    probability[middle] = logistic(answer[..., 3]) * _edge_fade(len(lip))
    return drawn, probability

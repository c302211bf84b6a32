"""What the recipe needs to know about a network. Each network has a module that defines its `Task`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from cutis.arrays import Map
from cutis.face.view import SkinView
from cutis.features.kinds import Feature
from cutis.features.model import Output
from cutis.synthetic.scene import Mark
from cutis.training.shipped.scenes import Scene
from cutis.training.shipped.sources import Source, Sources

Predict = Callable[[SkinView], dict[str, Map]]


@dataclass(frozen=True)
class Task:
    name: str
    outputs: tuple[Output, ...]
    # From the tuning half of each set: `python benchmarks/detection.py thresholds`.
    thresholds: dict[Feature, float]
    mm_per_px: float
    widths: tuple[int, ...]
    draw: Callable[[Generator, SkinView], list[Mark]]  # Draws the marks of one scene.
    supervise: Callable[[Scene, Output], tuple[Map, Map]]  # Gives one output's target and loss weights.
    photos: Callable[[Sources], list[Source]]  # Chooses the photos of the first phase.
    # Labels the photos of the second phase with the first phase's network, and writes review sheets.
    label: Callable[[Sources, Predict, Path], list[Source]]
    coarsest_camera: float  # In mm per pixel.
    steps: tuple[int, int]  # Of the first phase and of the second.
    learning_rates: tuple[float, float] = (5e-3, 4e-3)
    detection_mm_per_px: float | None = None  # The scale at which it runs, if that is not its training scale.
    photo_repeats: int = 4  # How much more often a photograph is drawn on than a generated face.
    harshness: float = 1.0  # Scales the noise and the sparkle.
    upright: bool = False  # Whether the way up tells the network something.
    # By output, the loss's weight on the difference between two shots of a scene, in the second phase.
    steadiness: tuple[float, ...] = ()
    scene_px: int = 224
    patch_px: int = 96
    batch: int = 14

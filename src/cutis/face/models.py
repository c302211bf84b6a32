"""Loads the MediaPipe models that the build unpacks into the package."""

from functools import cache
from pathlib import Path

from cutis.inference.runtime import TfliteNetwork

LANDMARK_MODELS = "mediapipe-0.10.21"


@cache
def mediapipe_model(name: str, *outputs: str) -> TfliteNetwork:
    return TfliteNetwork(Path(__file__).parent / "mediapipe" / f"{name}.tflite", outputs)

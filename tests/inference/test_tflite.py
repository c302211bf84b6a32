from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

from cutis.face import models
from cutis.inference.runtime import TfliteNetwork

FOLDER = Path(models.__file__).parent / "mediapipe"


@pytest.mark.parametrize(
    ("name", "side", "outputs"),
    [
        ("face_detection_short_range", 128, ("regressors", "classificators")),
        ("face_landmark", 192, ("conv2d_21", "conv2d_31")),
        ("iris_landmark", 64, ("output_iris",)),
    ],
)
def test_a_translated_model_agrees_with_opencv(name, side, outputs):
    path = FOLDER / f"{name}.tflite"
    image = cv2.resize(data.astronaut()[30:220, 130:320], (side, side)).astype(np.float32) / 255
    reference = cv2.dnn.readNetFromTFLite(np.fromfile(path, np.uint8))
    for output, ours in zip(outputs, TfliteNetwork(path, outputs)(image), strict=True):
        reference.setInput(cv2.dnn.blobFromImage(image))
        np.testing.assert_allclose(ours.ravel(), reference.forward(output).ravel(), rtol=1e-4, atol=1e-3)

"""Build hook that unpacks three MediaPipe face models into the package.

They come from Google's own wheel, so the repository holds no copy and run time needs no network.
"""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WHEEL = "mediapipe==0.10.21"  # Later releases hold no models.
FOLDER = "src/cutis/face/mediapipe"
SHA256 = {
    "face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "face_landmark/face_landmark.tflite": (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
    ),
    "iris_landmark/iris_landmark.tflite": (
        "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"
    ),
}


def is_intact(path: Path, sha256: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


class FaceModels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        targets = {member: Path(self.root, FOLDER, Path(member).name) for member in SHA256}
        if all(is_intact(path, SHA256[member]) for member, path in targets.items()):
            return
        with tempfile.TemporaryDirectory() as scratch:
            # The models are the same in every wheel, so one platform's serves all.
            download = "download --quiet --no-deps --only-binary=:all: --python-version 3.11"
            platform = ["--platform", "manylinux_2_28_x86_64"]
            pip = [sys.executable, "-m", "pip", *download.split(), *platform]
            subprocess.run([*pip, "--dest", scratch, WHEEL], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                for member, path in targets.items():
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(wheel.read(f"mediapipe/modules/{member}"))
                    if not is_intact(path, SHA256[member]):
                        raise RuntimeError(f"{member} in {WHEEL} does not have the expected SHA-256")

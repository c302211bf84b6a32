import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from cutis.cli import app
from cutis.files import write_csv
from cutis.photo.encode import to_uint8
from cutis.synthetic.plant import plain_skin, plant

MM_PER_PX = 0.3


@pytest.fixture
def photo(tmp_path):
    """Writes a photo of noise, unlike any other, at a path in the test's folder."""
    rng = np.random.default_rng(0)

    def write(name, size=(120, 80), orientation=1):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(rng.integers(0, 256, (*size[::-1], 3), np.uint8)).save(path, exif=exif)
        return path

    return write


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """Rendered close-ups with acne, two of each of five people, and their table of circles."""
    folder, rows = tmp_path_factory.mktemp("clinic"), []
    for number in range(10):
        tone = (0.85, 0.66, 0.56) if number < 6 else (0.5, 0.35, 0.26)
        planted = plant(plain_skin((192, 160), MM_PER_PX, tone, number), acne=6 + number, seed=number)
        name = f"p{number // 2}_{number % 2}.png"
        Image.fromarray(to_uint8(planted.view.rgb)).save(folder / name)
        rows += [[name, "acne", *lesion[:3].tolist()] for lesion in planted.lesions["acne"]]
    write_csv(folder / "lesions.csv", ["photo", "kind", "x", "y", "radius"], rows)
    flags = ["--closeup", "--mm-per-px", MM_PER_PX, "--workers", 1]
    return SimpleNamespace(folder=folder, flags=flags, lesions=len(rows), mm_per_px=MM_PER_PX)


@pytest.fixture(scope="session")
def cutis():
    """Runs the command. `rows` holds what it printed as JSON."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        rows = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        return SimpleNamespace(out=result.stdout, err=result.stderr, rows=rows)

    return run

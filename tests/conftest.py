import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import wine
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure():
    wine.prepare()


def pytest_xdist_auto_num_workers():
    """The cores that this process may use. By itself, xdist ignores a container's limit."""
    from loky import cpu_count

    return cpu_count()


@pytest.fixture(scope="session")
def data():
    """The folder of real photos."""
    if "CUTIS_DATA" not in os.environ:
        pytest.skip("CUTIS_DATA is not set")
    return Path(os.environ["CUTIS_DATA"])


@pytest.fixture(scope="session")
def copy_folder():
    """Copies contents alone. By default `copytree` calls CopyFile2 on Windows, which Wine lacks."""
    return partial(shutil.copytree, copy_function=shutil.copyfile)


@pytest.fixture
def symlinks(tmp_path_factory):
    """Skips the test where links cannot be made. Windows allows them only in its developer mode."""
    link = tmp_path_factory.mktemp("link") / "link"
    with suppress(OSError):
        link.symlink_to(".", target_is_directory=True)
    if not link.is_symlink():
        pytest.skip("needs symbolic links")


@pytest.fixture(scope="session")
def astronaut():
    """A real face about 100 px wide, as 8-bit RGB."""
    from skimage.data import astronaut

    return astronaut()


@pytest.fixture(scope="session")
def portrait(astronaut):
    """The astronaut's head at about 0.45 mm/px, sharpened and grained until every measure but pores comes."""
    import cv2
    import numpy as np

    head = cv2.resize(astronaut[10:230, 125:325], None, fx=3, fy=3, interpolation=cv2.INTER_LANCZOS4)
    head = head.astype(np.float32)
    grey = head.mean(axis=2)
    edges = (
        9 * np.tanh((grey - cv2.GaussianBlur(grey, (0, 0), 2)) / 2) * (np.abs(cv2.Laplacian(grey, -1)) > 1.5)
    )
    grain = np.random.default_rng(0).normal(0, 1.5, grey.shape)
    return (0.9 * head + (edges + grain)[..., None]).clip(0, 255).astype(np.uint8)

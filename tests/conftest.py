import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real photos."""
    if "CUTIS_DATA" not in os.environ:
        pytest.skip("CUTIS_DATA is not set")
    return Path(os.environ["CUTIS_DATA"])


@pytest.fixture(scope="session")
def astronaut():
    """A real face about 100 px wide, as 8-bit RGB."""
    from skimage.data import astronaut

    return astronaut()

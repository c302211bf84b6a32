import numpy as np
import pytest

torch = pytest.importorskip("torch")

from cutis.errors import UsageError  # noqa: E402
from cutis.inference.runtime import OnnxNetwork  # noqa: E402
from cutis.training.export import export_onnx, restore_network  # noqa: E402
from cutis.training.networks import ARCHITECTURES  # noqa: E402


def small(name):
    torch.manual_seed(0)
    network = ARCHITECTURES[name](inputs=3, outputs=2, widths=(4, 6, 8))
    network(torch.randn(2, 3, 16, 16))  # Moves the statistics of batch normalisation.
    return network.eval()


@pytest.mark.parametrize("name", ["unet", "unet++"])  # Training's own tests export the others.
def test_the_exported_file_runs_at_any_size_and_gives_the_network_back(name, tmp_path):
    network, path, images = small(name), tmp_path / "network.onnx", torch.randn(1, 3, 40, 4)
    export_onnx(network, path)
    with torch.no_grad():
        np.testing.assert_allclose(OnnxNetwork(path)(images.numpy()), network(images), atol=1e-5)
        assert torch.equal(restore_network(path)(images), network(images))
    assert b".py" not in path.read_bytes()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_no_input_beyond_the_stated_reach_changes_a_pixel(name):
    network = small(name)
    images = torch.randn(1, 3, 16, 256)
    with torch.no_grad():
        for column in range(120, 120 + network.stride_px):
            changed = images.clone()
            changed[..., column] += 100
            moved = (network(changed) != network(images)).any(dim=(0, 1, 2)).nonzero()
            assert 0 < (moved - column).abs().max() <= network.reach_px


def test_every_depth_of_the_nested_network_is_supervised():
    assert small("unet++").train()(torch.randn(3, 3, 8, 8)).shape == (2, 3, 2, 8, 8)


def test_a_foreign_file_cannot_be_fine_tuned(tmp_path):
    (tmp_path / "other.onnx").write_bytes(b"not a network")
    with pytest.raises(UsageError, match="start afresh"):
        restore_network(tmp_path / "other.onnx")

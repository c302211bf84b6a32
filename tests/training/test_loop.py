from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from cutis.errors import UsageError  # noqa: E402
from cutis.training import loop  # noqa: E402
from cutis.training.plan import Plan  # noqa: E402

PLAN = Plan(steps=12, learning_rate=0.06, average=0.9)


def run(plan=PLAN, loss=torch.nn.functional.mse_loss, **options):
    def batch_at(step):
        images = loop.step_rng(0, step).random((4, 3, 8, 8), np.float32)
        return images, images[:, :1]

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 1, 1), torch.nn.BatchNorm2d(1), torch.nn.Dropout(0.1))
    return model, loop.fit(model, batch_at, loss, plan, **options)


def stop_at_five(done, loss):
    if done == 5:
        raise KeyboardInterrupt


@pytest.mark.parametrize("optimiser", ["adamw", "adam", "rmsprop"])
def test_a_resumed_run_equals_an_unbroken_one(optimiser, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    plan, checkpoint, steps = replace(PLAN, optimiser=optimiser), tmp_path / "run.pt", []
    whole, losses = run(plan)
    with pytest.raises(KeyboardInterrupt):
        run(plan, checkpoint=checkpoint, on_step=stop_at_five)
    resumed, same = run(plan, checkpoint=checkpoint, on_step=lambda done, _: steps.append(done))
    assert steps[0] == 6
    assert same == losses
    assert losses[-1] < losses[0] / 2
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_another_runs_checkpoint_is_refused(tmp_path):
    run(checkpoint=tmp_path / "run.pt")
    with pytest.raises(UsageError, match="steps is 12, not 20"):
        run(replace(PLAN, steps=20), checkpoint=tmp_path / "run.pt")


@pytest.mark.parametrize(
    ("content", "message"), [({"version": 99}, "newer cutis"), ({"version": PLAN}, "not a checkpoint")]
)
def test_newer_checkpoints_and_pickled_objects_are_refused(content, message, tmp_path):
    torch.save(content, tmp_path / "run.pt")
    with pytest.raises(UsageError, match=message):
        run(checkpoint=tmp_path / "run.pt")


def test_divergence_is_an_error():
    with pytest.raises(UsageError, match="diverged at step 1"):
        run(loss=lambda output, _: output.sum() * np.inf)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_training_on_cuda_returns_a_model_on_the_cpu(tmp_path):
    model, losses = run(device="cuda", checkpoint=tmp_path / "run.pt")
    assert losses[-1] < losses[0] / 2
    assert next(model.parameters()).device.type == "cpu"

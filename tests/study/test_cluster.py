import os
import subprocess

import pandas as pd
import pytest
import wine
from PIL import Image

from cutis.batch.cluster import checked_address, run_on_cluster
from cutis.errors import UsageError
from cutis.photo.encode import to_uint8
from cutis.synthetic.plant import plain_skin

distributed = pytest.importorskip("distributed")


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786", "tls://lab.example:8786"]
)
def test_this_machine_or_tls_is_allowed(address):
    assert checked_address(address).endswith(address)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tcp://lab.example:8786", "unencrypted"),
        ("192.0.2.1:8786", "unencrypted"),
        ("tcp://localhost.example:8786", "unencrypted"),
        ("ws://127.0.0.1:8786", "is not tls"),
        ("tcp://127.0.0.1:1/x://lab.example:8786", "is not tls"),
        ("tcp://127.0.0.1", "is not tls"),
    ],
)
def test_anything_else_is_refused(address, message):
    with pytest.raises(UsageError, match=message):
        checked_address(address)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two worker processes, all on this machine."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0, "protocol": "tcp://"}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_kwargs=quiet, **local) as scheduler:
        command = [*wine.module_command("distributed.cli.dask_worker"), scheduler.scheduler_address]
        command += [
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
            "--no-nanny",
            "--nthreads=1",
        ]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        workers = [subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_results(study, cluster, tmp_path):
    address, workers = cluster
    for number in range(12):
        skin = plain_skin((320, 320), 0.2, (0.8 - number / 50, 0.55, 0.45), seed=number)
        Image.fromarray(to_uint8(skin.rgb)).save(tmp_path / f"{number}.png")
    rows = "".join(f"{number // 2},{number % 2},{number}.png\n" for number in range(12))
    trial = study(f"subject,day,photo\n{rows}", closeup=True, measures="lightness")

    def kill_one(done, total):
        if done == 2:
            workers[0].kill()

    remote = trial.run(scheduler=address, progress=kill_one)
    assert workers[0].wait() != 0
    assert (remote.overview.photos.measured, remote.overview.photos.refused) == (12, 0)
    pd.testing.assert_frame_equal(remote.effects, trial.run(workers=1).effects)


def test_tls_without_certificates_is_refused_before_connecting(monkeypatch):
    monkeypatch.setattr(distributed, "Client", None)
    with pytest.raises(UsageError, match="needs certificates"):
        next(run_on_cluster(str, [1], "tls://127.0.0.1:8786"))

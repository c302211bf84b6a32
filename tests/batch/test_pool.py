import itertools
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cutis import PhotoError, UsageError
from cutis.batch.pool import run_each


def make_job():
    def job(number):  # Local, so that it travels to the workers by value.
        if number == 2:
            os._exit(9)
        if number == 4:
            raise PhotoError("no_face", "no face found")
        if number == -1:
            raise UsageError("wrong for every photo")
        return 60 // (number - 5)

    return job


def test_a_bad_photo_a_bug_or_a_dead_worker_costs_only_its_own_item():
    outcomes = dict(run_each(make_job(), range(8), workers=2))
    assert list(outcomes) == list(range(8))
    plain = [getattr(each, "code", each) for each in outcomes.values()]
    assert plain == [-12, -15, "worker_died", -30, "no_face", "failed", 60, 30]


def in_this_process(count, **options):
    outcomes = list(run_each(lambda _: os.getpid(), range(count), **options))
    assert [item for item, _ in outcomes] == list(range(count))
    return [process == os.getpid() for _, process in outcomes]


def test_workers_start_only_for_enough_work_or_when_asked_for():
    assert in_this_process(0) == []
    assert all(in_this_process(4))
    assert not any(in_this_process(12))
    assert not any(in_this_process(2, workers=1))


def test_a_few_items_go_to_workers_once_they_prove_slow(monkeypatch):
    clock = SimpleNamespace(process_time=itertools.count(step=60).__next__)
    monkeypatch.setattr("cutis.batch.pool.time", clock)
    assert in_this_process(6) == [True] * 4 + [False] * 2


def test_a_wrong_call_stops_the_batch():
    with pytest.raises(UsageError):
        list(run_each(make_job(), [0, -1, 1], workers=1))


def test_items_are_drawn_only_as_they_are_needed():
    items = itertools.count()
    outcomes = run_each(abs, items, workers=1)
    assert next(outcomes) == (0, 0)
    outcomes.close()
    assert next(items) < 10


def test_ctrl_c_is_left_to_the_parent():
    assert list(run_each(signal.raise_signal, [signal.SIGINT] * 2, workers=1)) == [(signal.SIGINT, None)] * 2


def test_a_busy_worker_ends_when_its_parent_is_killed():
    code = """
import time
from cutis.batch.pool import run_each
list(run_each(lambda seconds: (print("busy", flush=True), time.sleep(seconds)), [90, 90], workers=1))
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline().strip() == b"busy"
        parent.kill()
        parent.communicate(timeout=45)  # The pipes stay open for as long as any of its processes lives.

import subprocess
import sys
import threading
import time
from concurrent.futures import wait

import pytest
from threadpoolctl import ThreadpoolController

from cutis.threads import serial_blas, set_threads, start, thread_count, thread_map


@pytest.fixture(autouse=True, params=[1, 2, 5])
def threads(request):
    usual = thread_count()
    set_threads(request.param)
    yield request.param
    set_threads(usual)


def test_jobs_may_start_jobs_and_each_runs_once():
    ran = []

    def row(a):
        return thread_map(lambda b: ran.append((a, b)) or a * b, range(20))

    assert thread_map(row, range(20)) == [[a * b for b in range(20)] for a in range(20)]
    assert len(ran) == len(set(ran)) == 400


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda each: 1 / each, range(50))


def test_an_error_calls_off_the_jobs_that_have_not_begun(threads, monkeypatch):
    ran, release = [], threading.Event()

    def job(each):
        ran.append(1 / each)
        release.wait()

    # The jobs under way are held until the caller has called off the rest, and waits for them.
    monkeypatch.setattr("cutis.threads.wait", lambda futures: release.set() or wait(futures))
    with pytest.raises(ZeroDivisionError):
        thread_map(job, range(-200, 1))
    offered = threading.Event()
    start(offered.set)
    assert threads == 1 or offered.wait(10)  # The helpers have worked through their queue.
    assert len(ran) < threads


def test_a_thread_that_outlives_the_main_one_still_works(threads):
    script = f"""
import threading
from cutis.threads import thread_map, set_threads
set_threads({threads})
threading.Thread(target=lambda: threading.main_thread().join() or print(thread_map(abs, [-1, -2]))).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"[1, 2]"


def test_no_job_runs_on_after_an_error():
    running = set()

    def job(number):
        running.add(number)
        time.sleep(0.01 if number else 0.1)
        running.remove(number)
        return 1 / (number - 1)

    with pytest.raises(ZeroDivisionError):
        thread_map(job, range(2))
    assert not running


def test_blas_gets_its_threads_back_when_the_last_caller_leaves():
    blas = ThreadpoolController().select(user_api="blas")

    def counts():
        return [each["num_threads"] for each in blas.info()]

    if not counts():
        pytest.skip("this NumPy's matrix library cannot be limited")
    with blas.limit(limits=2):
        before = counts()
        with serial_blas:
            with serial_blas:
                pass
            assert 1 in counts()
        assert counts() == before

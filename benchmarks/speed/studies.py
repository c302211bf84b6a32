"""Two photos compared, and studies of values and of photos."""

import os
import time
from functools import partial

import numpy as np
import pandas as pd

import cutis
from cutis.analysis.options import Options
from cutis.report.pair import pair_page
from cutis.report.study.page import write_report
from cutis.study.pair import compare_shots, measure_shot

POLL_S = 0.05


def pairs(bench):
    def compare(*photos):
        return pair_page(compare_shots(*(measure_shot(photo, Options()) for photo in photos)))

    for name, before in bench.inputs.photos(["1 MP", "2 MP, pores", "12 MP, P3, pores"]).items():
        after = bench.inputs.photo(name, sitting=28)
        http = bench.post("/app/compare", photo=before, after=after)
        command = bench.command("compare", before, after, output=True)
        bench.row("compare two photos", name, partial(compare, before, after), command, http)


def values(bench):
    """30 measures in 15 regions, at four visits of a split face."""
    _study(bench, bench.inputs.table(_values(1)), control="B")  # Only warms up.
    seconds = []
    for subjects in bench.inputs.sizes(14, 139):
        table = _values(subjects)
        manifest = bench.inputs.table(table)
        seconds.append(_row(bench, "study of values", f"{len(table):,}", manifest, control="B"))
    if len(seconds) > 1:
        bench.note(f"A study of ten times the values takes {seconds[1] / seconds[0]:.1f} times as long")


def photos(bench):
    for people in bench.inputs.sizes(3, 30):
        manifest, size = bench.inputs.trial(people), f"{2 * people} photos"
        _row(bench, "study of photos", size, manifest)
    folder = bench.inputs.fresh()
    one, one_whole = _pace(manifest, folder, workers=1)
    two, _ = _pace(manifest, bench.inputs.fresh(), workers=2)
    _, cached = _pace(manifest, folder, workers=1)
    cached_command = bench.command("study", manifest, "-o", folder)
    bench.row("study, cached", size, partial(_study, bench, manifest, folder), cached_command)
    _, replanned = _pace(manifest, folder, workers=1, primary="lightness:face:28")
    # Each worker's first photo carries its start-up, which a real trial spreads over thousands.
    rates = [(2 * people - 2) / (done[-1] - done[2]) for done in (one, two)]
    bench.note(
        f"A study of {size}, by the wall clock and without its report:\n"
        f"  {rates[0]:.1f} photos a second on one core and {rates[1]:.1f} on two: "
        f"{rates[1] / rates[0]:.2f} times, or {one[-1] / two[-1]:.2f} with the workers' start-up\n"
        f"  cached: {one_whole / cached:.0f} times faster; with a new plan, {one_whole / replanned:.0f} times"
    )


def _values(subjects):
    levels = {
        "subject": range(subjects),
        "arm": "AB",
        "day": (0, 14, 28, 56),
        "measure": range(30),
        "region": range(15),
    }
    table = pd.MultiIndex.from_product(map(list, levels.values()), names=levels).to_frame(index=False)
    rng = np.random.default_rng(1)
    return table.assign(value=rng.normal(50, 10, subjects)[table["subject"]] + rng.normal(0, 3, len(table)))


def _row(bench, feature, size, manifest, **plan):
    return bench.row(
        feature,
        size,
        partial(_study, bench, manifest, **plan),
        bench.command("study", manifest, *(f"--{key}={value}" for key, value in plan.items()), output=True),
        partial(_upload, bench, manifest, **plan),
    )["library"]


def _study(bench, manifest, folder=None, **plan):
    folder = folder or bench.inputs.fresh()
    write_report(cutis.Study(manifest, **plan).run(folder), folder)


def _upload(bench, manifest, **plan):
    """As the web app does it. Its server runs a study in a new process."""
    address = f"/app/studies/{bench.client.post('/app/studies').raise_for_status().json()['id']}"
    for photo in manifest.parent.glob("*.jpg"):
        bench.post(f"{address}/photos", photo=photo, name=f"trial/{photo.name}")()
    status = bench.post(f"{address}/run", manifest=manifest, **plan)().json()
    while status["state"] != "done":
        assert status["state"] != "failed", status
        time.sleep(POLL_S)
        status = bench.client.get(address).raise_for_status().json()
    bench.client.delete(address).raise_for_status()


def _pace(manifest, folder, workers, **plan):
    """When each photo was done and when the whole study was, in seconds from the start."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:workers])  # Or one worker would spread its threads over both cores.
    start, done = time.perf_counter(), []
    try:
        cutis.Study(manifest, **plan).run(
            folder, workers=workers, progress=lambda *_: done.append(time.perf_counter() - start)
        )
        return done, time.perf_counter() - start
    finally:
        os.sched_setaffinity(0, cores)

"""Timing and memory, side by side."""

import ctypes
import gc
import os
import re
import time
from contextlib import suppress
from pathlib import Path

_ROW = "{:<58}{:>11}{:>9}  {:<22}{:>11}{:>9}{:>9}{:>8}"


def heading(title):
    print(f"\n{title}\n" + _ROW.format("job", "tree2rules", "peak", "peer", "time", "peak", "ratio", "target"))


def best_times(*jobs, seconds=2.0, least=2):
    """Each job's best time. They take turns, so that a busy machine slows them alike."""
    best, rounds, start = [float("inf")] * len(jobs), 0, time.perf_counter()
    while rounds < least or time.perf_counter() - start < seconds:
        for at, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            best[at] = min(best[at], time.perf_counter() - began)
        rounds += 1
    return best


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_memory(job):
    """Megabytes that the job adds at its peak, where Linux can tell."""
    with suppress(OSError, AttributeError):
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _megabytes("VmRSS")
        job()
        return _megabytes("VmHWM") - before
    return None


def _time_text(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def show(job, ours, peer="", theirs=None, target="", peaks=(None, None)):
    ours_peak, their_peak = ("" if peak is None else f"{peak:.0f} MB" for peak in peaks)
    their_time, ratio = (
        ("skipped" if peer else "", "") if theirs is None else (_time_text(theirs), f"{theirs / ours:.1f}x")
    )
    print(_ROW.format(job, _time_text(ours), ours_peak, peer, their_time, their_peak, ratio, target), flush=True)


def compare(job, ours, peer, theirs, target="", per=1):
    """`theirs` is None for an absent peer. `per` divides the times, for jobs that loop."""
    jobs = [ours] if theirs is None else [ours, theirs]
    ours()
    peaks = [*map(peak_memory, jobs), None][:2]
    times = [seconds / per for seconds in best_times(*jobs)]
    show(job, times[0], peer, times[1] if theirs else None, target, peaks)


def cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

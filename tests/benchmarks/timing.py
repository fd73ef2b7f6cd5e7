"""Time and memory, as the benchmarks measure them. Memory is read from /proc, so only on Linux."""

import multiprocessing
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

STATUS = Path("/proc/self/status")
SECONDS_PER_CONTENDER = 30  # No further repeat starts after this long.


def median_time(work, repeats):
    times = []
    while len(times) < repeats and sum(times) < SECONDS_PER_CONTENDER:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1]) / 1024


def time_and_memory(work, repeats):
    """The median time, the peak of memory beyond what the process held before, and the result."""
    if STATUS.exists():
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = _megabytes("VmRSS")
    seconds, result = median_time(work, repeats)
    return seconds, _megabytes("VmHWM") - before if STATUS.exists() else None, result


def apart(function, *arguments, checkout=None):
    """Call it in a new process, which imports svmqp from the checkout if there is one."""
    own_path = sys.path
    sys.path = [str(checkout), *own_path] if checkout else own_path  # The child inherits it.
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()
    finally:
        sys.path = own_path

"""Time the whole path against a grid of SVC fits: python tests/benchmarks/path.py DATA_FOLDER

The folder holds heart_scale, and bench/magic.csv.gz. Each contender runs in a new process.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.svm import SVC
from speed import STATUS, median_time, megabytes
from tabulate import tabulate
from workloads import real

import svmqp

FITS = 100


def by_path(X, y, gamma, ends):
    path = svmqp.path(svmqp.Classification(X, y, kernel=svmqp.RBF(gamma=gamma)), C=ends)
    assert path.status == "optimal"
    return path


def by_grid(X, y, gamma, ends):
    for C in np.geomspace(*ends, FITS):
        SVC(C=C, gamma=gamma, cache_size=2000).fit(X, y)


def measure(contender, X, y, gamma, ends, repeats):
    contender(X[:200], y[:200], gamma, ends)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmRSS")
    # The first run alone gives the peak, as a later one would add to a result that is still held.
    result = contender(X, y, gamma, ends)
    memory = megabytes("VmHWM") - before
    seconds, _ = median_time(lambda: contender(X, y, gamma, ends), repeats)
    return seconds, memory, result and (len(result.breakpoints), result.gap)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    if not STATUS.exists():
        parser.error("Memory is read from /proc, so this runs only on Linux.")
    heart = svmqp.load_data(options.folder / "heart_scale")
    X, y = real("magic", "g", options.folder / "bench", rows=5000)
    workloads = {
        "heart_scale": (svmqp.Classification(heart.X, heart.y).X, heart.y, 1 / 13, (1e-3, 1e4)),
        "magic, 5,000 rows": (X, y, 1 / 10, (1e-2, 1e2)),
    }
    rows = []
    for name, workload in workloads.items():
        found = []
        for contender in (by_path, by_grid):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                found.append(pool.submit(measure, contender, *workload, options.repeats).result())
        (ours, memory, (breakpoints, gap)), (theirs, their_memory, _) = found
        rows.append([name, breakpoints, gap, ours, theirs, theirs / ours, memory, their_memory])
    headings = ["breakpoints", "gap", "path s", f"{FITS} fits s", "ratio", "path MB", "SVC MB"]
    print(tabulate(rows, ["", *headings], floatfmt=".3g"))


if __name__ == "__main__":
    main()

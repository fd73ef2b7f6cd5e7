"""Time svmqp and its peers in turn: python tests/benchmarks/speed.py DATA_FOLDER [NAME ...]

A NAME picks the workloads that start with it. Each contender runs in a new process, after a warm-up
on a few hundred rows. Memory is the peak beyond what that process held before, which includes the
caller's arrays. Every gap is recomputed by `verify`.

With --against CHECKOUT, the svmqp in that folder runs as one more contender.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import numpy as np
from contenders import CONTENDERS
from tabulate import tabulate
from timing import apart, median_time, time_and_memory
from workloads import WORKLOADS

import svmqp

AGAINST = "other svmqp"
FIRST_SOLVE = """
import svmqp
X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
for kernel in (svmqp.Linear(), svmqp.RBF(gamma=1)):
    svmqp.verify(svmqp.solve(svmqp.Classification(X, y, kernel=kernel)))
"""


def measure(name, workload, X, y, repeats):
    contender = CONTENDERS[name]
    contender(workload, X[:300], y[:300])
    return time_and_memory(lambda: contender(workload, X, y), repeats)


def floor_and_verify(problem, answer, repeats):
    """The time of one kernel pass over rows × support vectors, and of a `verify` from scratch."""
    rows, support = np.arange(problem.n_samples), np.flatnonzero(answer["alpha"])
    floor, _ = median_time(
        lambda: problem.gram.product(rows, support, answer["alpha"][support]), repeats
    )
    verify, _ = median_time(lambda: svmqp.verify(svmqp.Solution(problem, **answer)), repeats)
    return floor, verify


def run(workload, folder, repeats, against):
    """Print one workload's table, and return each contender's time."""
    X, y = workload.load(folder)
    problem, rows, times, footer = workload.problem(X, y), [], {}, ""
    contenders = {name: (name, None) for name in workload.contenders}
    if against:
        contenders[AGAINST] = workload.contenders[0], against
    for name, (contender, checkout) in contenders.items():
        try:
            times[name], memory, answer = apart(
                measure, contender, workload, X, y, repeats, checkout=checkout
            )
        except ImportError as error:
            rows.append([name, f"skipped: {error}"])
            continue
        gap = svmqp.verify(svmqp.Solution(problem, **answer), tol=workload.tol).gap
        ratio = times[name] / times[workload.contenders[0]]
        rows.append(
            [name, f"{times[name]:.3f}", f"{ratio:.2f}", memory and f"{memory:.0f}", f"{gap:.0e}"]
        )
        if name == "svmqp" and workload.gamma:
            floor, verify = floor_and_verify(problem, answer, repeats)
            footer = (
                f"floor {floor:.3f} s; verify {verify:.3f} s, {verify / floor:.1f} x the floor\n"
            )
    headings = [f"{workload.name} {X.shape}", "seconds", "x ours", "peak MB", "gap"]
    print(tabulate(rows, headings, disable_numparse=True), footer, sep="\n", flush=True)
    return times


def losses(folder, repeats):
    """Users' losses against the hinge, with an RBF kernel on 2,000 rows. They take turns."""
    kinds = {
        "hinge": "hinge",
        **{f"pinball {tau}": svmqp.Loss(lower=-tau) for tau in (0.1, 0.5, 1)},
        "huberised 0.5": svmqp.Loss(smoothing=0.5),
    }
    rows = []
    for workload in (one for one in WORKLOADS if one.name.startswith("rbf-")):
        X, y = (part[:2000] for part in workload.load(folder))
        settings = {"C": workload.C, "kernel": svmqp.RBF(gamma=workload.gamma)}
        times = {name: [] for name in kinds}
        for _ in range(repeats + 1):  # The first turn warms up.
            for name, loss in kinds.items():
                started = time.perf_counter()
                solution = svmqp.solve(svmqp.Classification(X, y, loss=loss, **settings))
                times[name].append(time.perf_counter() - started)
                assert solution.status == "optimal"
        hinge, *others = (statistics.median(seconds[1:]) for seconds in times.values())
        rows.append([workload.name, f"{hinge:.3f} s", *(f"{one / hinge:.2f} x" for one in others)])
    print(tabulate(rows, ["2,000 rows", *kinds], disable_numparse=True), end="\n\n", flush=True)


def start_up(repeats):
    def seconds(code, count, **variables):
        command = [sys.executable, "-c", code]
        quiet = {"check": True, "capture_output": True, "env": os.environ | variables}
        return median_time(lambda: subprocess.run(command, **quiet), count)[0]

    ours, numpy = seconds("import svmqp", repeats), seconds("import numpy", repeats)
    with tempfile.TemporaryDirectory() as empty:
        cold = seconds(FIRST_SOLVE, 1, NUMBA_CACHE_DIR=empty)
        warm = seconds(FIRST_SOLVE, repeats, NUMBA_CACHE_DIR=empty)
    print(f"import svmqp {ours:.3f} s, {ours / numpy:.2f} x import numpy")
    print(f"a script with a linear and an RBF solve: {cold:.1f} s at first, then {warm:.1f} s\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    tools = {
        "svmqp",
        "numpy",
        "numba",
        "scikit-learn",
        "scikit-learn-intelex",
        "cvxpy",
        "piqp",
        "osqp",
        "clarabel",
    }
    versions = sorted(f"{d.name} {d.version}" for d in metadata.distributions() if d.name in tools)
    print(f"{os.cpu_count()} cores; {', '.join(versions)}\n")
    if "start-up".startswith(tuple(options.names)):
        start_up(options.repeats)
    if "losses".startswith(tuple(options.names)):
        losses(options.folder, options.repeats)
    chosen = [workload for workload in WORKLOADS if workload.name.startswith(tuple(options.names))]
    results = {
        workload.name: run(workload, options.folder, options.repeats, options.against)
        for workload in chosen
    }
    ratios = [
        min(seconds for peer, seconds in times.items() if peer not in ("svmqp", AGAINST))
        / times["svmqp"]
        for name, times in results.items()
        if name.startswith("rbf-")
    ]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"RBF against the faster peer: geometric mean {mean:.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()

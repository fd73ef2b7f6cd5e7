"""How often `solve` answers a grid: python tests/benchmarks/grid.py DATA_FOLDER [NAME ...]

An answer is a solution certified at 1e-9, or a proof that a hard margin has none. Each failure is
listed with its advice.
"""

import argparse
import math
import time
import warnings
from itertools import product
from pathlib import Path

import svmqp

FILES = ("heart_scale", "ionosphere.csv", "sonar.csv", "german.numer", "esl_mixture.csv")
EXAMPLES = ("breast-cancer", "wine")
COSTS = (2.0**-5, 1, 2**5, 2**10, 2**15, math.inf)
TIME_LIMIT = 60


def kernels(width):
    polynomials = [svmqp.Polynomial(degree, 1 / width, 1) for degree in (2, 3)]
    gaussians = [svmqp.RBF(gamma=gamma) for gamma in (2.0**-15, 2.0**-9, 1 / width, 2.0)]
    return [svmqp.Linear(), *polynomials, *gaussians]


def outcome(problem):
    """None for an answer, and otherwise what the user is told."""
    try:
        with warnings.catch_warnings(action="ignore"):
            solution = svmqp.solve(problem, time_limit=TIME_LIMIT, progress=False)
    except svmqp.NotSeparableError:
        return None
    if solution.status == "optimal" and svmqp.verify(solution, tol=1e-9):
        return None
    return f"{solution.status}, gap {solution.info.gap:.0e}. {solution.info.advice or 'NO ADVICE'}"


def main(folder, names, slow):
    count = failures = longest = 0
    for name, standardize in product(names, (False, True)):
        data = svmqp.load_data(name if name in EXAMPLES else folder / name, standardize=standardize)
        for kernel, C in product(kernels(data.X.shape[1]), COSTS):
            started = time.perf_counter()
            failure = outcome(svmqp.Classification(data.X, data.y, C=C, kernel=kernel))
            seconds = time.perf_counter() - started
            count, failures, longest = count + 1, failures + bool(failure), max(longest, seconds)
            if failure or seconds > slow:
                case = f"{name}{' standardised' * standardize}, {kernel}, C={C:g}, {seconds:.1f} s"
                print(f"{case}: {failure or 'answered'}", flush=True)
    print(f"{count - failures} of {count} answered; the longest took {longest:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*FILES, *EXAMPLES])
    parser.add_argument("--slow", type=float, default=10, help="list solves that take longer")
    main(**vars(parser.parse_args()))

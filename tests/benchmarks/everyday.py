"""Everyday jobs against the peers: python tests/benchmarks/everyday.py DATA_FOLDER [JOB ...]

The jobs are classes, small, sweep, omissions, table and limits. Each contender runs in a new
process, after a warm-up. A ratio is a peer's time over svmqp's. Sets that the folder lacks are
left out.
"""

import argparse
import pickle
import statistics
import tempfile
import warnings
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import apart, median_time, time_and_memory

import svmqp

LIBRARIES = {"svmqp": "svmqp", "SVC": "sklearn.svm", "intelex": "sklearnex.svm"}
MANY_CLASSES = ("satimage", "texture", "penbased", "optdigits", "mnist5k", "letter")
TWO_CLASSES = ("spambase", "magic", "ring")
GRID = {"C": 2.0 ** np.arange(-5, 13, 2), "gamma": 2.0 ** np.arange(-11, 3, 2)}


def shuffled(folder, name, rows):
    is_image = name == "mnist5k"
    data = svmqp.load_data(folder / f"{name}.csv.gz", standardize=not is_image)
    order = np.random.default_rng(0).permutation(len(data.y))[:rows]
    return data.X[order] / (255 if is_image else 1), data.y[order]


def fit_and_predict(library, X, y, C, repeats):
    """The two times, the size of the pickled model in MB, and its predictions."""
    model = import_module(LIBRARIES[library]).SVC(C=C)
    model.fit(X[:1000], y[:1000]).predict(X)
    fit, _ = median_time(lambda: model.fit(X, y), repeats)
    predict, predictions = median_time(lambda: model.predict(X), repeats)
    size = len(pickle.dumps(model)) / 2**20
    if library == "svmqp":
        assert all(one.verdict == "optimal" and one.gap <= 1e-9 for one in model.certificates_)
    return fit, predict, size, predictions


def estimators(cases, repeats):
    """Each case is a name, X, y and C."""
    rows, leads = [], []
    for name, X, y, C in cases:
        ours, *peers = (apart(fit_and_predict, one, X, y, C, repeats) for one in LIBRARIES)
        row = [name, f"{len(y)} x {X.shape[1]}", len(set(y)), C]
        for at in (0, 1):
            row += [f"{1000 * ours[at]:.1f}", *(f"{peer[at] / ours[at]:.2f}" for peer in peers)]
        leads.append([min(peer[at] for peer in peers) / ours[at] for at in (0, 1)])
        sizes = f"{ours[2]:.1f} / {peers[0][2]:.1f} / {X.nbytes / 2**20:.1f}"
        rows.append([*row, sizes, f"{np.mean(ours[3] == peers[0][3]):.2%}"])
    headings = ["set", "shape", "classes", "C", "fit ms", "SVC", "intelex", "predict ms", "SVC"]
    headings += ["intelex", "MB: pickle / SVC's / X", "agree"]
    print(tabulate(rows, headings, disable_numparse=True))
    for job, ratios in zip(("fit", "predict"), zip(*leads, strict=True), strict=True):
        mean = statistics.geometric_mean(ratios)
        print(f"{job} against the faster peer: geometric mean {mean:.2f}, least {min(ratios):.2f}")


def classes(folder, repeats):
    names = [name for name in MANY_CLASSES if (folder / f"{name}.csv.gz").exists()]
    estimators(((name, *shuffled(folder, name, 11_000), 10) for name in names), repeats)


def small(folder, repeats):
    sizes = (200, 1), (400, 10), (800, 1)
    cases = [(name, *shuffled(folder, name, n), C) for name in TWO_CLASSES for n, C in sizes]
    estimators(cases, 40 * repeats)


def our_sweep(X, y, grid):
    kernels = [svmqp.RBF(gamma=gamma) for gamma in grid["gamma"]]
    parameters = {"C": list(grid["C"]), "kernel": kernels}
    frame = svmqp.sweep((X, y), parameters=parameters, folds=5, progress=False)
    assert (frame.verdict == "optimal").all()
    return frame.groupby(["C", "gamma"]).test_accuracy.mean().max()


def grid_search(X, y, grid):
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.svm import SVC

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return GridSearchCV(SVC(), grid, cv=folds, n_jobs=2, refit=False).fit(X, y).best_score_


def timed_search(search, X, y, repeats):
    from joblib.externals.loky import get_reusable_executor

    search(X[:300], y[:300], GRID | {"C": [1, 10]})
    result = median_time(lambda: search(X, y, GRID), repeats)
    get_reusable_executor(reuse=True).shutdown()  # joblib's workers would stay for minutes.
    return result


def sweep(folder, repeats):
    rows = []
    for name in TWO_CLASSES:
        X, y = shuffled(folder, name, 2000)
        # Each starts worker processes of its own, so these two need no further one.
        ours, peer = (timed_search(one, X, y, repeats) for one in (our_sweep, grid_search))
        ratio, scores = peer[0] / ours[0], f"{ours[1]:.4f} / {peer[1]:.4f}"
        rows.append([name, f"{ours[0]:.2f}", f"{ratio:.2f}", scores])
    headings = ["set", "seconds", "GridSearchCV", "best accuracies"]
    print(tabulate(rows, headings, disable_numparse=True))


def our_leave_one_out(X, y, C):
    kernel = svmqp.RBF(gamma=1 / X.shape[1])
    found = svmqp.leave_one_out(svmqp.Classification(X, y, C=C, kernel=kernel))
    return found.predictions, int(found.proven.sum())


def refits(X, y, C):
    from sklearn.model_selection import LeaveOneOut, cross_val_predict
    from sklearn.svm import SVC

    return cross_val_predict(SVC(C=C, gamma="auto"), X, y, cv=LeaveOneOut()), None


def timed_omissions(method, X, y, C, repeats):
    method(X[:200], y[:200], C)
    return median_time(lambda: method(X, y, C), repeats)


def omissions(folder, repeats):
    """`leave_one_out`, against a refit of scikit-learn's SVC for each row."""
    rows = []
    for name, C in product(TWO_CLASSES, (1, 10)):
        X, y = shuffled(folder, name, 1000)
        seconds, (ours, proven) = apart(timed_omissions, our_leave_one_out, X, y, C, repeats)
        its_seconds, (theirs, _) = apart(timed_omissions, refits, X, y, C, 1)
        rows.append([name, C, seconds, its_seconds / seconds, proven, np.sum(ours == theirs)])
    print(tabulate(rows, ["set", "C", "seconds", "refits", "proven", "agree"], floatfmt=".2f"))


def timed_read(library, warm_up, path, repeats):
    read = svmqp.load_data if library == "svmqp" else import_module("pandas").read_csv
    read(warm_up)
    return time_and_memory(lambda: type(read(path)), repeats)[:2]  # No result is held meanwhile.


def table(_folder, repeats):
    import pandas as pd

    rng, rows = np.random.default_rng(0), []
    kinds = {
        "17 digits": lambda: rng.normal(size=(180_000, 20)),
        "4 decimals": lambda: rng.normal(size=(190_000, 50)).round(4),
        "pixels": lambda: rng.integers(256, size=(26_000, 784)),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "few.csv"), Path(folder, "all.csv")
        for name, make in kinds.items():
            frame = pd.DataFrame(make()).add_prefix("x")
            frame["label"] = rng.choice(["cat", "dog"], len(frame))
            for path, part in zip(paths, (frame[:2000], frame), strict=True):
                part.to_csv(path, index=False)
            ours, peer = (apart(timed_read, one, *paths, repeats) for one in ("svmqp", "pandas"))
            shares = [
                f"{mine / its:.2f}" if its else "" for mine, its in zip(ours, peer, strict=True)
            ]
            size = f"{paths[1].stat().st_size / 2**20:.0f}"
            rows.append([name, size, f"{ours[0]:.2f}", shares[0], f"{ours[1] or 0:.0f}", shares[1]])
    headings = ["cells", "MB of text", "seconds", "x pandas'", "peak MB", "x pandas'"]
    print(tabulate(rows, headings, disable_numparse=True))


def limited_job(name, folder, limit):
    """Each would take far longer than the limit."""
    if name == "SVC, 26 classes":
        return svmqp.SVC(C=1000, gamma=0.01, time_limit=limit).fit(
            *shuffled(folder, "letter", None)
        )
    rows = {"exact": 768, "more digits": 768, "Custom": 2000, "logistic": 4900}[name]
    X, y = shuffled(folder, "magic", rows)
    if rows == 768:
        what = svmqp.Classification(np.round(30 * X[:, :8] + 100), y, kernel=svmqp.Polynomial(3))
    else:
        loss = "logistic" if name == "logistic" else "hinge"
        what = svmqp.Classification(X, y, C=100, kernel=svmqp.RBF(gamma=1), loss=loss)
    what = svmqp.Custom(what) if name == "Custom" else what
    return svmqp.solve(what, solver="exact" if name == "exact" else "auto", time_limit=limit)


def timed_limit(name, folder, limit):
    with warnings.catch_warnings(action="ignore"):
        limited_job(name, folder, limit)
        return median_time(lambda: limited_job(name, folder, limit), 1)[0]


def limits(folder, _repeats):
    """Seconds taken, with the reading of the data. They should be at most 2 × the limit + 1."""
    names, seconds = ("exact", "more digits", "Custom", "logistic", "SVC, 26 classes"), (0.2, 1, 3)
    rows = [[name, *(apart(timed_limit, name, folder, one) for one in seconds)] for name in names]
    print(tabulate(rows, ["time_limit", *seconds], floatfmt=".2f"))


JOBS = {job.__name__: job for job in (classes, small, sweep, omissions, table, limits)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for job in options.jobs:
        JOBS[job](options.folder, options.repeats)
        print(flush=True)

"""The problems that the benchmark runs, and who runs each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

import svmqp


@dataclass(frozen=True)
class Workload:
    """`gamma` is None for the linear kernel. The first contender is measured against the rest."""

    name: str
    load: Callable
    C: float
    gamma: float | None
    contenders: tuple[str, ...]
    tol: float = 1e-9
    multiclass_loss: str | None = None

    def problem(self, X, y):
        kernel = svmqp.RBF(gamma=self.gamma) if self.gamma else svmqp.Linear()
        if self.multiclass_loss:
            return svmqp.Multiclass(X, y, C=self.C, kernel=kernel, loss=self.multiclass_loss)
        return svmqp.Classification(X, y, C=self.C, kernel=kernel)


def real(name, positive, folder, rows=None):
    is_image = name == "mnist5k"
    data = svmqp.load_data(folder / f"{name}.csv.gz", positive=positive, standardize=not is_image)
    order = np.random.default_rng(0).permutation(len(data.y))[:rows]
    return data.X[order] / (255 if is_image else 1), data.y[order]


def digits(_folder):
    data = svmqp.load_data("digits")
    return data.X, data.y


def with_flips(rng, values):
    return np.where((values > 0) ^ (rng.random(len(values)) < 0.05), 1, -1)


def hyperplane(rows, _folder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 50))
    return X, with_flips(rng, X @ rng.normal(size=50))


def sphere(_folder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 20))
    squares = (X**2).sum(axis=1)
    return X, with_flips(rng, squares - np.median(squares))


def sparse_hyperplane(_folder):
    rng, (rows, width, filled) = np.random.default_rng(0), (20_000, 50_000, 50)
    columns = np.sort([rng.choice(width, filled, replace=False) for _ in range(rows)])
    values = rng.normal(size=(rows, filled))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    starts = np.arange(rows + 1) * filled
    X = sparse.csr_matrix((values.ravel(), columns.ravel(), starts), shape=(rows, width))
    return X, with_flips(rng, X @ rng.normal(size=width))


SPAMBASE, MAGIC = partial(real, "spambase", "1"), partial(real, "magic", "g")
KERNEL = ("svmqp", "SVC", "intelex")
LINEAR = ("svmqp", "SVC", "Clarabel", "PIQP", "LinearSVC-hinge")
MULTICLASS = ("svmqp", "Clarabel")
OSQP = ("svmqp-osqp", "cvxpy-osqp")

WORKLOADS = [
    Workload("rbf-spambase", SPAMBASE, 10, 1 / 57, KERNEL),
    Workload("rbf-magic", MAGIC, 10, 0.1, KERNEL),
    Workload("rbf-letter", partial(real, "letter", list("ABCDEFGHIJKLM")), 10, 0.125, KERNEL),
    Workload("rbf-ring", partial(real, "ring", "1"), 10, 0.05, KERNEL),
    Workload("rbf-mnist5k", partial(real, "mnist5k", [0, 2, 4, 6, 8]), 10, 0.02, KERNEL),
    Workload("linear-spambase", SPAMBASE, 1, None, LINEAR),
    Workload("linear-magic", MAGIC, 1, None, LINEAR),
    Workload("tall-100k", partial(hyperplane, 100_000), 1, None, ("svmqp",)),
    Workload("tall-1m", partial(hyperplane, 1_000_000), 1, None, ("svmqp",)),
    Workload("sparse-20k", sparse_hyperplane, 1, None, ("svmqp", "LinearSVC"), tol=1e-6),
    Workload("sphere-100k", sphere, 1, 1 / 20, KERNEL, tol=1e-6),
    Workload("digits-ww", digits, 1, None, MULTICLASS, 1e-6, "weston-watkins"),
    Workload("digits-cs", digits, 1, None, MULTICLASS, 1e-6, "crammer-singer"),
    Workload("osqp-linear-300", partial(SPAMBASE, rows=300), 1, None, OSQP),
    Workload("osqp-linear-4597", SPAMBASE, 1, None, OSQP),
    Workload("osqp-rbf-300", partial(MAGIC, rows=300), 10, 0.1, OSQP),
    Workload("osqp-rbf-1500", partial(MAGIC, rows=1500), 10, 0.1, OSQP),
]

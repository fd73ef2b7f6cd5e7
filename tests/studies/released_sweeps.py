"""The sweeps whose results files, in released/, were written by svmqp 0.1.0.

To write them again, run this file with that version installed. The functions' code is part of their
cells' keys, so any edit to it calls for that too.
"""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy import sparse

import svmqp
from svmqp import RBF, Classification, Custom, Dual, Linear, Polynomial, Verdict, solve, verify
from svmqp.studies.sweeps.fingerprints import fingerprint

FOLDER = Path(__file__).parent / "released"
X = np.array([[3.0, 3], [4, 3], [2, 5], [3, 4], [1, 1], [0, 1], [2, 0], [0, 0]])
y = np.array([1, 1, 1, 1, -1, -1, -1, -1])
WEIGHTS = [1, 2, 1, 0.5, 1, 1, 3, 1]
WORDS = ["aaa", "aab", "bbb", "bba"], list("AABB")
PATH, TRIANGLE = {0: [1], 1: [0, 2], 2: [1]}, {0: [1, 2], 1: [0, 2], 2: [0, 1]}
WIDE = RBF(sigma=3) + 1


def by_module(problem):
    return svmqp.SoftMargin(problem)


def by_name(problem):
    assert verify(solve(problem)).verdict == Verdict.OPTIMAL
    return Dual(problem)


def with_own_kernel(problem):
    return Classification(problem.X, problem.y, kernel=WIDE)


def signed(problem):
    model = Custom(problem)
    model.constraints["sign"] = model.w >= 0
    return model


def gaussian(x, z):
    return math.exp(-((x - z) ** 2).sum())


class MyDual(Dual):
    def __repr__(self):
        return "mine"


class MyRBF(RBF):
    def to_latex(self):
        return "k"


KERNELS = [
    Linear(),
    RBF(gamma=0.5),
    RBF(sigma=2),
    RBF(gamma=Fraction(1, 3)),
    Polynomial(2),
    Polynomial(3, gamma=Fraction(1, 10), coef0=0),
    svmqp.Laplacian(0.5),
    svmqp.Sigmoid(0.01),
    2 * Linear() + RBF(gamma=1) * Polynomial(2),
]
PROBLEMS = {
    "plain": Classification(X, y, C=2),
    "hard": Classification(X, y, C=math.inf),
    "fractions": Classification([[Fraction(1, 3)], [1]], ["no", "yes"], C=Fraction(7, 3)),
    "sparse": Classification(sparse.csr_matrix(X), y, kernel=RBF(gamma=1)),
    "weights": Classification(X, y, sample_weight=WEIGHTS, class_weight={1: 0.1}),
    "balanced": Classification(X[1:], y[1:], class_weight="balanced"),
    "penalised": Classification(X, y, loss="logistic", intercept="penalised", intercept_scaling=2),
    "gram": Classification(X @ X.T, y, kernel=svmqp.Precomputed()),
    "strings": Classification(*WORDS, kernel=svmqp.Spectrum(2) + 1),
    "graphs": Classification([PATH, TRIANGLE], [0, 1], kernel=svmqp.WeisfeilerLehman(2)),
    "nu": svmqp.NuClassification(X, y, nu=0.3, sample_weight=WEIGHTS, class_weight={1: 2}),
    "regression": svmqp.Regression(X, X[:, 0] / 3, epsilon=0.2, sample_weight=WEIGHTS),
    "multiclass": svmqp.Multiclass(X, list("aabbccaa"), class_weight={"b": 2}),
    "crammer-singer": svmqp.Multiclass(X, list("aabbccaa"), loss="crammer-singer"),
}
GRIDS = [
    {"C": [0.5, Fraction(2, 3)]},
    {"class_weight": ["balanced", {1: 2}], "standardize": True},
    {"loss": ["squared-hinge", "least-squares"], "intercept": "absent"},
    {"nu": 0.5},
]
SWEEPS = {
    "kernels": {"data": (X, y), "parameters": {"kernel": KERNELS}},
    "formulations": {
        "data": (X, y),
        "formulations": ["hard-margin", "soft-margin", svmqp.HingeLoss, svmqp.LossForm, Dual],
        "solvers": "osqp",
        "tol": 1e-5,
        "time_limit": 600,
    },
    "problems": {"data": PROBLEMS},
    "grids": {"data": svmqp.Dataset(X, y, sample_weight=WEIGHTS), "parameters": GRIDS, "folds": 2},
    "kinds": {
        "data": {"classes": (X, list("aabbccaa")), "targets": (X, X[:, 0] / 3)},
        "parameters": {"epsilon": 0.2},
    },
    "functions": {
        "data": (X, y),
        "formulations": [by_module, by_name, with_own_kernel, signed, MyDual],
    },
    "own-kernels": {
        "data": (X, y),
        "parameters": {"kernel": [gaussian, Linear() + gaussian, MyRBF(gamma=1)]},
    },
}

if __name__ == "__main__":
    for name, settings in SWEEPS.items():
        svmqp.sweep(**settings, workers=0, file=FOLDER / f"{name}.jsonl")
    digests = {
        f"{module.__name__}:{name}": fingerprint(getattr(module, name))
        for module in (svmqp, svmqp.plots, svmqp.teaching, svmqp.testing)
        for name in module.__all__
    }
    (FOLDER / "names.json").write_text(json.dumps(digests, indent=0) + "\n")

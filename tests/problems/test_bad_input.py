import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmqp
from svmqp import Classification, Solution

X, Y, NAN = [[3, 3], [4, 3], [1, 1]], [1, 1, -1], math.nan
PROBLEM, GRAM = Classification(X, Y), svmqp.Precomputed()
KERNEL_PROBLEM = Classification(X, Y, kernel=svmqp.RBF(gamma=1))

REFUSALS = {
    r"row 1, column 0 .* NaN": lambda: Classification([[3, 3], [NAN, 3], [1, 1]], Y),
    r"row 2, column 1 .* infinite": lambda: Classification([[3, 3], [4, 3], [1, math.inf]], Y),
    r"row 1, column 1 .* NaN": lambda: Classification(sparse.diags([1, NAN, 1]), Y),
    r"row 0, column 1 .* 'red'": lambda: Classification([[3, "red"], [4, 3], [1, 1]], Y),
    r"row 1, column 0 .* <NA>": lambda: Classification(
        pd.DataFrame({"a": pd.array([1, None, 2]), "b": [1.5, 2, 3]}), Y
    ),
    "real numbers": lambda: Classification(np.ones((3, 2)) * 1j, Y),
    "differ in length": lambda: Classification([[3, 3], [4], [1, 1]], Y),
    "one row per point": lambda: Classification([3, 4, 1], Y),
    "no rows": lambda: Classification(np.zeros((0, 2)), []),
    "no columns": lambda: Classification(np.zeros((3, 0)), Y),
    "overflow": lambda: Classification(np.array(X) * 1e200, Y),
    "only one class": lambda: Classification(X, [1, 1, 1]),
    "3 classes": lambda: Classification(X, ["a", "b", "c"]),
    "3 rows but y has 2": lambda: Classification(X, [1, -1]),
    "label at row 1": lambda: Classification(X, ["a", None, "b"]),
    "C must be positive, but it is 0": lambda: Classification(X, Y, C=0),
    "C must be positive, but it is -1": lambda: Classification(X, Y, C=-1),
    "C must be positive, but it is nan": lambda: Classification(X, Y, C=NAN),
    r"negative \(-2\) at row 1": lambda: Classification(X, Y, sample_weight=[1, -2, 1]),
    "one entry per row": lambda: Classification(X, Y, sample_weight=[1, 2]),
    "Every weight in class -1 is zero": lambda: Classification(X, Y, sample_weight=[1, 1, 0]),
    "not negative": lambda: Classification(X, Y, class_weight={1: -1}),
    "class_weight names 2": lambda: Classification(X, Y, class_weight={2: 1}),
    "must be square": lambda: Classification(X, Y, kernel=GRAM),
    "not symmetric": lambda: Classification(np.tri(3), Y, kernel=GRAM),
    "indefinite": lambda: Classification(np.ones((3, 3)) - 1e-6 * np.eye(3), Y, kernel=GRAM),
    "kernel must be": lambda: Classification(X, Y, kernel="rbf"),
    "either gamma or sigma": lambda: svmqp.RBF(gamma=1, sigma=1),
    "gamma must be positive": lambda: svmqp.RBF(gamma=-1),
    "whole number": lambda: svmqp.Polynomial(2.5),
    "finite C": lambda: svmqp.HingeLoss(PROBLEM.with_C(math.inf)),
    "SMO solves the dual": lambda: svmqp.solve(svmqp.SoftMargin(PROBLEM), solver="smo"),
    "cannot take the kernel": lambda: svmqp.solve(KERNEL_PROBLEM, solver="interior"),
    "only the dual with the linear": lambda: svmqp.solve(KERNEL_PROBLEM, solver="coordinate"),
    "SCIPY cannot take": lambda: svmqp.solve(PROBLEM, solver="cvxpy:SCIPY"),
    "no solver 'NOPE' installed": lambda: svmqp.solve(PROBLEM, solver="cvxpy:nope"),
    "no solver 'simplex'": lambda: svmqp.solve(PROBLEM, solver="simplex"),
    "tol must be": lambda: svmqp.solve(PROBLEM, tol=0),
    "time_limit must be": lambda: svmqp.solve(PROBLEM, time_limit=-1),
    "same rows and labels": lambda: svmqp.solve(
        Classification(X, [1, -1, -1]), start=Solution(PROBLEM, alpha=[0, 0, 0])
    ),
    "needs alpha": lambda: Solution(PROBLEM, b=1),
    "one entry per feature": lambda: Solution(PROBLEM, w=[1, 2, 3]),
    r"alpha at row 2 .* NaN": lambda: Solution(PROBLEM, alpha=[0, 0, NAN]),
    "no explicit form": lambda: Solution(KERNEL_PROBLEM, w=[1, 2]),
    "verify needs a Solution": lambda: svmqp.verify(PROBLEM),
    "X has 1 columns": lambda: Solution(PROBLEM, w=[1, 2]).predict([[1]]),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_error_names_the_cause(words):
    with pytest.raises(svmqp.InputError, match=words):
        REFUSALS[words]()


def test_rounding_in_a_gram_matrix_is_no_error():
    points = 1e4 * np.random.default_rng(0).normal(size=(200, 3))
    K = points @ points.T
    assert np.linalg.eigvalsh(K)[0] < 0
    assert Classification(K, np.arange(200) % 2, kernel=GRAM).n_samples == 200

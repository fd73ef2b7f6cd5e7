"""Each function of a model as an answer to the problem that its tool really solves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array, Matrix
from svmqp.auditing.case import Case
from svmqp.auditing.matching import assign_rows
from svmqp.auditing.models.model import Function
from svmqp.errors import InputError
from svmqp.kernels.base import Precomputed
from svmqp.problems.classification import Classification, NuClassification
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution

_NOTICEABLE = 1e-4  # A change in f, in units of the margin.


@dataclass(frozen=True, eq=False)
class Claim:
    """The problem has the data's `rows`. After them, at weight 0, come the model's own copies of
    its vectors, if those rows cannot stand in for them. So what is judged is what it predicts with.

    Attributes:
        missing: how many of its vectors are not among the rows. It then has no α.
        columns: with a precomputed kernel, the data's row behind each row of the problem.
    """

    function: Function
    rows: Array
    solution: Solution
    missing: int = 0
    columns: Array | None = None


def _named_rows(case: Case) -> Array | None:
    """The row of each of the model's vectors, if the tool's own numbers fit these data."""
    model, counted = case.model, np.flatnonzero(case.sample_weight)
    if (rows := model.rows) is None:
        return None
    options = [rows] * bool(rows.max(initial=0) < len(case.y))
    if model.counts_weighted_rows and rows.max(initial=0) < len(counted):
        options.insert(0, counted[rows])
    if case.matches is not None:
        return next((option for option in options if case.matches.allow(option)), None)
    return min(options, key=lambda option: _wrong_labels(case, option))


def _wrong_labels(case: Case, rows: Array) -> int:
    if case.model.is_regression:
        return 0
    return sum(
        int(np.sum((case.y[rows[f.support]] == f.positive) != (f.coefficients > 0)))
        for f in case.functions
        if f.coefficients is not None
    )


class _Builder:
    def __init__(self, case: Case, function: Function, C: Any) -> None:
        self._case, self._function, self._C = case, function, C
        self._is_binary = not (case.model.is_regression or function.is_joint)
        self.is_used, self._weights = np.ones(len(case.y), dtype=bool), case.sample_weight
        self._y = case.y if case.model.is_regression else case.labels[case.y]
        self._signs = np.where(case.y == function.positive, 1.0, -1.0)
        if self._is_binary and function.negative is None:  # The rest get no class weight.
            by_class = np.where(self._signs > 0, case.class_weight[function.positive], 1)
            self._y, self._weights = self._signs.astype(int), self._weights * by_class
        elif not case.model.is_regression:
            self._weights = self._weights * case.class_weight[case.y]
            self.is_used = function.is_joint | (self._signs > 0) | (case.y == function.negative)
        self.rows = np.flatnonzero(self.is_used)

    def _problem(self, X: Matrix) -> Problem:
        case, more = self._case, (0, X.shape[0] - len(self.rows))
        y = self._y[np.pad(self.rows, more, mode="edge")]
        weights = np.pad(self._weights[self.rows], more)
        settings: dict[str, Any] = {"kernel": case.kernel, "sample_weight": weights}
        if case.nu is not None:
            return NuClassification(X, y, nu=case.nu, **settings)
        settings |= {"C": self._C, **case.form}
        if case.model.is_regression:
            return Regression(X, y, epsilon=case.epsilon, **settings)
        return (Multiclass if self._function.is_joint else Classification)(X, y, **settings)

    def _points(self, rows: Array) -> Matrix:
        X = self._case.X
        if self._case.kernel == Precomputed():
            return X[np.ix_(rows, rows)]
        return X if len(rows) == X.shape[0] else X[rows]

    def _solution(self, X: Matrix, **parts: Any) -> Solution:
        problem, parts["b"] = self._problem(X), self._function.b
        parts = {name: part for name, part in parts.items() if part is not None}
        if isinstance(problem, NuClassification):  # It is stored with a margin of 1.
            assert self._function.coefficients is not None
            rho = problem.nu / (np.abs(self._function.coefficients).sum() or 1.0)
            parts = {name: rho * part for name, part in parts.items()} | {"rho": rho}
        return Solution(problem, **parts)

    def _matched(self, named: Array | None) -> Array:
        case, f = self._case, self._function
        if named is not None:
            return np.where(self.is_used[rows := named[f.support]], rows, -1)
        assert case.matches is not None
        assert f.support is not None
        assert f.coefficients is not None
        # A row with the other label is a last resort, and makes α infeasible.
        rank = self._signs * (1 + self._weights.max()) if self._is_binary else case.y
        tiebreak = np.where(self.is_used, self._weights * self._is_binary, np.nan)
        return assign_rows(
            case.matches, f.support, f.coefficients, (tiebreak + rank, tiebreak - rank)
        )

    def _with_own_vectors(self, alpha: Array | None, missing: int) -> Claim:
        case, f, columns = self._case, self._function, None
        assert f.coefficients is not None
        if case.model.vectors is None:
            assert case.model.rows is not None
            columns = np.append(self.rows, case.model.rows[f.support])
            X = self._points(columns)
        elif sparse.issparse(case.X):
            X = sparse.vstack([self._points(self.rows), case.model.vectors[f.support]])
        else:
            X = np.vstack([self._points(self.rows), dense(case.model.vectors[f.support])])
        coefficients = np.append(np.zeros(len(self.rows)), f.coefficients)
        alpha = None if alpha is None else np.pad(alpha, (0, len(f.coefficients)))
        solution = self._solution(X, alpha=alpha, coefficients=coefficients)
        return Claim(f, self.rows, solution, missing, columns)

    def _has_exact_copies(self, rows: Array) -> bool:
        model, support = self._case.model, self._function.support
        if model.vectors is None:
            return model.rows is not None and np.array_equal(rows, model.rows[support])
        return not (
            sparse.csr_matrix(model.vectors[support]) - sparse.csr_matrix(self._case.X[rows])
        ).nnz

    def claim(self, named: Array | None) -> Claim:
        f, X = self._function, self._points(self.rows)
        if f.coefficients is None:
            return Claim(f, self.rows, self._solution(X, alpha=f.alpha, w=f.w), columns=self.rows)
        rows = self._matched(named)
        if missing := int(np.sum(rows < 0)):
            return self._with_own_vectors(None, missing)
        signed = np.bincount(rows, f.coefficients, len(self.is_used))
        alpha = (signed * self._signs if self._is_binary else signed)[self.rows] + 0.0
        claim = Claim(f, self.rows, self._solution(X, alpha=alpha, w=f.w), columns=self.rows)
        if self._case.trusts_rows or self._has_exact_copies(rows):
            return claim
        own = self._with_own_vectors(alpha, 0)
        ours, theirs = (c.solution._normal.scores.high[: len(self.rows)] for c in (claim, own))
        return own if np.abs(ours - theirs).max() > _NOTICEABLE * claim.solution._unit else claim


def claims_of(case: Case) -> Iterator[Claim]:
    rows = case.model.rows
    if case.model.is_bare and rows is not None and len(rows) != len(case.y):
        raise InputError(
            f"coefficients needs one entry per row, {len(case.y)} in all, but has {len(rows)}. "
            "Give 0 for the rows that are not support vectors."
        )
    named, costs = _named_rows(case), case.costs or (1.0,) * len(case.functions)
    for function, C in zip(case.functions, costs, strict=True):
        yield _Builder(case, function, C).claim(named)

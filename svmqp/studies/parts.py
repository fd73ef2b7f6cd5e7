"""A model made of binary parts, which share one copy of the data.

A part keeps only its answer. Its problem and its certificate are built when they are read.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import Numbers, to_float, to_floats
from svmqp._numerics.locks import Locked, LockedDict
from svmqp._numerics.types import Array, Matrix, Real
from svmqp.kernels.expansions import expansion_values
from svmqp.problems.extended import extended_values
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.normal import explicit, normal_from
from svmqp.problems.problem import Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.solution import Solution
from svmqp.studies.verify import verify
from svmqp.verification.certificate import Certificate, severity

_BY_ROW = ("alpha", "coefficients")


@dataclass(frozen=True, eq=False)
class Split(Locked):
    """Two classes of the `whole` problem, by their indices. `negative` is None for all the others.

    A problem that is no `Multiclass` has one split, which is all of it.
    """

    whole: Problem
    positive: int = 1
    negative: int | None = 0

    @property
    def rows(self) -> Array:
        if self.negative is None or not isinstance(self.whole, Multiclass):
            return np.arange(self.whole.n_samples)
        return np.flatnonzero((self.whole.y == self.positive) | (self.whole.y == self.negative))

    def problem(self) -> Problem:
        """It is made anew, with a copy of its rows."""
        whole = self.whole
        return whole.binary(self.rows, self.positive) if isinstance(whole, Multiclass) else whole


@dataclass(frozen=True, eq=False, kw_only=True)
class Part(Split):
    """A split with its answer, f(x) = Σ coefficients·k(x, support) + b.

    Attributes:
        support: rows of the whole problem.
        given: the arguments of its `Solution`. α and the coefficients are cut to the support.
        w: for the linear kernel.
        time_limit: for `verify`.
    """

    support: Array
    coefficients: Array
    b: Real
    given: Mapping[str, Array]
    status: Status
    info: SolveInfo
    w: Array | None = None
    time_limit: float | None = None

    @staticmethod
    def of(split: Split, solution: Solution, time_limit: float | None) -> "Part":
        assert solution.info
        used = (solution.alpha != 0).reshape(len(solution.alpha), -1).any(axis=1)
        used |= solution.coefficients != 0
        given = {name: x[used] if name in _BY_ROW else x for name, x in solution.parts.items()}
        return Part(
            **vars(split),
            support=split.rows[used],
            coefficients=solution.answer.coefficients[used],
            b=solution.b,
            given=LockedDict(given),
            status=solution.status,
            info=solution.info,
            w=solution.w,
            time_limit=time_limit,
        )

    def solution_to(self, problem: Problem) -> Solution:
        parts, places = dict(self.given), np.searchsorted(self.rows, self.support)
        for name in parts.keys() & _BY_ROW:
            cut = parts[name]
            parts[name] = np.zeros((problem.n_samples, *cut.shape[1:]), dtype=cut.dtype)
            parts[name][places] = cut
        return Solution.of(problem, Solution(problem, **parts).answer, self.status, self.info)

    def decision_values(self, new: Numbers) -> Array:
        """f(x) at new points that the whole problem has checked."""
        points = self.whole.points
        if self.w is not None:
            return to_floats(explicit(points, self.w).values_at(new, self.b))
        known = self.given.get("coefficients", self.coefficients)
        coefficients = np.zeros(points.count, dtype=known.dtype)
        coefficients[self.support] = known
        if known.dtype != self.coefficients.dtype:
            return extended_values(points, coefficients, self.b, new)
        return to_floats(normal_from(points, coefficients).values_at(new, self.b))

    def certify(self) -> Certificate:
        """`certificate`, without keeping it. Its tolerance is at least `verify`'s usual one."""
        if "certificate" in vars(self):
            return self.certificate
        solution = self.solution_to(self.problem())
        return verify(solution, tol=max(1e-6, self.info.tol), time_limit=self.time_limit)

    @cached_property
    def certificate(self) -> Certificate:
        return self.certify()

    @property
    def solution(self) -> Solution:
        return self.certificate.solution

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "certificate"}


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble(Locked):
    problem: Problem
    parts: tuple[Part, ...]

    @cached_property
    def worst_part(self) -> Part:
        """By its certificate. :meta private:"""
        if len(self.parts) == 1:
            return self.parts[0]
        return max(self.parts, key=lambda part: severity(part.certify()))

    @cached_property
    def coefficients(self) -> Matrix:
        """Sparse, with a row for each point and a column for each part. :meta private:"""
        values = np.concatenate([to_floats(part.coefficients) for part in self.parts])
        starts = np.cumsum([0, *(len(part.support) for part in self.parts)])
        layout = np.concatenate([part.support for part in self.parts]), starts
        return sparse.csc_matrix(
            (values, *layout), (self.problem.n_samples, len(self.parts))
        ).tocsr()

    def decision_values(self, X: Any) -> Array:
        """f(x), with a column for each part. They share the kernel values. :meta private:"""
        problem, points = self.problem, self.problem.points
        new = points.checked_new(X)
        is_shared = len(self.parts) > 1 and not points.is_linear
        if not is_shared:
            values = np.zeros((new.values.shape[0], len(self.parts)))
        elif points.is_stored:
            values = new.values @ self.coefficients
        else:
            values = expansion_values(
                points.kernel, points.X, self.coefficients, problem.y, new.values
            )
        values += [to_float(part.b) for part in self.parts]
        for at, part in enumerate(self.parts):
            if not is_shared or part.given.get("alpha", part.coefficients).dtype == object:
                values[:, at] = part.decision_values(new)
        return values

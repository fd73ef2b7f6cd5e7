"""Every dual in the one form that SMO, coordinate descent and the finish solve:

    minimise ½cᵀGc − targetsᵀc   subject to   Σc = 0   and   lowest ≤ c ≤ highest.

For the textbook SVM, c = αy, G is the Gram matrix and the targets are y. The others fit in so:

- Regression has two variables for each row, with the targets y ∓ ε.
- A squared loss adds a ridge 1/(2Cᵢ) to G's diagonal, and opens the box.
- Without a free intercept, one more variable, the *origin*, has φ = 0 and no bounds, and so takes
  up Σc. A ridge s² on it is the penalised intercept.
- ν-SVC and the multiclass duals have further equalities Ac = d, which the method of multipliers
  enforces around the same solvers. Crammer–Singer's μ stands in the place of a row's own class.

The residuals r = targets − Gc are minus the gradient. c is optimal when some b has rᵢ ≤ b wherever
cᵢ can rise, and rᵢ ≥ b wherever it can fall. That b is the intercept.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.problems.classification import NuClassification
from svmqp.problems.intercept import fitted_intercepts
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.regression import Regression
from svmqp.problems.solution import Solution
from svmqp.solvers.grams import ClassPairs, Pieces


def rebalance(c: Array, order: Array) -> None:
    """Bring Σc to 0 by moving entries towards 0, taking the rows in this order."""
    surplus = math.fsum(c[c != 0].tolist()) if c.dtype != object else c.sum()
    givers = order[(c[order] > 0) if surplus > 0 else (c[order] < 0)]
    if not surplus or not len(givers):
        return
    emptied = int(np.searchsorted(np.cumsum(np.abs(c[givers[:-1]])), abs(surplus), side="right"))
    surplus -= c[givers[:emptied]].sum()
    c[givers[:emptied]] *= 0
    last = givers[emptied]
    c[last] = c[last] - surplus if abs(c[last]) > abs(surplus) else 0 * c[last]


@dataclass(eq=False)
class Program:
    """The numbers of one dual. The origin, if there is one, comes last."""

    targets: Array
    lowest: Array
    highest: Array
    ridge: Array | None = None
    has_origin: bool = False
    equalities: tuple[Matrix, Array] | None = None
    is_hard_margin: bool = False
    is_smooth: bool = False

    @property
    def movable(self) -> Array:
        return np.flatnonzero(self.lowest < self.highest)


def _equalities(problem: Problem, scale: float) -> tuple[Matrix, Array] | None:
    if isinstance(problem, NuClassification):
        return sparse.csr_matrix(problem.y), np.array([problem.nu / scale])
    if not isinstance(problem, Multiclass):
        return None
    count, classes = problem._is_own.shape
    blocks, wanted = [], []
    if problem.intercept is Intercept.FREE:
        units = sparse.identity(classes, format="csr")
        own, other = np.repeat(problem.y, classes), np.tile(np.arange(classes), count)
        blocks, wanted = [(units[own] - units[other]).T], [np.zeros(classes)]
    if problem._shares_slack:
        blocks.append(sparse.kron(sparse.identity(count), np.ones((1, classes))))
        wanted.append(problem.costs)
    if not blocks:
        return None
    A = sparse.csr_matrix(sparse.vstack(blocks))
    A.resize(A.shape[0], A.shape[1] + 1)
    return A, np.concatenate(wanted)


class DualProgram(Program):
    """A problem's dual, and the way between c and α. `scale` makes the residuals about 1."""

    def __init__(self, problem: Problem, unit: float | None = None) -> None:
        self.problem, self.scale = problem, 2.0 ** round(math.log2(unit or problem._unit))
        signs, costs, _ = problem.terms(exact=False)
        self._signs, self.pieces = signs.ravel(), signs.size
        if problem._shares_slack:
            costs = np.broadcast_to(problem.costs[:, np.newaxis], costs.shape)
        targets = signs * problem._needed
        if isinstance(problem, Regression):
            targets = (problem.y - problem._centre)[:, np.newaxis] - signs * problem.epsilon
        ends = [self._signs / self.scale * end.ravel() for end in problem._loss.box(costs)]
        super().__init__(
            targets.ravel() / self.scale,
            np.minimum(*ends) + 0.0,
            np.maximum(*ends) + 0.0,
            problem._loss.ridge(costs.ravel()),
            has_origin=problem.intercept is not Intercept.FREE or bool(problem._outputs),
            equalities=_equalities(problem, self.scale),
            is_hard_margin=problem.is_hard_margin,
            is_smooth=problem._loss.is_smooth,
        )
        if self.has_origin:
            self.targets = np.append(self.targets, 0)
            self.lowest, self.highest = (
                np.append(self.lowest, -np.inf),
                np.append(self.highest, np.inf),
            )
        if self.has_origin and not problem._outputs:
            ridge = np.zeros(self.pieces) if self.ridge is None else self.ridge
            self.ridge = np.append(ridge, problem._bias_variance)

    def rows_of(self, variables: Any) -> Array:
        """The row of the data for each variable. The origin gets the last, as a stand-in."""
        return np.minimum(variables, self.pieces - 1) // (self.pieces // self.problem.n_samples)

    def gram(self, base: Any) -> Any:
        """G, from the problem's centred Gram matrix or a cache in front of it."""
        problem = self.problem
        if isinstance(problem, Multiclass):
            return ClassPairs(base, problem.y, len(problem.classes), problem._bias_variance)
        if self.ridge is None and self.pieces == problem.n_samples:
            return base
        return Pieces(base, problem.n_samples, self.pieces, self.ridge)

    def from_alpha(self, alpha: Array) -> Array:
        """c within its box, with the origin at 0."""
        problem = self.problem
        if isinstance(problem, Multiclass) and problem._shares_slack:
            alpha = np.clip(alpha, 0, problem._piece_costs)
            alpha = np.where(
                problem._is_own, (problem.costs - alpha.sum(axis=1))[:, np.newaxis], alpha
            )
        c = np.append(self._signs * alpha.ravel() / self.scale, [0.0] * self.has_origin)
        return np.clip(c, np.maximum(self.lowest, -1e110), np.minimum(self.highest, 1e110))

    def balance(self, c: Array, order: Array | None = None) -> Array:
        """Make Σc = 0, through the origin or else these rows: by default, the free ones first."""
        if self.has_origin:
            c[-1] = -math.fsum(c[:-1].tolist())
        elif order is None:
            rebalance(c, np.argsort((c == self.lowest) | (c == self.highest), kind="stable"))
        else:
            rebalance(c, order)
        return c

    def start(self, solution: Solution | None) -> Array:
        """A c that is feasible but for the further equalities."""
        zeros = np.zeros(self.problem._piece_costs.shape)
        return self.balance(self.from_alpha(zeros if solution is None else solution.alpha))

    def alpha(self, c: Array) -> Array:
        costs = self.problem._piece_costs
        return (self.scale * self._signs * c[: self.pieces]).reshape(costs.shape) * (
            costs > 0
        ) + 0.0

    def slopes(self, solution: Solution, c: Array) -> Array:
        """The residuals less the intercept, from a solution's own scores."""
        problem, excess = self.problem, solution._excess()[0]
        if problem._shares_slack:
            # A row's multiplier lies between the slopes of its entries that can fall and rise.
            used = c[: self.pieces].reshape(excess.shape)
            can_rise = used < problem.costs[:, np.newaxis]
            top = np.where(can_rise, -excess, -np.inf).max(axis=1, initial=-1e100)
            bottom = np.where(used > 0, -excess, np.inf).min(axis=1, initial=1e100)
            excess = excess + ((top + bottom) / 2)[:, np.newaxis]
        slopes = -self._signs * excess.ravel() / self.scale
        if self.has_origin:
            slopes = np.append(slopes, 0 if problem._outputs else -solution.b / self.scale)
        return slopes if self.ridge is None else slopes - self.ridge * c

    def solution(self, c: Array, residuals: Array, w: Array | None = None) -> Solution:
        """The whole answer. Several free intercepts are read from the residuals."""
        problem, alpha = self.problem, self.alpha(c)
        if w is None:
            solution = Solution(problem, alpha=alpha, coefficients=problem._coefficients(alpha))
        else:
            solution = Solution(problem, alpha=alpha, w=self.scale * w[: problem.n_features])
        if isinstance(problem, Multiclass) and problem.intercept is Intercept.FREE:
            r, scores = residuals[:-1].reshape(alpha.shape), solution._normal.scores.high
            shifts = problem._needed - (r - problem._own(r)) - (problem._own(scores) - scores)
            b = fitted_intercepts(problem, shifts, 1.0 * (problem._piece_costs > 0))
            solution = solution._with(b=b)
        return solution._with_best_intercept()

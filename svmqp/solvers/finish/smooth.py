"""Newton's method on the primal of a smooth loss, in explicit features.

With θ = (w, b) and the margins Aθ, the objective is ½θᵀHθ + ΣC·loss(needed − Aθ). Its gradient is
Hθ − Aᵀα with α = C·loss′, and its Hessian is H + AᵀDA with D = C·loss″. For the squared hinge this
is an active-set method, and ends in finitely many steps.
"""

import numpy as np
from scipy import linalg

from svmqp._numerics.interval import UNIT
from svmqp._numerics.types import Array
from svmqp.problems.problem import MOST_FACTORED_ROWS, Problem
from svmqp.problems.solution import Solution
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.margins import MOST_FEATURES, Margins, with_ones


def _uses_columns(problem: Problem) -> bool:
    """Whether X itself serves as the features. Otherwise a factor of the Gram matrix does."""
    return problem.is_linear and problem.n_features <= min(MOST_FEATURES, 2 * problem.n_samples)


def newton_fits(problem: Problem) -> bool:
    return _uses_columns(problem) or problem.n_samples <= MOST_FACTORED_ROWS


class NewtonSteps:
    def __init__(self, problem: Problem, start: Solution | None) -> None:
        self._problem, self.steps, self.gap = problem, 0, 1.0
        features = problem.X if _uses_columns(problem) else problem._factor.L
        self._costs, points = problem._piece_costs.ravel(), features
        if len(self._costs) > problem.n_samples:  # Regression has two pieces for each point.
            points = features[np.arange(len(self._costs)) // 2]
        signs, needed = problem._signs.ravel(), problem._needed.ravel()
        self._design = Margins(problem, with_ones(points), signs, needed)
        self._theta, self._alpha = np.zeros(features.shape[1] + 1), np.zeros(len(self._costs))
        if start is not None:
            w = start._normal.values if _uses_columns(problem) else start.coefficients @ features
            guess = self._design.theta_of(w, start.b)
            if self._value(guess) < self._value(self._theta):
                self._theta = guess

    def _value(self, theta: Array) -> float:
        problem = self._problem
        xi = problem._loss.slack((self._design.times(theta) - self._design.needed)[0])
        loss = problem._loss.total(xi, xi, self._costs).middle
        return float(theta @ (self._design.curvature * theta) / 2 + loss)

    def _length(self, xi: Array, moved: Array, step: Array) -> float:
        """About the best length. Slopes are compared, since values tie long before they do."""
        problem, bent = self._problem, self._design.curvature * step

        def slope(t: float) -> float:
            alpha = self._costs * problem._loss.slope(xi - t * moved)
            return float(bent @ (self._theta + t * step) - alpha @ moved)

        low, high, t, enough = 0.0, np.inf, 1.0, -0.1 * slope(0)
        for _ in range(60):
            if abs(value := slope(t)) <= enough:
                return t
            low, high = (t, high) if value < 0 else (low, t)
            t = min(2 * t, (low + high) / 2 if low else high / 4)
        return low

    def run(self, target: float, most_steps: int, clock: Clock) -> bool:
        """Return whether it reached the target, or rounding level. Otherwise a limit stopped it."""
        design, loss, costs = self._design, self._problem._loss, self._costs
        last = np.inf
        for _ in range(most_steps):
            xi = (design.needed - design.times(self._theta))[0]
            alpha, weights = costs * loss.slope(xi), costs * loss.curvature(xi)
            descent = design.transposed_times(alpha[np.newaxis]) - design.curvature * self._theta
            matrix = design.normal(weights)
            diagonal = np.einsum("ii->i", matrix)
            diagonal += design.curvature + 64 * UNIT * diagonal
            diagonal[diagonal == 0] = 1  # A free b, when no row has a loss.
            factor, failed = linalg.lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
            if failed:
                return True
            step = linalg.lapack.dpotrs(factor, descent, lower=1)[0]
            moved, self.steps = design.times(step)[0], self.steps + 1
            self.gap = float(descent @ step) / (self._value(self._theta) + 1e-300)
            if not np.isfinite(self.gap):
                return True
            length = self._length(xi, moved, step) if self.gap > 1e-13 else 1.0
            # α from the linearised step keeps w = v, which α from the new margins would not.
            self._alpha = np.clip(alpha - length * weights * moved, *loss.box(costs))
            self._theta = self._theta + length * step
            if self.gap <= target or not length or last / 4 < self.gap < 1e-13:
                return True
            if clock.tick(min(self.gap, 1.0)):
                break
            last = self.gap
        return False

    def solution(self) -> Solution:
        problem, (w, b) = self._problem, self._design.hyperplane(self._theta)
        alpha = self._alpha.reshape(problem._piece_costs.shape)
        if _uses_columns(problem):
            return Solution(problem, alpha=alpha, w=w, b=b)
        c = problem._factor.coefficients(w, problem._coefficients(alpha))
        return Solution(problem, alpha=alpha, coefficients=c)._with_best_intercept()

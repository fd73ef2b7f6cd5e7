"""Newton's method on the primal of a smooth loss, in explicit features.

With θ = (w, β) and A = [SΦ, B], the objective is ½θᵀHθ + qᵀθ + Σc·loss(r − Aθ). Its gradient is
Hθ + q − Aᵀα with α = c·loss′, and its Hessian is H + AᵀDA with D = c·loss″. For the squared hinge
this is an active-set method, and ends in finitely many steps.
"""

import numpy as np
from scipy import linalg

from svmqp._numerics.interval import UNIT
from svmqp._numerics.line_search import step_length
from svmqp._numerics.types import Array
from svmqp.problems.answer import Answer
from svmqp.problems.points import MOST_FACTORED_ROWS, Points
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.clock import Clock
from svmqp.solvers.interior.margins import MOST_FEATURES, margins_of


def _uses_columns(points: Points) -> bool:
    """Whether X itself serves as the features. Otherwise a factor of the Gram matrix does."""
    return points.is_linear and points.n_features <= min(MOST_FEATURES, 2 * points.count)


def newton_fits(form: StandardForm) -> bool:
    return _uses_columns(form.points) or form.points.count <= MOST_FACTORED_ROWS


def setup_cost(points: Points) -> float:
    """The operations for a pivoted factor of the Gram matrix, counted double for its slowness."""
    return 0 if _uses_columns(points) else 2 * points.count**3 / 3


class NewtonSteps:
    def __init__(self, form: StandardForm, start: Answer | None) -> None:
        self._form, self.steps, self.gap, points = form, 0, 1.0, form.points
        features = points.X if _uses_columns(points) else points.factor.L
        self._design = margins_of(form, features, form.S, form.B, form.centred_r)
        self._theta, self._alpha = 0 * self._design.slope, np.zeros(form.n_constraints)
        if start is not None:
            w = start.normal.values if _uses_columns(points) else start.coefficients @ features
            guess = self._design.theta_of(w, start.offsets)
            if self._value(guess) < self._value(self._theta):
                self._theta = guess

    def _value(self, theta: Array) -> float:
        design = self._design
        loss = self._form.costs @ self._form.loss((design.r - design.times(theta))[0])
        return float(theta @ (design.curvature * theta / 2 + design.slope) + loss + design.constant)

    def _length(self, xi: Array, moved: Array, step: Array) -> float:
        form, design = self._form, self._design

        def slope(t: float) -> float:
            own = design.curvature * (self._theta + t * step) + design.slope
            return float(own @ step - (form.costs * form.loss.slope(xi - t * moved)) @ moved)

        length = step_length(slope)
        return length if length < np.inf else 0.0

    def run(self, target: float, most_steps: int, clock: Clock) -> bool:
        """Return whether it reached the target, or rounding level. Otherwise a limit stopped it."""
        design, loss, costs = self._design, self._form.loss, self._form.costs
        last = np.inf
        for _ in range(most_steps):
            if clock.runs_out_during(design.step_cost):
                break
            xi = (design.r - design.times(self._theta))[0]
            alpha, weights = costs * loss.slope(xi), costs * loss.curvature(xi)
            descent = design.transposed_times(alpha[np.newaxis]) - design.curvature * self._theta
            descent -= design.slope
            matrix = design.normal(weights)
            diagonal = np.einsum("ii->i", matrix)
            diagonal += design.curvature + 64 * UNIT * diagonal
            diagonal[diagonal == 0] = 1  # A free offset, when the loss is straight in all its rows.
            factor, failed = linalg.lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
            if failed:
                return True
            step = linalg.lapack.dpotrs(factor, descent, lower=1)[0]
            moved, self.steps = design.times(step)[0], self.steps + 1
            self.gap = float(descent @ step) / (abs(self._value(self._theta)) + 1e-300)
            if not np.isfinite(self.gap):
                return True
            length = self._length(xi, moved, step) if self.gap > 1e-13 else 1.0
            # α from the linearised step keeps w = v, which α from the new margins would not.
            self._alpha = np.clip(alpha - length * weights * moved, *self._form.box)
            self._theta = self._theta + length * step
            if self.gap <= target or not length or last / 4 < self.gap < 1e-13:
                return True
            if clock.tick(min(self.gap, 1.0)):
                break
            last = self.gap
        return False

    def answer(self) -> Answer:
        form, alpha, (w, offsets) = self._form, self._alpha, self._design.hyperplane(self._theta)
        if _uses_columns(form.points):
            return Answer(form, alpha=alpha, w=w, offsets=offsets)
        c = form.points.factor.coefficients(w, form.coefficients(alpha))
        return Answer(form, alpha=alpha, coefficients=c).with_derived_offsets()

"""Answers at all distances from the optimum, and the exact facts about any answer."""

from functools import cached_property

import numpy as np
from flint import fmpq

import svmqp
from soundness.rationals import (
    INFINITY,
    ONE,
    ZERO,
    each,
    exact,
    floats,
    log2,
    null_space,
    rational,
    zeros,
)

# What a float that is no bound may be off by: this share of its terms' sizes, and by underflow.
ROUNDING, UNDERFLOW = rational(1e-13), rational(1e-300)
NEGLIGIBLE = rational(1e-290)  # An objective that counts as 0 at any scale
_TUBES = ("Regression", "NuRegression")


def _solution(case, problem, alpha=None, normal=None, offsets=None):
    """A `Solution` from the oracle's flat arrays."""
    parts, name = {"alpha": alpha}, "w" if problem.is_linear else "coefficients"
    if alpha is not None and case.kind in _TUBES:
        parts["alpha"] = alpha.reshape(2, -1).T
    elif alpha is not None and case.kind == "Multiclass":
        parts["alpha"] = alpha.reshape(len(case.X), -1)
    if offsets is not None and len(offsets):
        names = {"NuClassification": ["b", "rho"], "NuRegression": ["b", "epsilon"]}
        names = (names | {"OneClass": ["rho"]}).get(case.kind, ["b"])
        parts |= dict(zip(names, np.split(offsets, len(names)), strict=True))
    return svmqp.Solution(problem, **parts, **{name: normal})


def near_optimum(draw, case, problem, optima):
    """The rounded optimum, or some of its parts with errors. None if floats cannot hold it."""
    normal = optima.coefficients.reshape(len(case.X), -1)
    normal = (exact(case.X).T @ normal).T if problem.is_linear else normal
    normal = normal if case.kind == "Multiclass" else normal.ravel()
    alpha, normal, offsets = map(floats, (optima.alpha, normal, optima.offsets))
    if not all((abs(part) < 1e300).all() for part in (alpha, normal, offsets)):
        return None
    size = 10.0 ** draw.pick(-16, -13, -9, -7, -6.5, -6, -5.5, -5, -3, -2, -1, 1)

    def shaken(values):
        if draw.chance(0.4):
            return values * (1 + size * draw.gauss())
        noise = draw.array(draw.gauss, *values.shape).astype(float)
        return values + size * (abs(values).max(initial=0) or 1) * noise

    choices = [
        (alpha, normal, offsets),
        (shaken(alpha), None, None),
        (shaken(alpha), None, offsets),
        (None, shaken(normal), shaken(offsets)),
        (None, shaken(normal), offsets if case.kind == "Multiclass" else None),
        (shaken(alpha), shaken(normal), shaken(offsets)),
        (alpha, shaken(normal), draw.pick(offsets, shaken(offsets))),
    ]
    return _solution(case, problem, *draw.choice(choices))


def share(difference, *sizes):
    return difference and difference / max(map(abs, sizes))


class Facts:
    """What is true of a solution, exactly. Its flat α, w and β are as in the oracle's form."""

    def __init__(self, case, optima, solution):
        self.case, self.optima, self.solution = case, optima, solution
        self.form, self.optimum = optima.form, optima.value
        self.sides = ["primal"] * solution.has_primal + ["dual"] * solution.has_dual

    @cached_property
    def alpha(self):
        return exact(self.solution.alpha.ravel("F" if self.case.kind in _TUBES else "C"))

    @cached_property
    def offsets(self):
        parts = [np.ravel(np.array(part, dtype=object)) for part in self.solution.offsets.values()]
        return exact(np.concatenate(parts))[: len(self.form.g)]

    def _half_norm_and_scores(self, of, K):
        """With `of` as `abs`, these are the sizes of their terms."""
        if self.solution.w is not None:
            w = of(exact(np.atleast_2d(self.solution.w)))
            return np.sum(w * w) / 2, (of(exact(self.case.X)) @ w.T).ravel()
        coefficients = of(exact(self.solution.coefficients.ravel()))
        scores = K @ coefficients
        return coefficients @ scores / 2, scores

    @cached_property
    def half_norm_and_scores(self):
        return self._half_norm_and_scores(np.positive, self.form.K)

    @cached_property
    def residuals(self):
        return self.form.residuals(self.half_norm_and_scores[1], self.offsets)

    @cached_property
    def primal(self):
        return self.form.primal(self.half_norm_and_scores[0], self.residuals, self.offsets)

    @cached_property
    def dual(self):
        """Floats cannot meet Bᵀα = g exactly, and a far b magnifies the miss. So an α that is
        within rounding of a point that does is valued there."""
        form, alpha = self.form, self.alpha
        if self.solution.is_exact or not 0 < self.equality_violation[0] <= ROUNDING / 10:
            return form.dual(alpha)
        weighted = form.E * abs(alpha)
        basis = null_space(np.column_stack([weighted @ form.E.T, form.E @ alpha - form.e]))
        for column in basis.T[basis[-1] != 0][:1]:
            moves = column[:-1] @ weighted / column[-1]
            if sum(abs(moves)) <= 10 * ROUNDING * sum(abs(alpha)):
                return form.dual(alpha + moves)
        return form.dual(alpha)

    def error(self, side):
        """How far a side's value is above the optimum, as a share of the larger of the two."""
        value = getattr(self, side)
        return share(value - self.optimum, value, self.optimum)

    # Infeasibility, as bounds from below and above, on whichever reasonable scale it is measured.

    @cached_property
    def primal_violation(self):
        worst = max(self.residuals[self.form.costs > 0]) if self.form.is_hard else ZERO
        return max(worst, ZERO), max(worst, ZERO)

    @cached_property
    def box_violation(self):
        form, largest = self.form, max(abs(self.alpha)) or ONE
        bounds = [
            [abs(bound) for bound in pair if 0 < abs(bound) < INFINITY]
            for pair in zip(*form.box, strict=True)
        ]
        beyond = list(zip(form.beyond_box(self.alpha), bounds, strict=True))
        return tuple(max(x / of([largest, *sizes]) for x, sizes in beyond) for of in (max, min))

    @cached_property
    def equality_violation(self):
        form, mass = self.form, sum(abs(self.alpha))
        sizes = np.array([max(abs(row)) or ONE for row in form.E], dtype=object)
        worst = max(abs(form.E @ self.alpha - form.e) / sizes, default=ZERO)
        mass = max([mass, *(abs(form.e) / sizes)])
        return (share(worst, mass),) * 2

    @cached_property
    def dual_violation(self):
        return tuple(map(max, self.box_violation, self.equality_violation))

    def violation(self, side):
        return getattr(self, f"{side}_violation")

    # Statements about several things at once

    @cached_property
    def poor_value(self):
        """A generous size for the objective of a poor answer. An optimum of 0 has no other."""
        form = self.form
        if any(form.g):
            mass = max(abs(g) / max(abs(B)) for g, B in zip(form.g, form.B.T, strict=True) if g)
            curvature = max(form.K.diagonal()) * max(abs(form.S).flat) ** 2
            return mass * max(mass * (curvature or ONE), *abs(form.r))
        reach = max(abs(form.r)) or max(form.Q.diagonal()) or ONE
        return max(form.total_loss(zeros(len(form.r)) + end) for end in (reach, -reach))

    def is_within(self, tol):
        """Whether each side supplied is feasible and optimal, to this tolerance."""
        tol = rational(tol) * (1 + ROUNDING)
        if not self.optimum:
            most = tol * self.poor_value + NEGLIGIBLE
            return all(abs(getattr(self, side)) <= most for side in self.sides)
        return all(max(abs(self.error(s)), self.violation(s)[0]) <= tol for s in self.sides)

    def may_be_infeasible(self, tol):
        return any(self.violation(side)[1] > rational(tol) / 2 for side in self.sides)

    def errors(self, side):
        """A float α has two values: as it stands, and at the feasible point beside it."""
        if side == "primal":
            return [self.error(side)]
        as_given = self.form.dual(self.alpha)
        return [self.error(side), share(as_given - self.optimum, as_given, self.optimum)]

    def is_far(self, tol):
        errors = (error for side in self.sides for error in self.errors(side))
        return any(abs(error) > rational(tol) * (1 - ROUNDING) for error in errors)

    # How far rounding may move the floats that are no bounds

    @cached_property
    def _K_sizes(self):
        roots = each(lambda k: k and fmpq(2) ** (log2(k) // 2 + 1), self.form.K.diagonal())
        # For a stored matrix, these floats lie between those of K and of K + diag(shift).
        shift = np.repeat(exact(self.solution.problem.points.diagonal_shift), self.form.outputs)
        sizes = np.outer(roots, roots) + np.diag(shift) / ROUNDING + UNDERFLOW
        if self.case.kernel[0] == "RBF" and self.case.has_long_numbers:  # They have 32 digits.
            reach = max(abs(exact(self.case.X)).flat) * rational(self.case.kernel[1] ** 0.5)
            sizes += reach * rational(1e-31) / ROUNDING
        return sizes

    @cached_property
    def _sizes(self):
        return self._half_norm_and_scores(abs, self._K_sizes)

    @property
    def half_norm_rounding(self):
        return self._sizes[0] * ROUNDING + UNDERFLOW

    @cached_property
    def residual_rounding(self):
        form, scores = self.form, self._sizes[1] + UNDERFLOW / ROUNDING
        sizes = abs(form.r) + abs(form.S) @ scores + abs(form.B) @ abs(self.offsets)
        return sizes * ROUNDING + UNDERFLOW

    @property
    def primal_rounding(self):
        form, moves = self.form, self.residual_rounding
        losses = [form.total_loss(self.residuals + way * moves) for way in (0, 1, -1)]
        steepest = np.where(self.residuals > 0, moves, -moves)
        losses.append(form.total_loss(self.residuals + steepest))
        sizes = self._sizes[0] + abs(form.g) @ abs(self.offsets)
        return max(losses) - min(losses) + sizes * ROUNDING + UNDERFLOW

    @property
    def dual_rounding(self):
        form, alpha = self.form, abs(self.alpha)
        coefficients, sums = alpha @ abs(form.S), alpha @ abs(form.B)
        sizes = coefficients @ self._K_sizes @ coefficients + sums @ sums * form.variance
        return (sizes + abs(form.r) @ alpha) * ROUNDING + UNDERFLOW

    def has_value(self, side, value, digits=9):
        """Whether a side has this value, but for rounding. An overflow gives no value."""
        true = getattr(self, side)
        if self.solution.is_exact and not isinstance(value, float):
            return rational(value) == true
        if not np.isfinite(value):
            return abs(true) + getattr(self, f"{side}_rounding") > rational(1e280)
        miss = abs(rational(value) - true) - abs(true) / 10 ** (digits - 1)
        if (
            side == "dual" and miss > 0
        ):  # Where no feasible point is found beside α, it is as given.
            miss = min(miss, abs(rational(value) - self.form.dual(self.alpha)))
        return miss <= 0 or miss <= getattr(self, f"{side}_rounding")

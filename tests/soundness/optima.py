"""The optimal value of a standard form, and all its optimal β and α.

Lemke's method solves the dual. Its answer is accepted only if it is feasible and the primal and
dual values are equal, which proves it. Linear programs over the KKT conditions give the rest.
"""

import random
from functools import cached_property
from itertools import permutations

import numpy as np

from soundness import logistic
from soundness.rationals import (
    INFINITY,
    exact,
    identity,
    least,
    minimise,
    null_space,
    rational,
    zeros,
)


class Optima:
    """One optimal α and β, and what follows. Under the logistic loss they have 50 digits."""

    def __init__(self, form, alpha, offsets):
        self.form, self.alpha = form, alpha
        self.offsets = alpha @ form.B * form.variance if form.variance else offsets
        self.coefficients = alpha @ form.S
        scores = form.K @ self.coefficients
        self.half_norm, self.value = self.coefficients @ scores / 2, form.dual(alpha)
        self.residuals = form.residuals(scores, self.offsets)
        gap = form.primal(self.half_norm, self.residuals, self.offsets) - self.value
        error = rational(1e-50 if form.is_logistic else 0)
        assert abs(gap) <= error * abs(self.value)
        assert max([*form.beyond_box(alpha), *abs(form.E @ alpha - form.e)]) <= error * max(
            abs(alpha)
        )
        assert not form.is_hard or max(self.residuals[form.costs > 0]) <= 0
        self._ranges = {}

    @cached_property
    def _edges(self):
        """The edges of the dual's box that start at α, and the dual's slope along each."""
        form, alpha, units = self.form, self.alpha, identity(len(self.alpha))
        can_rise, trades = alpha < form.box[1], []
        for row in form.shared:
            can_rise[row] = sum(alpha[row]) < form.costs[row[0]]
            trades += [units[j] - units[k] for j, k in permutations(row, 2) if alpha[k]]
        edges = np.vstack([units[can_rise], -units[alpha > form.box[0]], *trades])
        return edges, edges @ (self.residuals - form.ridge * alpha)

    @cached_property
    def _offset_moves(self):
        """N, A and b: the optimal β are offsets + Nt, for At ≥ b. No edge may then go uphill."""
        form = self.form
        if form.variance or not len(form.g):
            return zeros(len(form.g), 0), zeros(0, 0), zeros(0)
        is_inside = (form.box[0] < self.alpha) & (self.alpha < form.box[1])
        if form.is_logistic:
            N = null_space(form.B[form.costs > 0])
            return N, N[:0], zeros(0)
        fixed = form.B[:0] if form.shared else form.B[is_inside]
        if form.outputs > 1:  # A common shift changes nothing.
            fixed = np.vstack([fixed, zeros(form.outputs) + 1])
        if not (N := null_space(fixed)).size:
            return N, N[:0], zeros(0)
        edges, slopes = self._edges
        A = edges @ (form.B @ N)
        return N, A[(A != 0).any(axis=1)], slopes[(A != 0).any(axis=1)]

    def range_of(self, constant, direction):
        """The least and the most of constant + directionᵀβ over the optimal β."""
        N, A, b = self._offset_moves
        if (key := tuple(direction)) not in self._ranges:
            along = direction @ N
            self._ranges[key] = least(along, A, b), -least(-along, A, b)
        here = constant + direction @ self.offsets
        return [move if abs(move) == INFINITY else here + move for move in self._ranges[key]]

    @cached_property
    def b_ranges(self):
        return [self.range_of(rational(0), direction) for direction in self.form.to_b]

    @property
    def b_is_unique(self):
        return all(least == most for least, most in self.b_ranges)

    def residual_range(self, row, level=None):
        """Bounds on a row's largest residual, less `level`, over all the optima."""
        form = self.form
        level = 0 * form.level if level is None else level
        ranges = [
            self.range_of(
                self.residuals[j] + form.B[j] @ self.offsets - level[0], -form.B[j] - level[1:]
            )
            for j in form.rows[row]
        ]
        return [max(ends) for ends in zip(*ranges, strict=True)]

    @cached_property
    def alpha_is_unique(self):
        """Whether no level direction d has Qd = 0 and Eα unchanged, and stays in the box."""
        form = self.form
        if form.smoothing or form.is_logistic:
            return True
        edges, slopes = self._edges
        edges = edges[slopes == 0]
        moving = (edges != 0).any(axis=0)
        equations = np.vstack([form.Q[moving], form.E])[:, moving]
        if not null_space(equations).size:
            return True
        # A cone that is more than a point is almost never flat in a random direction.
        edges, draw = edges[:, moving], random.Random(0).getrandbits
        direction = edges @ exact([draw(62) for _ in equations.T])
        N = null_space(equations @ edges.T)
        return all(least(way @ N, N, zeros(len(N))) == 0 for way in (direction, -direction))


def optima_of(form):
    """None if Bᵀα = g is impossible, or the classes of a hard margin are not separable."""
    if form.is_logistic:
        return Optima(form, *logistic.solve(form))
    A, b, (lowest, highest) = [form.E, -form.E], [form.e, -form.e], form.box
    if form.shared:
        A += [-identity(len(form.r))[row].sum(axis=0) for row in form.shared]
        b += [[-form.costs[row[0]]] for row in form.shared]
        highest = np.where(highest > 0, INFINITY, highest)
    P = form.Q + np.diag(form.ridge)
    found = minimise(P, -form.r, np.vstack(A), np.concatenate(b), lowest, highest)
    if found is None:
        return None
    above, below = np.split(found[1][: 2 * len(form.e)], 2)
    return Optima(form, found[0], below - above)

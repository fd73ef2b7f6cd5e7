"""The standard form solved in rationals, by code that shares nothing with svmqp.

    minimise ½‖w‖² + gᵀβ + Σc·loss(r − SΦw − Bβ)

Lemke's method solves the dual. Its answer is accepted only if the primal and dual values are then
equal, which proves it. Linear programs over the KKT conditions then give all the other optima.
"""

import math
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
from family import exact
from flint import fmpq
from reference import exact_gram

import svmqp


def fractions(values):
    values = np.asarray(values, dtype=object)
    return exact(values) if values.size else values


def gram_in_fractions(X, kernel):
    """Exact, but for RBF, which gets 40 digits."""
    if not isinstance(kernel, svmqp.RBF):
        return np.array(exact_gram(X, kernel), dtype=object)
    X = fractions(X)
    powers = -Fraction(kernel.gamma) * ((X[:, np.newaxis] - X) ** 2).sum(axis=2)
    with localcontext(prec=40):
        return exact(
            [[(Decimal(t.numerator) / t.denominator).exp() for t in row] for row in powers]
        )


def lemke(M, q):
    """z ≥ 0 with Mz + q ≥ 0 and zᵀ(Mz + q) = 0, for a semidefinite M. None if there is none."""
    n = len(q)
    if all(q >= 0):
        return np.zeros(n, dtype=object)
    # The columns are q, the slacks, z and the artificial variable. Ties are broken
    # lexicographically, so the method cannot cycle.
    entries = np.column_stack([q, np.eye(n, dtype=int), -M, np.full(n, -1)]).tolist()
    table = np.array([[fmpq(*entry.as_integer_ratio()) for entry in row] for row in entries])
    basis, artificial = list(range(1, n + 1)), 2 * n + 1
    entering, row = artificial, min(range(n), key=lambda i: tuple(table[i, : n + 1]))
    while True:
        pivot = table[row] / table[row, entering]
        rows, columns = np.flatnonzero(table[:, entering]), np.flatnonzero(pivot)
        table[np.ix_(rows, columns)] -= np.outer(table[rows, entering], pivot[columns])
        table[row], leaving, basis[row] = pivot, basis[row], entering
        if leaving == artificial:
            break
        entering = leaving + n if leaving <= n else leaving - n
        rows = np.flatnonzero(table[:, entering] > 0)
        if not len(rows):
            return None
        for column in range(n + 1):
            ratios = table[rows, column] / table[rows, entering]
            rows = rows[ratios == ratios.min()]
            if len(rows) == 1:
                break
        row = rows[0]
    values = np.zeros(2 * n + 1, dtype=object)
    values[basis] = [Fraction(int(value.p), int(value.q)) for value in table[:, 0]]
    return values[n + 1 :]


def minimise(P, q, A, b, lowest, highest):
    """x and the multipliers of Ax ≥ b, for ½xᵀPx + qᵀx in a box around 0. None if there is no x."""
    room = np.append(highest, -lowest)
    units = np.eye(len(q), dtype=int).astype(object)
    parts, room = np.hstack([units, -units])[:, room > 0], room[room > 0]  # x = parts @ z
    limits = np.eye(len(room), dtype=int).astype(object)[room < math.inf]
    rows, sides = np.vstack([A @ parts, -limits]), np.append(b, -room[room < math.inf])
    corner = np.zeros((len(rows), len(rows)), dtype=object)
    M = np.block([[parts.T @ P @ parts, -rows.T], [rows, corner]])
    z = lemke(M, np.append(q @ parts, -sides))
    return None if z is None else (parts @ z[: len(room)], z[len(room) :][: len(b)])


def least(direction, A, b, lowest, highest):
    """The least directionᵀx over a set that is not empty."""
    found = minimise(
        np.zeros((len(direction),) * 2, dtype=object), direction, A, b, lowest, highest
    )
    return -math.inf if found is None else direction @ found[0]


@dataclass
class Form:
    """Every array holds Fractions, and `loss` is a `svmqp.Loss`, used only for its numbers."""

    K: np.ndarray
    S: np.ndarray
    r: np.ndarray
    costs: np.ndarray
    B: np.ndarray
    g: np.ndarray
    loss: svmqp.Loss

    def __post_init__(self):
        for name in ("S", "r", "costs", "B", "g"):
            setattr(self, name, fractions(getattr(self, name)))
        self.slopes = [
            a if math.isinf(a) else Fraction(a) for a in (self.loss.lower, self.loss.upper)
        ]
        self.smoothing = Fraction(self.loss.smoothing)
        self.box = [np.array([c and a * c for c in self.costs], dtype=object) for a in self.slopes]
        self.ridge = np.array([c and self.smoothing / c for c in self.costs], dtype=object)
        self.Q = self.S @ self.K @ self.S.T + np.diag(self.ridge)

    def loss_at(self, xi):
        lower, upper = self.slopes
        if not self.smoothing:
            return max(lower * xi, upper * xi)
        slope = min(max(xi / self.smoothing, lower), upper)
        return slope * xi - self.smoothing * slope**2 / 2

    def primal(self, half_norm, scores, offsets):
        residuals = self.r - self.S @ scores - self.B @ offsets
        return half_norm + self.g @ offsets + self.costs @ [self.loss_at(xi) for xi in residuals]

    def dual(self, alpha):
        return self.r @ alpha - Fraction(1, 2) * (alpha @ self.Q @ alpha)


class Optima:
    """The optimal value, and the sets of optimal β and α."""

    def __init__(self, form, alpha, offsets):
        lowest, highest = form.box
        assert all((lowest <= alpha) & (alpha <= highest))
        assert all(alpha @ form.B == form.g)
        self.form, self.alpha, self.offsets = form, alpha, offsets
        self.coefficients = alpha @ form.S
        scores = form.K @ self.coefficients
        self.half_norm, self.value = Fraction(1, 2) * (self.coefficients @ scores), form.dual(alpha)
        assert form.primal(self.half_norm, scores, offsets) == self.value
        self.residuals = form.r - form.S @ scores - form.B @ offsets

    def shifts_along(self, direction):
        """The least and the most of directionᵀ(β − offsets) over the optimal β."""
        if not any(direction):
            return 0, 0
        # ξ ≤ δα/c wherever α can rise, and ξ ≥ δα/c wherever it can fall.
        form, alpha = self.form, self.alpha
        can_fall, can_rise = alpha > form.box[0], alpha < form.box[1]
        surplus = self.residuals - form.ridge * alpha
        A = np.vstack([form.B[can_rise], -form.B[can_fall]])
        b = np.append(surplus[can_rise], -surplus[can_fall])
        free = np.full(len(direction), math.inf, dtype=object)
        return least(direction, A, b, -free, free), -least(-direction, A, b, -free, free)

    def alpha_is_unique(self, rng):
        """A set with more than one point is almost never flat in a random direction."""
        form, ties = self.form, self.residuals == 0
        if form.smoothing or not ties.any():
            return True
        equations = np.vstack([form.K @ form.S[ties].T, form.B[ties].T])
        A, b = np.vstack([equations, -equations]), np.zeros(2 * len(equations), dtype=object)
        room = [(bound - self.alpha)[ties] for bound in form.box]
        direction = fractions(rng.normal(size=ties.sum()))
        return least(direction, A, b, *room) == least(-direction, A, b, *room) == 0


def optima_of(form):
    """None if Bᵀα = g is impossible."""
    A, b = np.vstack([form.B.T, -form.B.T]), np.append(form.g, -form.g)
    if (found := minimise(form.Q, -form.r, A, b, *form.box)) is None:
        return None
    above, below = np.split(found[1], 2)
    return Optima(form, found[0], below - above)

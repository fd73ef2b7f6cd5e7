"""The form in which QPs are compared: as a dual, with one variable for each margin constraint."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array, Matrix
from svmqp.problems.standard_form import StandardForm

_MOST_EQUALITIES = 300


class Quadratic(NamedTuple):
    """A symmetric matrix Q that is never stored. `times` multiplies it by a few columns."""

    diagonal: Array
    times: Callable[[Array], Array]

    def plus(self, diagonal: Array) -> "Quadratic":
        return Quadratic(self.diagonal + diagonal, lambda Z: self.times(Z) + diagonal[:, None] * Z)

    def mapped(self, order: Array, scales: Array) -> "Quadratic":
        """In the variables a[order]/scales."""
        back, column = np.argsort(order), scales[:, np.newaxis]
        return Quadratic(
            self.diagonal[order] * scales**2,
            lambda Z: column * self.times((column * Z)[back])[order],
        )

    def on_null_space(self, E: Array) -> "Quadratic":
        """ΠQΠ, where Π = I − UUᵀ projects onto the a with Ea = 0."""
        if not len(E):
            return self
        U = linalg.orth(E.T)
        QU = self.times(U)

        def times(Z: Array) -> Array:
            product = self.times(Z - U @ (U.T @ Z))
            return product - U @ (U.T @ product)

        return Quadratic(self.diagonal + (U * (U @ (U.T @ QU) - 2 * QU)).sum(axis=1), times)


@dataclass(frozen=True, eq=False, kw_only=True)
class View:
    """Minimise ½aᵀQa − rᵀa subject to lower ≤ a ≤ upper and Ea ≥ g, with = where `is_equal`.

    Variables with the same number in `groups` share their upper bound, which is then on their sum.
    """

    Q: Quadratic
    r: Array
    lower: Array
    upper: Array
    groups: Array
    E: Array
    g: Array
    is_equal: Array

    def mapped(self, order: Array, scales: Array) -> "View":
        """In the variables a[order]/scales."""
        lower, upper = self.lower[order] / scales, self.upper[order] / scales
        return replace(
            self,
            Q=self.Q.mapped(order, scales),
            r=self.r[order] * scales,
            lower=np.where(scales > 0, lower, upper),
            upper=np.where(scales > 0, upper, lower),
            groups=self.groups[order],
            E=self.E[:, order] * scales,
        )


def bounds_from(A: Matrix, rhs: Array, is_equal: Array) -> tuple[Array, Array]:
    """The bounds on each variable that rows Ax ≥ rhs give, if it is alone in them or in a sum."""
    lower, upper = np.full(A.shape[1], -np.inf), np.full(A.shape[1], np.inf)
    lengths = np.diff(A.indptr)
    values, is_equal = np.repeat(rhs, lengths) / A.data, np.repeat(is_equal, lengths)
    below, above = (A.data > 0) | is_equal, (A.data < 0) | is_equal
    np.maximum.at(lower, A.indices[below], values[below])
    np.minimum.at(upper, A.indices[above], values[above])
    return lower, upper


def view_from_rows(
    Q: Quadratic, r: Array, rows: tuple[Matrix, Array, Array], largest_group: int
) -> View | None:
    """`rows` are (A, rhs, is_equal). One on a single variable, or a small sum, joins the box."""
    (A, rhs, is_equal), groups = rows, np.arange(len(r))
    lengths = np.diff(A.indptr)
    is_box = lengths == 1
    for row in np.flatnonzero((lengths > 1) & (lengths <= largest_group) & ~is_equal):
        span = slice(*A.indptr[row : row + 2])
        members, entries = A.indices[span], A.data[span]
        if np.ptp(entries) <= -1e-12 * entries[0] and (groups[members] == members).all():
            is_box[row], groups[members] = True, len(r) + row
    if np.count_nonzero(~is_box) > _MOST_EQUALITIES:
        return None
    lower, upper = bounds_from(A[is_box], rhs[is_box], is_equal[is_box])
    E, g, is_equal = A[~is_box].toarray(), rhs[~is_box], is_equal[~is_box]
    return View(Q=Q, r=r, lower=lower, upper=upper, groups=groups, E=E, g=g, is_equal=is_equal)


def dual_matrix(form: StandardForm, rows: Array, S: Matrix) -> Quadratic:
    """SKSᵀ and the loss's ridge on these constraints, for any S. A penalised b adds s² to K."""
    points, S, outputs = form.points, sparse.csr_matrix(S[rows]), math.prod(form.outputs)
    every = np.arange(points.count)

    def times(Z: Array) -> Array:
        c = (S.T @ Z).reshape(points.count, -1)
        Kc = (
            points.X @ (points.X.T @ c)
            if points.is_linear
            else points.gram.product(every, every, c)
        )
        return S @ (Kc + form.offset_variance * c.sum(axis=0)).reshape(-1, Z.shape[1])

    if form.outputs or np.diff(S.indptr).max() <= 1:  # Each constraint is about one point.
        diagonal = S.power(2) @ np.repeat(points.gram.diagonal + form.offset_variance, outputs)
    else:
        units = sparse.eye(len(rows), format="csc")
        parts = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / 256))
        diagonal = np.concatenate([times(dense(units[:, at]))[at].diagonal() for at in parts])
    ridge = form.loss.ridge(form.costs[rows])
    return Quadratic(diagonal, times).plus(0 * diagonal if ridge is None else ridge)


def view_of(form: StandardForm, rows: Array) -> View | None:
    """The problem's own dual, on these constraints."""
    count = form.n_offsets if form.has_equalities else 0
    equalities = sparse.csr_matrix(form.B[rows].T)[:count], form.g[:count], np.ones(count, bool)
    view = view_from_rows(dual_matrix(form, rows, form.S), form.r[rows], equalities, 1)
    return view and replace(
        view,
        lower=np.maximum(view.lower, form.box[0][rows]),
        upper=np.minimum(view.upper, form.box[1][rows]),
        groups=rows // form.per_row if form.shares_slack else rows,
    )

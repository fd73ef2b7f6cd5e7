"""The standard form's dual, as SMO, coordinate descent and refinement solve it:

    minimise ½cᵀGc − targetsᵀc   subject to   Σc = total   and   lowest ≤ c ≤ highest.

For the textbook SVM, c = αy, G is the Gram matrix, the targets are y and the total is 0. In
general c = σα for some signs σ, G = (σS)K(σS)ᵀ, and the targets are σr.

- Steps that move a pair of variables keep Σc. So σ is chosen to make that one of Bᵀα = g.
- If B has no such equality, one more variable, the *origin*, has φ = 0 and no bounds, and so takes
  up Σc. A ridge s² on it is the penalised intercept.
- The further equalities Ac = d are enforced by the method of multipliers, around the same solvers.
- A smooth loss adds a ridge δ/cost to G's diagonal.
- A shared slack has the equality Σα + μ = cost, with μ in the place of its row's placeholder.

The residuals r = targets − Gc are minus the gradient. c is optimal when some b has rᵢ ≤ b wherever
cᵢ can rise, and rᵢ ≥ b wherever it can fall. That b is the intercept.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from svmqp._numerics.inputs import dense
from svmqp._numerics.types import Array, Matrix, Real
from svmqp.problems.answer import Answer
from svmqp.problems.standard_form import StandardForm
from svmqp.solvers.grams import ConstraintGram


def take_off(surplus: Real, c: Array, limits: Array, order: Array) -> Real:
    """Lower Σc by `surplus`, moving entries to their limits in this order. Return the rest."""
    room = c[order] - limits[order]
    is_giver = room > 0 if surplus > 0 else room < 0
    givers, room = order[is_giver], room[is_giver]
    if not surplus or not len(givers):
        return surplus
    emptied = int(np.searchsorted(np.cumsum(np.abs(room)), abs(surplus), side="right"))
    surplus -= room[:emptied].sum()
    c[givers[:emptied]] = limits[givers[:emptied]]
    if emptied == len(givers):
        return surplus
    last = givers[emptied]
    c[last] = c[last] - surplus if abs(room[emptied]) > abs(surplus) else limits[last]
    return 0 * surplus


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
    constant: float = 0.0  # What the dual's value has beyond targetsᵀc − ½cᵀGc.

    @property
    def movable(self) -> Array:
        return np.flatnonzero(self.lowest < self.highest)


def pair_equality(form: StandardForm) -> Array | None:
    """A combination t of the equalities such that every entry of Bt is ±1, if one is found."""
    if not form.has_equalities or form.outputs:
        return None
    for t in (*np.eye(form.n_offsets), np.ones(form.n_offsets)):
        is_exact = t.sum() == 1 or np.diff(form.B.indptr).max() == 1
        if is_exact and (np.abs(form.B @ t) == 1).all():
            return t
    return None


def _orthogonalised(A: Array, wanted: Array) -> tuple[Array, Array]:
    """The same equalities in orthogonal rows with entries of about 1, less dependent ones."""
    sizes = np.linalg.norm(A, axis=1) + 1e-300
    _, R, order = linalg.qr(A.T / sizes, mode="economic", pivoting=True)
    kept = order[: np.count_nonzero(np.abs(R.diagonal()) > 1e-11)]
    both = np.column_stack([A, wanted])[kept] / sizes[kept, np.newaxis]
    both = linalg.solve_triangular(R[: len(kept), : len(kept)], both, trans="T")
    return both[:, :-1] * math.sqrt(A.shape[1]), both[:, -1] * math.sqrt(A.shape[1])


class DualProgram(Program):
    """A form's dual, and the way between c and α. `scale` makes the residuals about 1."""

    def __init__(self, form: StandardForm, unit: float | None = None) -> None:
        self.form, self.scale = form, 2.0 ** round(math.log2(max(unit or form.unit, 1e-150)))
        self.count, pair = form.n_constraints, pair_equality(form)
        self.signs = np.ones(self.count) if form.signs is None else form.signs
        self.total = 0.0
        if pair is not None:
            self.signs, self.total = form.B @ pair, float(form.g @ pair) / self.scale
        box = form.loss.box(form.per_constraint(form.slack_costs()))
        ends = [self.signs / self.scale * end for end in box]
        super().__init__(
            self.signs * form.centred_r / self.scale,
            np.minimum(*ends) + 0.0,
            np.maximum(*ends) + 0.0,
            form.loss.ridge(form.costs),
            has_origin=pair is None,
            is_hard_margin=form.is_hard_margin,
            is_smooth=form.loss.is_smooth,
            constant=float(form.g @ form.centre) / self.scale / self.scale,
        )
        if self.has_origin:
            self.targets = np.append(self.targets, 0)
            self.lowest = np.append(self.lowest, -np.inf)
            self.highest = np.append(self.highest, np.inf)
            ridge = np.zeros(self.count) if self.ridge is None else self.ridge
            self.ridge = np.append(ridge, 0 if form.outputs else form.offset_variance)
        self.equalities = self._further_equalities(pair)

    def _further_equalities(self, pair: Array | None) -> tuple[Matrix, Array] | None:
        form, blocks, wanted = self.form, [], []
        others = np.arange(form.n_offsets if form.has_equalities else 0)
        others = others if pair is None else np.delete(others, pair.argmax())
        if len(others):
            A, d = form.B[:, others].T @ sparse.diags(self.signs), form.g[others] / self.scale
            if not (form.outputs or (np.abs(A.data) == 1).all()):
                # The method of multipliers is slow for rows that are badly scaled or nearly alike.
                A = A.toarray()
                means = np.zeros(len(A)) if pair is None else A.mean(axis=1)
                A, d = _orthogonalised(A - means[:, np.newaxis], d - means * self.total)
            blocks, wanted = [sparse.csr_matrix(A)], [d]
        if form.shares_slack:
            costs = form.slack_costs()
            blocks.append(sparse.kron(sparse.identity(len(costs)), np.ones((1, form.per_row))))
            wanted.append(costs / self.scale)
        if not sum(map(len, wanted)):
            return None
        A = sparse.csr_matrix(sparse.vstack(blocks))
        A.resize(A.shape[0], len(self.targets))
        return A, np.concatenate(wanted)

    @cached_property
    def S(self) -> Matrix:
        """σS, with an empty row for the origin."""
        S = self.form.S
        starts = np.append(S.indptr, S.indptr[-1:]) if self.has_origin else S.indptr
        entries = S.data * np.repeat(self.signs, np.diff(S.indptr))
        return sparse.csr_matrix((entries, S.indices, starts), (len(self.targets), S.shape[1]))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the variables are the points themselves, so that σS = ±I."""
        S = self.form.S
        if self.form.signs is None or not np.array_equal(S.indices, np.arange(S.shape[1])):
            return False
        return bool(np.ptp(self.signs * S.data) == 0)

    def features(self, variables: Array) -> Array:
        """These rows of σSX, for the linear kernel."""
        X = self.form.points.X
        if self.is_plain and not self.has_origin:
            return self.signs[0] * self.form.S.data[0] * dense(X[variables])
        return dense(self.S[variables] @ X)

    def gram(self, base: Any) -> Any:
        """G, from the form's Gram matrix or a cache in front of it."""
        if self.is_plain and self.ridge is None:
            return base
        form = self.form
        constant = form.offset_variance if form.outputs else 0.0
        return ConstraintGram(base, self.S, self.ridge, form.outputs, constant)

    @property
    def typical_curvature(self) -> float:
        """About the mean of G's diagonal."""
        form = self.form
        return form.typical_curvature + form.loss.smoothing / np.median(form.costs[form.counted])

    def from_alpha(self, alpha: Array) -> Array:
        """c within its box, with the origin at 0."""
        form = self.form
        if form.shares_slack:
            alpha = np.clip(alpha, *form.box)
            unused = form.slack_costs() - form.per_slack(alpha, np.sum)
            alpha = np.where(form.is_placeholder, form.per_constraint(unused), alpha)
        c = np.zeros(len(self.targets))
        c[: self.count] = self.signs * alpha / self.scale
        return np.clip(c, np.maximum(self.lowest, -1e110), np.minimum(self.highest, 1e110))

    def alpha(self, c: Array) -> Array:
        return self.scale * self.signs * c[: self.count] * (self.form.costs > 0) + 0.0

    def balance(self, c: Array, order: Array | None = None) -> Array:
        """Make Σc = total, through the origin or else these rows: by default, free ones first."""
        if self.has_origin:
            c[-1] = -math.fsum(c[:-1].tolist())
            return c
        if order is None:
            order = np.argsort((c == self.lowest) | (c == self.highest), kind="stable")
        surplus = math.fsum([*c[c != 0].tolist(), -self.total])
        surplus = take_off(surplus, c, np.zeros(len(c)), order)
        if self.total:  # Moving towards 0 may not be enough.
            order = np.append(order, np.setdiff1d(np.arange(len(c)), order))
            take_off(surplus, c, self.lowest if surplus > 0 else self.highest, order)
        return c

    def start(self, answer: Answer | None) -> Array:
        """A c that is feasible but for the further equalities."""
        return self.balance(
            self.from_alpha(np.zeros(self.count) if answer is None else answer.alpha)
        )

    def multipliers(self, offsets: Array) -> Array:
        """The multipliers of the further equalities that these offsets stand for. One output."""
        assert self.equalities
        form, columns = self.form, self.equalities[0][:, : self.count].toarray().T
        effects = self.signs * (form.B @ (offsets - form.centre)) / self.scale
        with_intercept = np.column_stack(
            [columns, np.full(self.count, 0 if self.has_origin else 1)]
        )
        return np.linalg.lstsq(with_intercept, effects)[0][:-1]

    def slopes(self, answer: Answer, c: Array) -> Array:
        """The residuals less the intercept, from an answer's own scores and offsets."""
        form, residuals = self.form, answer.residuals
        if form.shares_slack:
            # A row's multiplier lies between the residuals of its entries that can fall and rise.
            used, table = form.as_table(c[: self.count]), form.as_table(residuals)
            can_rise = used < form.as_table(self.highest[: self.count])
            top = np.where(can_rise, table, -np.inf).max(axis=1, initial=-1e100)
            bottom = np.where(used > 0, table, np.inf).min(axis=1, initial=1e100)
            residuals = residuals - form.per_constraint((top + bottom) / 2)
        slopes = self.signs * residuals / self.scale
        if self.has_origin:
            is_penalised = form.offset_variance and not form.outputs
            slopes = np.append(slopes, -answer.offsets[0] / self.scale if is_penalised else 0)
        return slopes if self.ridge is None else slopes - self.ridge * c

    def answer(self, c: Array, residuals: Array, w: Array | None = None) -> Answer:
        """The whole answer. With several outputs, the offsets are read from the residuals."""
        form, alpha = self.form, self.alpha(c)
        if w is None:
            answer = Answer(form, alpha=alpha, coefficients=form.coefficients(alpha))
        else:
            answer = Answer(form, alpha=alpha, w=self.scale * w[: form.points.n_features])
        if not (form.outputs and form.has_equalities):
            return answer.with_derived_offsets()
        assert self.ridge is not None
        xi = self.scale * (residuals + self.ridge * c)[: self.count]
        xi -= np.repeat(xi[form.is_placeholder], form.per_row)  # a shared slack's multiplier
        effects = answer.residuals_at(np.zeros(form.n_offsets)) - xi
        return answer.with_offsets(form.fit_offsets(effects, form.costs > 0))

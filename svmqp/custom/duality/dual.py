"""The Lagrange dual of a lifted model: the Lagrangian, minimised over each variable in turn.

A constraint g ≤ 0 or g = 0 adds zᵀg to the Lagrangian, with z ≥ 0 for the first. A cone ‖v‖ ≤ t
adds −λt − sᵀv, with ‖s‖ ≤ λ. Minimising gᵀx + squares over x gives one of three things:

- With no square, the constraint g = 0. A multiplier that appears nowhere else is solved for, which
  is how α + μ = C becomes α ≤ C.
- With ½xᵀDx for a positive diagonal D, the term −½gᵀD⁻¹g, at x = −D⁻¹g. If g = v + s holds the only
  use of a cone's s, then the best s leaves ‖g‖ = max(‖v‖ − λ, 0).
- Otherwise x stays, with the term −½xᵀPx and the constraint Px + g = 0 (Wolfe's form).
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy import constraints as kinds

from svmqp._numerics.inputs import dense
from svmqp.custom.duality.lagrangian import Lagrangian, Square
from svmqp.custom.duality.lifting import EQUALITIES, Lifted
from svmqp.custom.duality.sums import Sum, Term
from svmqp.custom.expressions import uniform_value, unused_name


@dataclass(eq=False)
class Multiplier:
    """It adds variableᵀg to the Lagrangian. A cone has two: s, and the λ that is its `limit`.

    `value` is the variable, until that is solved for in the constraint `solved_in`.
    """

    block: str
    variable: Any
    g: Any
    is_signed: bool = False
    limit: "Multiplier | None" = None
    axis: int = 0
    solved_in: str | None = None

    def __post_init__(self) -> None:
        self.value = Sum.of(self.variable)

    def length(self, value: Any) -> Any:
        """‖s‖, for each cone."""
        if self.limit and self.limit.variable.size > 1:
            return cp.norm(cp.reshape(value, self.g.shape, order="F"), axis=self.axis)
        return cp.norm(value)


def _multipliers(constraints: dict[str, Any]) -> list[Multiplier]:
    found = []
    for name, one in constraints.items():
        if isinstance(one, cp.SOC):
            t, v = one.args
            limit = Multiplier(name, cp.Variable(t.size, name=name), -t, is_signed=True)
            s = cp.Variable(v.size, name=unused_name(f"{name}_s", constraints))
            found += [limit, Multiplier(name, s, -v, limit=limit, axis=one.axis)]
        else:
            g = -one.expr if isinstance(one, kinds.NonNeg) else one.expr
            is_signed = not isinstance(one, EQUALITIES)
            if isinstance(one, kinds.Inequality) and uniform_value(one.args[0]) == 0:  # 0 ≤ x
                g = -one.args[1] if one.args[1].shape == g.shape else g
            found.append(Multiplier(name, cp.Variable(g.size, name=name), g, is_signed))
    return found


def _relation(total: Sum, *, is_equality: bool) -> Any:
    """0 = total or 0 ≤ total, with the negative terms on the other side."""
    more, less = total.side(1).expression, total.side(-1).expression
    return kinds.Equality(more, less) if is_equality else kinds.Inequality(less, more)


def _diagonal(squares: list[Square], size: int) -> Sum | None:
    """D, if the squares add up to ½xᵀDx with a positive diagonal D."""
    total = Sum(size)
    for weight, matrix in squares:
        if matrix is not None:
            entries = dense(matrix.value)
            if np.count_nonzero(entries) > np.count_nonzero(entries.diagonal()):
                return None
            weight = weight.spread(size).times(cp.Constant(entries.diagonal()))
        total += weight.scaled(2)
    if all(not term.factors for term in total.terms):
        total = Sum(size, (Term(sum(term.number for term in total.terms)),))
    return total if np.all(total.expression.value > 0) else None


def _over(numerator: Sum, divisor: Sum) -> Sum:
    """The divisor's entries are all equal, or else the two have the same size."""
    number, rest = divisor.factored()
    if len(rest.terms) == 1 and not rest.terms[0].factors:
        return numerator.scaled(1 / number)
    is_uniform = all(term.vector is None for term in divisor.terms)
    (scale, top), bottom = numerator.factored(), rest.spread(1) if is_uniform else rest
    return Sum.of(top.expression / bottom.scaled(number / abs(scale)).expression, np.sign(scale))


class LagrangeDual:
    """The dual, and what was found on the way to it.

    Attributes:
        value: its objective, which is maximised.
        gradients: each primal variable, with the Lagrangian's gradient in it.
        kept: the primal's variables that stay, each with its copy in the dual.
        recovered: variables that are gone, each with its value in terms of those that are left.
    """

    def __init__(self, primal: Lifted) -> None:
        self.multipliers = _multipliers(primal.constraints)
        weighted = [(one.g, one.value) for one in self.multipliers]
        lagrangian = Lagrangian([(primal.objective, Sum(1, (Term(),))), *weighted])
        self.value, self._taken = lagrangian.constant, {z.variable.name() for z in self.multipliers}
        self.constraints: dict[str, Any] = {}
        self.kept: dict[Any, Any] = {}
        self.gradients: list[tuple[Any, Any]] = []
        self.recovered: list[tuple[Any, Any]] = []
        sums = [lagrangian.constant, *lagrangian.slopes.values()]
        factors = (factor for one in sums for term in one.terms for factor in term.factors)
        self._uses = Counter(z.id for factor in factors for z in factor.variables())

        blocks = [
            (name, x, lagrangian.slopes.get(x.id, Sum(x.size)), lagrangian.squares.get(x.id, []))
            for name, x in primal.variables.items()
        ]
        for _, x, slope, squares in blocks:
            self.gradients.append((x, (self._curvature(x, squares) + slope).expression))
        for name, _, slope, squares in blocks:
            if slope and not squares:
                self._require_zero(name, slope)
        for name, x, slope, squares in blocks:
            if squares and (diagonal := _diagonal(squares, x.size)):
                self._minimise_square(x, slope, diagonal)
            elif squares:
                self._keep(name, x, slope, squares)
        self._add_cones()

    @staticmethod
    def _curvature(x: Any, squares: list[Square]) -> Sum:
        """Px."""
        total = Sum(x.size)
        for weight, matrix in squares:
            total += weight.spread(x.size).scaled(2).times(x if matrix is None else matrix @ x)
        return total

    def _only_use(self, slope: Sum, allowed: list[Multiplier]) -> tuple[Multiplier, Term] | None:
        """A multiplier that stands in the slope as a plain multiple, and appears nowhere else."""
        if sum(z.solved_in is None for z in self.multipliers) > 1:
            for z in allowed:
                for term in slope.terms if z.variable.size == slope.size else ():
                    is_bare = [id(one) for one in term.factors] == [id(z.variable)]
                    if is_bare and self._uses[z.variable.id] == 1:
                        return z, term
        return None

    def _require_zero(self, name: str, slope: Sum) -> None:
        if found := self._only_use(slope, [z for z in self.multipliers if z.is_signed or z.limit]):
            z, term = found
            z.value, z.solved_in = slope.without(term).scaled(-1 / term.number), name
            self.recovered.append((z.variable, z.value.expression))
        else:
            self.constraints[name] = _relation(slope, is_equality=True)

    def _minimise_square(self, x: Any, slope: Sum, diagonal: Sum) -> None:
        is_uniform = all(term.vector is None for term in diagonal.terms)
        balls = [z for z in self.multipliers if z.limit and z.limit.variable.size == 1]
        found = self._only_use(slope, balls if is_uniform else [])
        if found and (rest := slope.without(found[1])):
            s, term = found
            assert s.limit
            length, radius = cp.norm(rest.up_to_sign().expression), s.limit.value
            reach = radius.scaled(abs(term.number)).expression
            square = _over(Sum.of(cp.square(cp.pos(length - reach))), diagonal.scaled(2))
            descent = Sum.of(cp.multiply(cp.pos(1 - reach / length), (-rest).expression))
            s.value, s.solved_in = Sum(x.size), ""
        else:
            (number, g), descent = slope.factored(), -slope
            if is_uniform:
                square = _over(Sum.of(cp.sum_squares(g.expression), number**2), diagonal.scaled(2))
            else:
                scaled = g.expression / cp.sqrt(diagonal.expression)
                square = Sum.of(cp.sum_squares(scaled), number**2 / 2)
        self.value += -square if slope else Sum()
        self.recovered.insert(0, (x, _over(descent, diagonal).expression))

    def _keep(self, name: str, primal: Any, slope: Sum, squares: list[Square]) -> None:
        x = self.kept[primal] = cp.Variable(primal.size, name=unused_name(name, self._taken))
        for weight, matrix in squares:
            if matrix is None:
                self.value += -weight.times(cp.square(x)).total()
            else:
                self.value += -weight.times(cp.quad_form(x, cp.psd_wrap(matrix)))
        self.constraints[name] = _relation(self._curvature(x, squares) + slope, is_equality=True)

    def _add_cones(self) -> None:
        """A multiplier that was solved for passes its sign, or its cone, on to its value."""
        with_cone = {z.limit for z in self.multipliers if z.value}
        for z in sorted(self.multipliers, key=lambda z: not z.solved_in):
            if z.limit and z.value:
                length = z.length(z.value.up_to_sign().expression)
                constraint, suffix = length <= z.limit.value.expression, "cone"
            elif z.is_signed and z.value and z not in with_cone:
                constraint, suffix = _relation(z.value, is_equality=False), "sign"
            else:
                continue
            name = z.solved_in or f"{z.block}_{suffix}"
            self.constraints[unused_name(name, self.constraints)] = constraint

"""The Lagrange dual of a quadratic program, block by block.

With a multiplier z for each block of rows Ax ≤ b (z ≥ 0) or Ax = b, the Lagrangian is

    ½xᵀPx + Σ gⱼᵀxⱼ − bᵀz + offset,   with gⱼ = qⱼ + Σᵢ Aᵢⱼᵀzᵢ for each block xⱼ of variables.

Minimising over xⱼ gives one of three things:

- if P is diagonal and positive there, the term −½ gⱼᵀPⱼ⁻¹gⱼ, with xⱼ = −Pⱼ⁻¹gⱼ;
- if P is 0 there, the constraint gⱼ = 0. A multiplier that only takes up its slack is left out,
  which is how α + μ = C becomes α ≤ C;
- otherwise xⱼ stays, with the term −½xᵀPx and the constraint Px + gⱼ = 0 (Wolfe's form).

Where a product is in doubt, the Lagrangian has a further eᵀ(Gx + offset). The dual holds that e as
a constant 0, which is the product in doubt there.
"""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._display.tables import Table, number
from svmqp._numerics.types import Array
from svmqp.custom.conic.cones import Kind
from svmqp.custom.snapshot import Snapshot, unused_name
from svmqp.custom.stand_in import StandIn
from svmqp.custom.symbols import Sum, Symbols, multiple_of_identity
from svmqp.errors import InputError


class Derivation:
    """`problem` is the dual in cvxpy, and `constraints` names its constraints."""

    def __init__(self, snapshot: Snapshot) -> None:
        snapshot.require_quadratic("The automatic dual")
        if not snapshot.rows:
            raise InputError("The model has no constraints or kinks, so its dual has no variables.")
        self._snapshot, self._conic = snapshot, snapshot.conic
        self._symbols = Symbols(snapshot)
        conic, sense = self._conic, snapshot.sense
        is_equality = conic.rows_of(Kind.ZERO)
        self._signed = [name for name, rows in snapshot.rows.items() if not is_equality[rows.start]]
        self._z = {
            k: cp.Variable(rows.stop - rows.start, name=k) for k, rows in snapshot.rows.items()
        }
        self.constraints: dict[str, Any] = {}
        self._lines: list[list[str]] = []
        self._recovered: list[list[str]] = []
        self._value = Sum()

        diagonal, counts = conic.P.diagonal(), np.diff(conic.P.indptr)
        linear = [name for name, span in snapshot.columns.items() if not counts[span].any()]
        slacks = {name: slack for name in linear if (slack := self._take_slack(name))}
        for name, z in self._z.items():
            self._value += self._symbols.times(-conic.b[snapshot.rows[name]], z, f"rhs[{name}]")
        self.stand_in = None
        if doubt := conic.doubt:
            self._e = cp.Constant(np.zeros(len(doubt.offset)))
            G = [(z, doubt.marks[snapshot.rows[name]].T) for name, z in self._z.items()]
            self.stand_in = StandIn([self._e], G, doubt.weights, doubt.slopes, doubt.errors)
            self._value += Sum.of(doubt.offset @ self._e, "", int(doubt.offset.any()))
        kept = []
        for name, span in snapshot.columns.items():
            if name in linear:
                self._require_zero(name, self._gradient(name), slacks.get(name))
            elif (diagonal[span] > 0).all() and (counts[span] == 1).all():
                self._minimise_square(name, diagonal[span])
            else:
                kept.append(name)
        self._keep(kept)
        self._value += Sum.of(conic.offset, number(abs(conic.offset)), conic.offset)
        for name in self._signed:
            self.constraints[unused_name(f"{name}_sign", self.constraints)] = self._z[name] >= 0
        self._value = self._value if sense > 0 else -self._value
        goal = cp.Maximize if sense > 0 else cp.Minimize
        self.problem = cp.Problem(goal(self._value.expression), list(self.constraints.values()))

    def _take_slack(self, name: str) -> tuple[str, float] | None:
        """A block of rows that is c·xⱼ ≤ 0 and no more, whose multiplier is then no variable."""
        conic, span = self._conic, self._snapshot.columns[name]
        for block in self._signed:
            rows = self._snapshot.rows[block]
            if conic.is_bound[rows].all() and not conic.b[rows].any():
                factor = multiple_of_identity(conic.A[rows, span])
                if factor and len(self._z) > 1:
                    self._signed.remove(block)
                    del self._z[block]
                    return block, factor
        return None

    def _gradient(self, name: str) -> Sum:
        span, symbols = self._snapshot.columns[name], self._symbols
        total = symbols.constant(self._conic.q[span], f"q[{name}]")
        for block, z in self._z.items():
            matrix = self._conic.A[self._snapshot.rows[block], span]
            total += symbols.transposed(matrix, z, f"A[{block},{name}]")
        if total.terms and (doubt := self._conic.doubt) and doubt.G[:, span].nnz:
            total += Sum.of(doubt.G[:, span].T @ self._e, "")
        return total

    def _require_zero(self, name: str, gradient: Sum, slack: tuple[str, float] | None) -> None:
        if slack is not None:  # g + c·μ = 0 with μ ≥ 0
            gradient = gradient if slack[1] < 0 else -gradient
            divisor = f" / {number(abs(slack[1]))}" * (abs(slack[1]) != 1)
            text = f"({gradient.text}){divisor}" if divisor else gradient.text
            self._recovered.append([slack[0], f"= {text}"])
        if gradient.terms:
            value = gradient.expression
            self.constraints[name] = value >= 0 if slack else value == 0
            self._lines.append([name, gradient.relation("<=" if slack else "=")])

    def _minimise_square(self, name: str, curvatures: Array) -> None:
        pull = -self._gradient(name)
        if not pull.terms:
            self._recovered.append([name, "= 0"])
            return
        square = cp.sum_squares(cp.multiply(1 / np.sqrt(curvatures), pull.expression)) / 2
        if np.ptp(curvatures):
            divisor = self._symbols.declare(f"P[{name}]", f"diagonal, {len(curvatures)} entries")
            text = f"sum(({pull.text})^2 / {divisor}) / 2"
        else:
            divisor = number(curvatures[0])
            text = f"|{pull.text}|^2 / {number(2 * curvatures[0])}".removesuffix(" / 1")
        self._value += -Sum.of(square, text)
        self._recovered.append(
            [name, f"= {pull.text}" if divisor == "1" else f"= ({pull.text}) / {divisor}"]
        )

    def _keep(self, names: list[str]) -> None:
        if not names:
            return
        spans, P = {name: self._snapshot.columns[name] for name in names}, self._conic.P
        columns = np.concatenate([np.arange(span.start, span.stop) for span in spans.values()])
        x = cp.Variable(len(columns), name=unused_name("_".join(names), self._z))
        symbol = self._symbols.declare("P", f"{len(columns)} x {len(columns)}")
        square = cp.quad_form(x, cp.psd_wrap(P[columns][:, columns].toarray())) / 2
        self._value += -Sum.of(square, f"{x.name()}'{symbol} {x.name()} / 2")
        for name, span in spans.items():
            text = f"P {x.name()}" if len(names) == 1 else f"(P {x.name()})[{name}]"
            curved = Sum.of(P[span][:, columns] @ x, text)
            self._require_zero(name, curved + self._gradient(name), None)

    def sections(self) -> Sequence[str | Table]:
        goal = "maximise" if self._snapshot.sense > 0 else "minimise"
        rows = [[goal, "", self._value.text]]
        lines = self._lines + [["", f"{name} >= 0"] for name in self._signed]
        for heading, group in (
            ("subject to", lines),
            ("which gives", self._recovered),
            ("where", self._symbols.declared),
        ):
            rows += [[heading * (at == 0), *line] for at, line in enumerate(group)]
        sizes = ", ".join(f"{name} ({z.size})" for name, z in self._z.items())
        return [f"The dual, in the multipliers {sizes}.", Table(rows)]

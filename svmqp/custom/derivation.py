"""The Lagrange dual of a quadratic program, block by block.

With a multiplier z for each block of rows Ax ≤ b (z ≥ 0) or Ax = b, the Lagrangian is

    ½xᵀPx + Σ gⱼᵀxⱼ − bᵀz + offset,   with gⱼ = qⱼ + Σᵢ Aᵢⱼᵀzᵢ for each block xⱼ of variables.

Minimising over xⱼ gives one of three things:

- if P is diagonal and positive there, the term −½ gⱼᵀPⱼ⁻¹gⱼ, with xⱼ = −Pⱼ⁻¹gⱼ;
- if P is 0 there, the constraint gⱼ = 0. A multiplier that only takes up its slack is left out,
  which is how α + μ = C becomes α ≤ C;
- otherwise xⱼ stays, with the term −½xᵀPx and the constraint Px + gⱼ = 0 (Wolfe's form).

With a kernel, the program's `Uncertainty` adds a term eᵀ(Gx + offset) to the Lagrangian. The dual
holds that e as a constant 0, which is its own inexact product.
"""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp._display.tables import Table, number
from svmqp._numerics.types import Array
from svmqp.custom.compiled import CompiledModel, unused_name
from svmqp.custom.conic.cones import Kind
from svmqp.custom.features import InexactProduct
from svmqp.custom.symbols import Sum, Symbols, multiple_of_identity
from svmqp.errors import InputError


class Derivation:
    """`problem` is the dual in cvxpy, and `constraints` names its constraints."""

    def __init__(self, model: CompiledModel) -> None:
        model.require_quadratic("The automatic dual")
        if not model.rows:
            raise InputError("The model has no constraints or kinks, so its dual has no variables.")
        self._model, self._program = model, model.program
        self._symbols = Symbols(model)
        program = model.program
        is_equality = program.rows_of(Kind.ZERO)
        self._signed = [name for name, rows in model.rows.items() if not is_equality[rows.start]]
        self._z = {k: cp.Variable(rows.stop - rows.start, name=k) for k, rows in model.rows.items()}
        self.constraints: dict[str, Any] = {}
        self._lines: list[list[str]] = []
        self._recovered: list[list[str]] = []
        self._value = Sum()

        diagonal, counts = program.P.diagonal(), np.diff(program.P.indptr)
        linear = [name for name, span in model.columns.items() if not counts[span].any()]
        slacks = {name: slack for name in linear if (slack := self._take_slack(name))}
        for name, z in self._z.items():
            self._value += self._symbols.times(-program.b[model.rows[name]], z, f"rhs[{name}]")
        self.product = self._inexact_product()
        kept = []
        for name, span in model.columns.items():
            if name in linear:
                self._require_zero(name, self._gradient(name), slacks.get(name))
            elif (diagonal[span] > 0).all() and (counts[span] == 1).all():
                self._minimise_square(name, diagonal[span])
            else:
                kept.append(name)
        self._keep(kept)
        self._value += Sum.of(program.offset, number(abs(program.offset)), program.offset)
        for name in self._signed:
            self.constraints[unused_name(f"{name}_sign", self.constraints)] = self._z[name] >= 0
        self._value = self._value if model.sense > 0 else -self._value
        goal = cp.Maximize if model.sense > 0 else cp.Minimize
        self.problem = cp.Problem(goal(self._value.expression), list(self.constraints.values()))

    def _inexact_product(self) -> InexactProduct | None:
        """The primal's uncertainty, with the roles of e and of its gradient exchanged."""
        if not (primal := self._program.uncertainty):
            return None
        self._e = cp.Constant(np.zeros(len(primal.offset)))
        if primal.offset.any():
            self._value += Sum.of(primal.offset @ self._e, "")
        G = [(z, primal.E[self._model.rows[name]].T) for name, z in self._z.items()]
        return InexactProduct([self._e], G, primal.weights, primal.slopes, primal.errors)

    def _take_slack(self, name: str) -> tuple[str, float] | None:
        """A block of rows that is c·xⱼ ≤ 0 and no more, whose multiplier is then no variable."""
        program, span = self._program, self._model.columns[name]
        for block in self._signed:
            rows = self._model.rows[block]
            if program.is_bound[rows].all() and not program.b[rows].any():
                factor = multiple_of_identity(program.A[rows, span])
                if factor and len(self._z) > 1:
                    self._signed.remove(block)
                    del self._z[block]
                    return block, factor
        return None

    def _gradient(self, name: str) -> Sum:
        span, symbols = self._model.columns[name], self._symbols
        total = symbols.constant(self._program.q[span], f"q[{name}]")
        for block, z in self._z.items():
            matrix = self._program.A[self._model.rows[block], span]
            total += symbols.transposed(matrix, z, f"A[{block},{name}]")
        uncertainty = self._program.uncertainty
        if total.terms and uncertainty and uncertainty.G[:, span].nnz:
            total += Sum.of(uncertainty.G[:, span].T @ self._e, "")
        return total

    def _require_zero(self, name: str, gradient: Sum, slack: tuple[str, float] | None) -> None:
        if slack is not None:  # g + c·μ = 0 with μ ≥ 0
            multiplier, c = slack
            gradient = gradient if c < 0 else -gradient
            text = gradient.text if abs(c) == 1 else f"({gradient.text}) / {number(abs(c))}"
            self._recovered.append([multiplier, f"= {text}"])
        if gradient.terms:
            value = gradient.expression
            self.constraints[name] = value >= 0 if slack else value == 0
            self._lines.append([name, gradient.relation("<=" if slack else "=")])

    def _minimise_square(self, name: str, curvatures: Array) -> None:
        descent = -self._gradient(name)
        if not descent.terms:
            self._recovered.append([name, "= 0"])
            return
        square = cp.sum_squares(cp.multiply(1 / np.sqrt(curvatures), descent.expression)) / 2
        if np.ptp(curvatures):
            divisor = self._symbols.declare(f"P[{name}]", f"diagonal, {len(curvatures)} entries")
            text = f"sum(({descent.text})^2 / {divisor}) / 2"
        else:
            divisor = number(curvatures[0])
            text = f"|{descent.text}|^2 / {number(2 * curvatures[0])}".removesuffix(" / 1")
        self._value += -Sum.of(square, text)
        self._recovered.append(
            [name, f"= {descent.text}" if divisor == "1" else f"= ({descent.text}) / {divisor}"]
        )

    def _keep(self, names: list[str]) -> None:
        if not names:
            return
        spans, P = {name: self._model.columns[name] for name in names}, self._program.P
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
        goal = "maximise" if self._model.sense > 0 else "minimise"
        rows = [[goal, "", self._value.text]]
        lines = self._lines + [["", f"{name} >= 0"] for name in self._signed]
        for heading, group in (
            ("subject to", lines),
            ("which gives", self._recovered),
            ("where", self._symbols.declared),
        ):
            rows += [["" if at else heading, *line] for at, line in enumerate(group)]
        sizes = ", ".join(f"{name} ({z.size})" for name, z in self._z.items())
        return [f"The dual, in the multipliers {sizes}.", Table(rows)]

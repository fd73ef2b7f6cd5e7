"""`Derivation`: the way from a model to its dual, to print or to typeset."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
from cvxpy.atoms.affine.unary_operators import NegExpression

from svmqp._display.tables import Printable, Table
from svmqp.custom.compiled import CompiledModel
from svmqp.custom.conic.cones import POLYHEDRAL, Kind
from svmqp.custom.duality.dual import LagrangeDual
from svmqp.custom.duality.lifting import Lifted, lifted
from svmqp.custom.duality.sums import flat
from svmqp.custom.expressions import nodes_of
from svmqp.custom.printing.labels import Labelled, labelled
from svmqp.custom.printing.notation import LATEX, TEXT
from svmqp.custom.printing.printer import Printer
from svmqp.custom.printing.statements import Line, aligned, definitions, headed, statement, where
from svmqp.errors import InputError
from svmqp.problems.problem import Problem

_LETTERS = {"margin": "alpha", "slack": "mu"}
_TERMS_PER_LINE = 2


class _Steps(NamedTuple):
    model: Labelled
    primal: Lifted
    dual: LagrangeDual


def _letters(steps: _Steps) -> dict[Any, str]:
    """Symbols for a paper. Kinks, and constraints that the user did not name, are numbered."""
    model, primal, dual = steps
    kinks = (x for name, x in primal.variables.items() if name not in model.variables)
    letters = {x: f"t_{number}" for number, x in enumerate(kinks, start=1)}
    named = {name for name in model.constraints if not re.fullmatch(r"constraint_\d+", name)}
    numbers = [block for block in primal.constraints if block not in named]
    for z in dual.multipliers:
        letter = "s" if z.limit else "lambda" if z.is_signed else "nu"
        letter += f"_{z.block if z.block in named else numbers.index(z.block) + 1}"
        letters[z.variable] = letter if z.limit else _LETTERS.get(z.block, letter)
    return letters


def _require_dual(model: CompiledModel) -> None:
    for cones in model.program.cones:
        if cones.kind not in (*POLYHEDRAL, Kind.SECOND_ORDER):
            raise InputError(
                f"The automatic dual takes linear constraints, squares and 2-norms, but this model "
                f"needs the {cones.kind} cone. Derive it by hand, and try it with check_dual."
            )
    if not model.rows:
        raise InputError("The model has no constraints or kinks, so its dual has no variables.")


class Derivation(Printable):
    """It prints the dual. `to_latex`, which Jupyter shows, has the steps too."""

    def __init__(self, model: CompiledModel, problem: Problem | None) -> None:
        _require_dual(model)
        self._model, self._problem, self.entrywise = model, problem, model.entrywise
        self._steps = self._derived({})
        self.constraints = self._steps.dual.constraints

    def _derived(self, names: Mapping[str, Any]) -> _Steps:
        model = labelled(self._model, self._problem, names)
        terms = {k: term if self._model.sense > 0 else -term for k, term in model.terms.items()}
        primal = lifted(self._model.variables, terms, model.constraints)
        return _Steps(model, primal, LagrangeDual(primal))

    def _objective(self, dual: LagrangeDual) -> Any:
        """A model that was maximised has a dual that is minimised."""
        return dual.value.scaled(self._model.sense).expression

    def to_cvxpy(self) -> Any:
        """The dual as a `cvxpy.Problem`."""
        goal = cp.Maximize if self._model.sense > 0 else cp.Minimize
        objective = self._objective(self._steps.dual)
        objective = cp.sum(objective) if objective.ndim else objective
        return cp.Problem(goal(objective), list(self.constraints.values()))

    def sections(self) -> Sequence[str | Table]:
        model, primal, dual = self._steps
        printer = Printer(TEXT, model)
        goal = "maximise" if self._model.sense > 0 else "minimise"
        rows = [[goal, "", printer(self._objective(dual))]]
        own = primal.variables
        groups = {
            "subject to": [[k * (k in own), printer(one)] for k, one in dual.constraints.items()],
            "which gives": [[printer(x), f"= {printer(value)}"] for x, value in dual.recovered],
        }
        groups["where"] = [[one.symbol, one.text] for one in definitions(printer)]
        for heading, group in groups.items():
            rows += [["" if at else heading, *line] for at, line in enumerate(group)]
        left = (z.variable for z in dual.multipliers if z.solved_in is None)
        sizes = ", ".join(f"{printer(z)} ({z.size})" for z in left)
        return [f"The dual, in the multipliers {sizes}.", Table(rows)]

    def _lagrangian(self, steps: _Steps, printer: Printer) -> list[Line]:
        products = []
        for z in steps.dual.multipliers:
            sign, g = ("-", z.g.args[0]) if isinstance(z.g, NegExpression) else ("+", z.g)
            product = z.variable @ flat(g) if g.size > 1 else cp.multiply(z.variable, g)
            products.append(f"{sign} {printer(product)}")
        starts = range(0, len(products), _TERMS_PER_LINE)
        lines = [rf"\mathcal{{L}} = {printer(steps.primal.objective)}"]
        lines += [r"\quad " + " ".join(products[at : at + _TERMS_PER_LINE]) for at in starts]
        in_cones = {z.limit for z in steps.dual.multipliers}
        limits = [
            printer(z.length(z.variable) <= z.limit.variable if z.limit else z.variable >= 0)
            for z in steps.dual.multipliers
            if z.limit or (z.is_signed and z not in in_cones)
        ]
        signs = [r", \quad ".join(limits[at : at + 3]) for at in range(0, len(limits), 3)]
        return headed("Lagrangian", lines) + headed("with", signs)

    def _before_dual(self, steps: _Steps, printer: Printer) -> list[list[Line]]:
        model, primal, dual = steps
        first, *rest = model.terms.values()
        parts = [statement(printer, self._model.sense, sum(rest, first), model.constraints)]
        if len(primal.variables) > len(self._model.variables) or self._model.sense < 0:
            parts.append(statement(printer, 1, primal.objective, primal.constraints))
            parts[-1][0] = parts[-1][0]._replace(heading=rf"\text{{or}} \; {parts[-1][0].heading}")
        stationarity = [
            rf"\nabla_{{{printer(x)}}} \mathcal{{L}} = {printer(gradient)} = 0"
            for x, gradient in dual.gradients
        ]
        return [*parts, self._lagrangian(steps, printer), headed("stationarity", stationarity)]

    def to_latex(self, *, names: Mapping[str, Any] | None = None, steps: bool = True) -> str:
        """For use in math mode. The arguments are those of `Custom.to_latex`."""
        model, _, dual = found = self._derived(names) if names else self._steps
        printer = Printer(LATEX, model, _letters(found))
        for variable, copy in dual.kept.items():
            printer.symbols.share(variable, copy)
        parts = self._before_dual(found, printer) if steps else []
        parts.append(
            statement(printer, -self._model.sense, self._objective(dual), dual.constraints)
        )
        given = [f"{printer(x)} = {printer(value)}" for x, value in dual.recovered]
        parts[-1] += headed("which gives", given)
        used = {id(node) for node in nodes_of([self._objective(dual), *dual.constraints.values()])}
        legend = [
            rf"{printer(z.variable)} \in \mathbb{{R}}^{{{z.variable.size}}} "
            rf"\text{{: a multiplier for }} {LATEX.words(z.block)}"
            for z in dual.multipliers
            if steps or id(z.variable) in used or z.solved_in
        ]
        return aligned([*parts, where(printer, legend)])

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"

    _repr_html_ = None  # type: ignore[assignment]  # Jupyter would prefer it to the LaTeX.

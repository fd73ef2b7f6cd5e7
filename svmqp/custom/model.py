"""`Custom`: a built-in formulation with the user's changes, or a whole cvxpy problem."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import cvxpy as cp

from svmqp._display.tables import Printable, Table
from svmqp.custom.answer import CustomSolution, checked_answer
from svmqp.custom.entries import (
    Constraints,
    checked_term,
    flattened,
    named_constraints,
)
from svmqp.custom.expressions import described
from svmqp.custom.features import Features, features_of
from svmqp.custom.snapshot import Snapshot, as_qp, unused_name
from svmqp.custom.stand_in import StandIn, kernel_parts
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.qp import QP
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem

if TYPE_CHECKING:
    from svmqp.custom.derivation import Derivation


def _variables_in(nodes: Iterable[Any]) -> dict[int, Any]:
    return {variable.id: variable for node in nodes for variable in node.variables()}


class Custom(Printable):
    """A convex model of your own, which `solve`, `verify` and `compare` all take.

        model = svmqp.Custom(problem)
        model.constraints["sign"] = model.w >= 0
        model.penalty = cvxpy.norm1(model.w)

    It starts as a problem's soft (or hard) margin, as any other formulation, or as a whole
    `cvxpy.Problem`. Its variables are attributes, by name: `w`, `b` and `xi` for the soft margin.
    So are `scores`, f(x) for each row, and `margins`, y·f(x).

    Attributes:
        penalty, loss: the two terms of a primal's objective. Any other model has `objective` alone.
        constraints: by name, starting with the formulation's own. Add, replace or delete them. The
            built-in ones on ξ lapse when nothing else uses ξ.
        problem: the problem that it started from, or None.

    Args:
        names: for a whole cvxpy problem, a name for any of its constraints.
    """

    constraints: dict[str, Any]
    problem: Problem | None
    _base: Formulation | None
    _features: Features | None
    _stand_in: StandIn | None
    _terms: dict[str, Any]
    _sense: int

    def __init__(self, base: Any, *, names: Mapping[str, Any] | None = None) -> None:
        features = stand_in = None
        if isinstance(base, cp.Problem):
            terms, constraints = (
                {"objective": base.objective.expr},
                named_constraints(base, names or {}),
            )
            expressions, sense, base = {}, 1 - 2 * isinstance(base.objective, cp.Maximize), None
        elif isinstance(base, Problem | Formulation):
            if names:
                raise InputError("names is for the constraints of a whole cvxpy problem.")
            base = base if isinstance(base, Formulation) else SoftMargin(base)
            if base.problem.is_linear:
                terms, constraints, expressions = base._cvxpy_parts()
            else:
                features = features_of(base.problem)
                (terms, constraints, expressions), stand_in = kernel_parts(base, features)
            sense = 1 - 2 * isinstance(base, Dual)
        else:
            raise InputError(
                "Custom needs a problem such as Classification, a formulation of one or a "
                f"cvxpy.Problem, not {type(base).__name__}."
            )
        vars(self).update(
            constraints=Constraints(constraints),
            problem=base.problem if base else None,
            _base=base,
            _features=features,
            _stand_in=stand_in,
            _terms=terms,
            _sense=sense,
            _first=(dict(terms), dict(constraints)),
        )
        vars(self)["_expressions"] = self._variables(terms, constraints) | expressions

    def __getattr__(self, name: str) -> Any:
        known = vars(self).get("_expressions", {}) | vars(self).get("_terms", {})
        if name == "objective" and known:
            first, *rest = self._terms.values()
            return sum(rest, first)
        if name not in known:
            raise AttributeError(f"This model has no {name!r}, only {', '.join(known)}.")
        return known[name]

    def __setattr__(self, name: str, value: Any) -> None:
        """A misspelt name would otherwise leave the model as it was, without a word."""
        allowed = ("penalty", "loss") if "penalty" in self._terms else ("objective",)
        if name == "constraints":
            vars(self)[name] = Constraints(flattened(value))
        elif name in allowed:
            self._terms[name] = checked_term(name, value)
        else:
            raise AttributeError(f"{name} cannot be set. Set {', '.join(allowed)} or constraints.")

    def copy(self) -> "Custom":
        """A model in the same variables, which can be changed without changing this one."""
        other = object.__new__(Custom)
        vars(other).update(
            vars(self), constraints=Constraints(self.constraints), _terms=dict(self._terms)
        )
        return other

    __copy__ = copy

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._expressions, *self._terms]

    def _in_force(self) -> dict[str, Any]:
        constraints, (_, first) = flattened(self.constraints), self._first
        own = [one for name, one in constraints.items() if one is not first.get(name)]
        xi = self._expressions.get("xi") if self._base else None
        if xi is None or xi.id in _variables_in([*self._terms.values(), *own]):
            return constraints
        return {name: one for name, one in constraints.items() if one is not first.get(name)}

    def _variables(
        self, terms: Mapping[str, Any], constraints: Mapping[str, Any]
    ) -> dict[str, Any]:
        """By name, oldest first, so that a later namesake is the one that gets a prime."""
        named: dict[str, Any] = {}
        for _, variable in sorted(_variables_in([*terms.values(), *constraints.values()]).items()):
            named[unused_name(variable.name(), named)] = variable
        return named

    def _snapshot(self) -> Snapshot:
        constraints = self._in_force()
        if not (variables := self._variables(self._terms, constraints)):
            raise InputError("The model has no variables.")
        base, expressions = self._base, self._expressions
        for variable in variables.values() if base else ():
            if expressions.get(variable.name(), variable) is not variable:
                raise InputError(
                    f"A variable named {variable.name()} is not this model's own. It may be left "
                    f"from an earlier model: use model.{variable.name()}, or give it another name."
                )
        is_primal = base and not isinstance(base, Dual)
        if is_primal:  # The classifier needs w and b, even if the model has come to ignore one.
            variables = {
                name: expressions[name] for name in "wb" if name in expressions
            } | variables
        origin = (base, self._features) if is_primal else (None, None)
        return Snapshot(variables, self._terms, constraints, self._sense, *origin, self._stand_in)

    def to_cvxpy(self) -> Any:
        """The model as a `cvxpy.Problem` in its own variables."""
        goal = cp.Minimize if self._sense > 0 else cp.Maximize
        return cp.Problem(goal(self.objective), list(self._in_force().values()))

    def from_cvxpy(self, solved: Any) -> CustomSolution:
        """The values that a solve by cvxpy left in this model's variables."""
        variables = self._variables(self._terms, self._in_force())
        used = _variables_in([solved]) if isinstance(solved, cp.Problem) else {}
        if any(one.id not in used or one.value is None for one in variables.values()):
            raise InputError("from_cvxpy needs this model's cvxpy problem, after it is solved.")
        return self.answer(**{name: variable.value for name, variable in variables.items()})

    def answer(
        self, multipliers: Mapping[str, Any] | None = None, /, **values: Any
    ) -> CustomSolution:
        """Anyone's answer, for `verify`: `model.answer(w=..., b=...)`.

        Variables that are left out get their best values when it is verified. Multipliers for any
        of the constraints may come first, as a dict by name. They are then judged too. With a
        kernel, `coefficients=c` stands for w = Σcᵢφ(xᵢ).
        """
        return checked_answer(self._snapshot(), values, multipliers or {})

    def to_qp(self) -> QP:
        """The matrices, with further blocks for kinks. A maximised objective is negated."""
        snapshot = self._snapshot()
        snapshot.require_quadratic("to_qp")
        return as_qp(snapshot.conic, snapshot.columns, snapshot.rows)

    def dual(self) -> "Custom":
        """The Lagrange dual of a quadratic or linear program, as a model of its own.

        Its variables are named after the constraints, and its constraints after the variables.
        """
        from svmqp.custom.derivation import Derivation

        derivation = Derivation(self._snapshot())
        dual = Custom(derivation.problem, names=derivation.constraints)
        vars(dual).update(_derivation=derivation, _stand_in=derivation.stand_in)
        return dual

    def sections(self) -> Sequence[str | Table]:
        constraints, (first_terms, first) = self._in_force(), self._first
        derivation: Derivation | None = vars(self).get("_derivation")
        now, before = (
            [*a.values(), *b.values()] for a, b in [(self._terms, constraints), self._first]
        )
        if derivation and list(map(id, now)) == list(map(id, before)):
            return derivation.sections()

        def line(name: str, part: Any, original: Any) -> list[str]:
            return [name, "(built in)" if self._base and part is original else described(part)]

        goal = "minimise" if self._sense > 0 else "maximise"
        terms = zip((goal, "plus"), self._terms.items(), strict=False)
        rows = [[word, *line(k, term, first_terms.get(k))] for word, (k, term) in terms]
        rows += [["subject to", *line(k, one, first.get(k))] for k, one in constraints.items()]
        origin = f"the {self._base.name} of {self.problem!r}" if self._base else "a cvxpy problem"
        return [f"A custom model, from {origin}.", Table(rows)]

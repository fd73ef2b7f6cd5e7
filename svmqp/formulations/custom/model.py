"""`Custom`: a built-in formulation with the user's changes, or a whole cvxpy problem."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.custom.answer import CustomSolution, checked_answer
from svmqp.formulations.custom.expressions import described
from svmqp.formulations.custom.snapshot import Snapshot, unused_name
from svmqp.formulations.dual import Dual
from svmqp.formulations.qp import QP
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem
from svmqp.tables import Printable, Table
from svmqp.verification.conic.cones import Kind

if TYPE_CHECKING:
    from svmqp.formulations.custom.derivation import Derivation


def _checked_term(name: str, term: Any) -> Any:
    if isinstance(term, int | float):
        return cp.Constant(term)
    if not isinstance(term, cp.Expression):
        raise InputError(f"The {name} must be a cvxpy expression, not {type(term).__name__}.")
    if term.size != 1:
        raise InputError(
            f"The {name} must be one number, but its shape is {term.shape}. Sum it, as in "
            "problem.costs @ losses."
        )
    return cp.sum(term) if term.ndim else term


def _flattened(constraints: Any) -> dict[str, Any]:
    """A list under one name becomes name_0, name_1 and so on."""
    if not isinstance(constraints, Mapping):
        raise InputError('constraints must stay a dict, as in model.constraints["sign"] = w >= 0.')
    flat: dict[str, Any] = {}
    for name, given in constraints.items():
        is_list = isinstance(given, list | tuple)
        for at, constraint in enumerate(given if is_list else [given]):
            if not isinstance(constraint, cp.constraints.constraint.Constraint):
                raise InputError(
                    f"The constraint {name!r} must be a cvxpy constraint, such as model.w >= 0, "
                    f"but it is a {type(constraint).__name__}."
                )
            key = unused_name(f"{name}_{at}", constraints) if is_list else str(name)
            if constraint.size:
                flat[key] = constraint
    return flat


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
    _terms: dict[str, Any]
    _sense: int

    def __init__(self, base: Any, *, names: Mapping[str, Any] | None = None) -> None:
        if isinstance(base, cp.Problem):
            terms, constraints = {"objective": base.objective.expr}, _named(base, names or {})
            expressions, sense, base = {}, 1 - 2 * isinstance(base.objective, cp.Maximize), None
        elif isinstance(base, Problem | Formulation):
            if names:
                raise InputError("names is for the constraints of a whole cvxpy problem.")
            base = base if isinstance(base, Formulation) else SoftMargin(base)
            terms, constraints, expressions = base._cvxpy_parts()
            sense = 1 - 2 * isinstance(base, Dual)
        else:
            raise InputError(
                "Custom needs a problem such as Classification, a formulation of one or a "
                f"cvxpy.Problem, not {type(base).__name__}."
            )
        vars(self).update(
            constraints=constraints,
            problem=base.problem if base else None,
            _base=base,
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
            vars(self)[name] = _flattened(value)
        elif name in allowed:
            self._terms[name] = _checked_term(name, value)
        else:
            raise AttributeError(f"{name} cannot be set. Set {', '.join(allowed)} or constraints.")

    def copy(self) -> "Custom":
        """A model in the same variables, which can be changed without changing this one."""
        other = object.__new__(Custom)
        vars(other).update(vars(self), constraints=dict(self.constraints), _terms=dict(self._terms))
        return other

    __copy__ = copy

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._expressions, *self._terms]

    def _in_force(self) -> dict[str, Any]:
        constraints, (_, first) = _flattened(self.constraints), self._first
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
        return Snapshot(
            variables, self._terms, constraints, self._sense, base if is_primal else None
        )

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
        of the constraints may come first, as a dict by name. They are then judged too.
        """
        return checked_answer(self._snapshot(), values, multipliers or {})

    def to_qp(self) -> QP:
        """The matrices, with further blocks for kinks. A maximised objective is negated."""
        snapshot = self._snapshot()
        snapshot.require_quadratic("to_qp")
        conic = snapshot.conic
        lower = np.where(conic.rows_of(Kind.ZERO), conic.b, -np.inf)
        P, A = sparse.csc_matrix(conic.P), sparse.csc_matrix(conic.A)
        return QP(P, conic.q, A, lower, conic.b, snapshot.columns, snapshot.rows)

    def dual(self) -> "Custom":
        """The Lagrange dual of a quadratic or linear program, as a model of its own.

        Its variables are named after the constraints, and its constraints after the variables.
        """
        from svmqp.formulations.custom.derivation import Derivation

        derivation = Derivation(self._snapshot())
        dual = Custom(derivation.problem, names=derivation.constraints)
        vars(dual)["_derivation"] = derivation
        return dual

    def _sections(self) -> Sequence[str | Table]:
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


def _named(problem: Any, names: Mapping[str, Any]) -> dict[str, Any]:
    """A constraint without a name gets its cvxpy label, or else its place in the list."""
    given = {id(constraint): name for name, constraint in _flattened(names).items()}
    for key in given.keys() - set(map(id, problem.constraints)):
        raise InputError(f"The constraint named {given[key]!r} is not one of the problem's.")
    named: dict[str, Any] = {}
    for at, constraint in enumerate(problem.constraints):
        name = given.get(id(constraint)) or getattr(constraint, "label", None) or f"constraint_{at}"
        named[unused_name(name, named)] = constraint
    return named

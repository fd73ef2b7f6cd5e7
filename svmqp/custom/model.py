"""`Custom`: a built-in formulation with the user's changes, or a whole cvxpy problem."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cvxpy as cp

from svmqp._display.tables import Printable, Table
from svmqp.custom.answer import CustomSolution, checked_answer
from svmqp.custom.compiled import CompiledModel, unused_name
from svmqp.custom.derivation import Derivation
from svmqp.custom.entries import Constraints, checked_term, flattened, named_constraints
from svmqp.custom.expressions import described
from svmqp.custom.features import Features, InexactProduct, written_out
from svmqp.errors import InputError
from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.qp import QP
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem


def _variables_in(nodes: Iterable[Any]) -> dict[int, Any]:
    return {variable.id: variable for node in nodes for variable in node.variables()}


def _named_variables(terms: Mapping[str, Any], constraints: Mapping[str, Any]) -> dict[str, Any]:
    """Oldest first, so that a later namesake is the one that gets a prime."""
    named: dict[str, Any] = {}
    for _, variable in sorted(_variables_in([*terms.values(), *constraints.values()]).items()):
        named[unused_name(variable.name(), named)] = variable
    return named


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
    _product: InexactProduct | None
    _terms: dict[str, Any]
    _sense: int
    _derivation: Derivation | None = None

    def __init__(self, base: Any, *, names: Mapping[str, Any] | None = None) -> None:
        expressions: dict[str, Any] = {}
        if isinstance(base, cp.Problem):
            terms = {"objective": base.objective.expr}
            constraints = named_constraints(base, names or {})
            is_maximised = isinstance(base.objective, cp.Maximize)
            base = features = product = None
        elif isinstance(base, Problem | Formulation):
            if names:
                raise InputError("names is for the constraints of a whole cvxpy problem.")
            base = base if isinstance(base, Formulation) else SoftMargin(base)
            (terms, constraints, expressions), features, product = written_out(base)
            is_maximised = isinstance(base, Dual)
        else:
            raise InputError(
                "Custom needs a problem such as Classification, a formulation of one or a "
                f"cvxpy.Problem, not {type(base).__name__}."
            )
        vars(self).update(  # __setattr__ takes only the names that users may set.
            constraints=Constraints(constraints),
            problem=base.problem if base else None,
            _base=base,
            _features=features,
            _product=product,
            _terms=terms,
            _sense=-1 if is_maximised else 1,
            _first=(dict(terms), dict(constraints)),
            _expressions=_named_variables(terms, constraints) | expressions,
        )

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
        """The constraints, less the built-in ones if nothing else uses ξ."""
        constraints, (_, first) = flattened(self.constraints), self._first
        own = {name: one for name, one in constraints.items() if one is not first.get(name)}
        xi = self._expressions.get("xi") if self._base else None
        if xi is None or xi.id in _variables_in([*self._terms.values(), *own.values()]):
            return constraints
        return own

    def to_cvxpy(self) -> Any:
        """The model as a `cvxpy.Problem` in its own variables."""
        goal = cp.Minimize if self._sense > 0 else cp.Maximize
        return cp.Problem(goal(self.objective), list(self._in_force().values()))

    def from_cvxpy(self, solved: Any) -> CustomSolution:
        """The values that a solve by cvxpy left in this model's variables."""
        variables = _named_variables(self._terms, self._in_force())
        used = _variables_in([solved]) if isinstance(solved, cp.Problem) else {}
        if any(one.id not in used or one.value is None for one in variables.values()):
            raise InputError("from_cvxpy needs this model's cvxpy problem, after it is solved.")
        return self.answer(**{name: variable.value for name, variable in variables.items()})

    def answer(
        self, multipliers: Mapping[str, Any] | None = None, /, **values: Any
    ) -> CustomSolution:
        """Anyone's answer, for `verify`: `model.answer(w=..., b=...)`.

        Variables that are left out get their best values when it is verified. Multipliers for any
        of the constraints may come first, as a dict by name. They are then checked too. With a
        kernel, `coefficients=c` stands for w = Σcᵢφ(xᵢ).
        """
        return checked_answer(compiled(self), values, multipliers or {})

    def to_qp(self) -> QP:
        """The matrices, with further blocks for kinks. A maximised objective is negated."""
        model = compiled(self)
        model.require_quadratic("to_qp")
        return model.program.to_qp(model.columns, model.rows)

    def dual(self) -> "Custom":
        """The Lagrange dual of a quadratic or linear program, as a model of its own.

        Its variables are named after the constraints, and its constraints after the variables.
        """
        derivation = Derivation(compiled(self))
        dual = Custom(derivation.problem, names=derivation.constraints)
        vars(dual).update(_derivation=derivation, _product=derivation.product)
        return dual

    def sections(self) -> Sequence[str | Table]:
        constraints, (first_terms, first) = self._in_force(), self._first
        now = [*self._terms.values(), *constraints.values()]
        before = [*first_terms.values(), *first.values()]
        if self._derivation and list(map(id, now)) == list(map(id, before)):
            return self._derivation.sections()

        def line(name: str, part: Any, original: Any) -> list[str]:
            return [name, "(built in)" if self._base and part is original else described(part)]

        goal = "minimise" if self._sense > 0 else "maximise"
        terms = zip((goal, "plus"), self._terms.items(), strict=False)
        rows = [[word, *line(k, term, first_terms.get(k))] for word, (k, term) in terms]
        rows += [["subject to", *line(k, one, first.get(k))] for k, one in constraints.items()]
        origin = f"the {self._base.name} of {self.problem!r}" if self._base else "a cvxpy problem"
        return [f"A custom model, from {origin}.", Table(rows)]


def compiled(model: Custom) -> CompiledModel:
    """A function, because a model's attribute names are left to the user's variables."""
    terms, constraints, own = model._terms, model._in_force(), model._expressions
    if not (variables := _named_variables(terms, constraints)):
        raise InputError("The model has no variables.")
    for variable in variables.values():
        if model._base and own.get(name := variable.name(), variable) is not variable:
            raise InputError(
                f"A variable named {name} is not this model's own. It may be left from an earlier "
                f"model: use model.{name}, or give it another name."
            )
    problem = features = None
    if model._base and not isinstance(model._base, Dual):
        problem, features = model.problem, model._features
        # The classifier needs w and b, even if the model has come to ignore one.
        variables = {name: own[name] for name in ("w", "b") if name in own} | variables
    return CompiledModel(
        variables, terms, constraints, model._sense, problem, features, model._product
    )

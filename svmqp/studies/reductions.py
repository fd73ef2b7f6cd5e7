"""Several classes as a set of binary problems, each solved and certified."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import Numbers, to_float, to_floats
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.losses import Loss
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.studies.solve import solve
from svmqp.studies.verify import verify
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Support
from svmqp.verification.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Part:
    """One binary problem on some `rows`, between two classes that are given by their indices.

    `negative` is None when it stands for all the other classes.
    """

    positive: int
    negative: int | None
    rows: Array
    certificate: Certificate

    @property
    def solution(self) -> Solution:
        return self.certificate.solution


def class_scores(parts: Sequence[Any], values: Sequence[Array], class_count: int) -> Array:
    """Each class's votes, or its f(x) against the rest. Parts have a `positive` and `negative`."""
    scores = np.zeros((len(values[0]), class_count))
    for part, f in zip(parts, values, strict=True):
        if part.negative is None:
            scores[:, part.positive] = f
        else:
            scores[np.arange(len(f)), np.where(f > 0, part.positive, part.negative)] += 1
    return scores


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Printable):
    """A classifier made of binary `parts`. Each part is certified, but not their combination."""

    problem: Multiclass
    name: str
    parts: tuple[Part, ...]

    @property
    def verdict(self) -> Verdict:
        """The worst of the parts' verdicts."""
        return Verdict.worst(part.certificate.verdict for part in self.parts)

    @property
    def objective(self) -> float:
        """The sum over the parts."""
        return sum(to_float(part.solution.objective) for part in self.parts)

    @property
    def is_support(self) -> Array:
        """Whether each row is a support vector of some part."""
        result = np.zeros(self.problem.n_samples, dtype=bool)
        for part in self.parts:
            result[part.rows] |= part.certificate.support != Support.NONE
        return result

    def decision_function(self, X: Any) -> Array:
        """A column for each class: its votes under one-vs-one, or its f(x) under one-vs-rest."""
        points = self.problem.points.checked_new(X)
        values = []
        for part in self.parts:
            own = Numbers(points.values[:, part.rows]) if self.problem.points.is_stored else points
            values.append(to_floats(part.solution.answer.normal.evaluate(own) + part.solution.b))
        return class_scores(self.parts, values, len(self.problem.classes))

    def predict(self, X: Any) -> Array:
        """The label of each row of X. Ties go to the first class."""
        return self.problem.decide(self.decision_function(X))

    def _label(self, index: int | None) -> Any:
        return None if index is None else self.problem.classes.tolist()[index]

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {
                "positive": self._label(part.positive),
                "negative": self._label(part.negative),
                "rows": part.rows,
                "certificate": part.certificate.to_dict(),
            }
            for part in self.parts
        ]
        summary = {"name": self.name, "verdict": self.verdict, "objective": self.objective}
        return dict(plain({"problem": self.problem.to_dict(), **summary, "parts": parts}))

    def sections(self) -> Sequence[str | Table]:
        rows = [
            [
                str(self._label(part.positive)),
                "the rest" if part.negative is None else str(self._label(part.negative)),
                part.certificate.verdict.replace("_", " "),
                number(part.solution.objective),
                f"{part.certificate.gap:.0e}",
                "{none}/{free}/{bound}".format(**part.certificate.counts),
            ]
            for part in self.parts
        ]
        headline = f"{self.verdict.replace('_', ' ').upper()}. {self.name}, {len(rows)} problems."
        return [headline, Table(rows, ["+1", "-1", "verdict", "objective", "gap", "0/free/C"])]


def solve_and_certify(problem: Problem, **settings: Any) -> Certificate:
    """At `verify`'s usual tolerance, unless the solve was asked for less."""
    solution = solve(problem, **settings)
    tol = max(1e-6, solution.info.tol if solution.info else 0)
    return verify(solution, tol=tol, time_limit=settings.get("time_limit"))


def _reduce(problem: Multiclass, name: str, settings: dict[str, Any]) -> Reduction:
    if not isinstance(problem, Multiclass):
        raise InputError(f"{name} needs a Multiclass problem, not {type(problem).__name__}.")
    if isinstance(problem.loss, Loss):
        raise InputError(
            f"{name} solves hinge problems, and would ignore {problem.loss}. Solve the Multiclass "
            "itself, or each part as a Classification with that loss."
        )
    indices, parts = range(len(problem.classes)), []
    pairs: Any = combinations(indices, 2) if name == "one-vs-one" else product([None], indices)
    for negative, positive in pairs:
        members = indices if negative is None else [negative, positive]
        rows = np.flatnonzero(np.isin(problem.y, members))
        certificate = solve_and_certify(problem.binary(rows, positive), **settings)
        parts.append(Part(positive, negative, rows, certificate))
    return Reduction(problem, name, tuple(parts))


def one_vs_one(problem: Multiclass, **settings: Any) -> Reduction:
    """A binary hinge problem and a vote for each pair of classes. `settings` go to `solve`."""
    return _reduce(problem, "one-vs-one", settings)


def one_vs_rest(problem: Multiclass, **settings: Any) -> Reduction:
    """A binary hinge problem for each class against all others. `settings` go to `solve`."""
    return _reduce(problem, "one-vs-rest", settings)

"""Several classes as a set of binary problems, each solved and certified."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, plain
from svmqp._numerics.inputs import to_float
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.problems.losses import Loss
from svmqp.problems.multiclass import Multiclass
from svmqp.studies.parts import Ensemble, Split
from svmqp.studies.solve_parts import solve_parts
from svmqp.verification.assessment import Verdict
from svmqp.verification.categories import Support


def class_scores(parts: Sequence[Any], values: Array, class_count: int) -> Array:
    """Each class's votes, or its f(x) against the rest, from a column of f(x) for each part.

    Parts have a `positive` and a `negative`.
    """
    scores = np.zeros((class_count, len(values)))
    for part, f in zip(parts, values.T, strict=True):
        if part.negative is None:
            scores[part.positive] = f
        else:
            scores[part.positive] += (wins := f > 0)
            scores[part.negative] += ~wins
    return scores.T


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Ensemble, Printable):
    """A classifier made of binary `parts`. Each part is certified, but not their combination.

    A part has the indices of its `positive` and `negative` class (None for the rest), its `rows`,
    its `solution` and its `certificate`.
    """

    problem: Multiclass
    name: str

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
        return class_scores(self.parts, self.decision_values(X), len(self.problem.classes))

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


def _reduce(problem: Multiclass, name: str, settings: dict[str, Any]) -> Reduction:
    if not isinstance(problem, Multiclass):
        raise InputError(f"{name} needs a Multiclass problem, not {type(problem).__name__}.")
    if isinstance(problem.loss, Loss):
        raise InputError(
            f"{name} solves hinge problems, and would ignore {problem.loss}. Solve the Multiclass "
            "itself, or each part as a Classification with that loss."
        )
    indices = range(len(problem.classes))
    pairs: Any = combinations(indices, 2) if name == "one-vs-one" else product([None], indices)
    splits = [Split(problem, positive, negative) for negative, positive in pairs]
    return Reduction(problem, solve_parts(splits, **settings), name)


def one_vs_one(problem: Multiclass, **settings: Any) -> Reduction:
    """A binary hinge problem and a vote for each pair of classes.

    `settings` go to `solve`, except that the problems share one `time_limit`.
    """
    return _reduce(problem, "one-vs-one", settings)


def one_vs_rest(problem: Multiclass, **settings: Any) -> Reduction:
    """A binary hinge problem for each class against all others. See `one_vs_one` for `settings`."""
    return _reduce(problem, "one-vs-rest", settings)

"""What every formulation offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from svmqp._numerics.inputs import checked_vector
from svmqp._numerics.types import Array
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.layout import Layout
from svmqp.formulations.notation import Notation
from svmqp.formulations.qp import QP
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution

if TYPE_CHECKING:
    import cvxpy

# With the copies and the factorisation that a solver makes, an entry costs about 80 bytes.
MOST_ENTRIES = 25_000_000
_BYTES_PER_ENTRY = 80


class Parts(NamedTuple):
    """A formulation in cvxpy, by name. The terms add up to the objective on a solution's scale."""

    terms: dict[str, Any]
    constraints: dict[str, Any]
    expressions: dict[str, Any]


class Formulation(ABC):
    """One way to write a problem down, and the way back from a solver's answer."""

    name: ClassVar[str]

    def __init__(self, problem: Problem) -> None:
        if not isinstance(problem, Problem):
            raise InputError(
                f"{type(self).__name__} needs a problem such as Classification, not "
                f"{type(problem).__name__}."
            )
        self.problem = problem

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.problem)

    @abstractmethod
    def _blocks(self) -> tuple[dict[str, int], dict[str, int]]:
        """The lengths of the QP's blocks of variables and of constraints. Some may be 0."""

    @property
    def size(self) -> tuple[int, int]:
        """The numbers of variables and of constraints in the QP."""
        variables, constraints = self._blocks()
        return sum(variables.values()), sum(constraints.values())

    @property
    @abstractmethod
    def _entries(self) -> int:
        """How many matrix entries are needed to write it down, known without doing so."""

    @property
    @abstractmethod
    def _factoring_cost(self) -> float:
        """Roughly how many operations it takes to factor the QP's KKT matrix."""

    @abstractmethod
    def to_qp(self) -> QP:
        """The textbook problem as matrices."""

    @abstractmethod
    def _cvxpy_parts(self) -> Parts: ...

    @abstractmethod
    def to_cvxpy(self) -> "cvxpy.Problem":
        """The textbook problem in cvxpy."""

    @abstractmethod
    def from_qp(self, x: Any, y: Any = None) -> Solution:
        """The answer that the QP's variables x and multipliers y (with OSQP's sign) stand for."""

    @abstractmethod
    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """The answer held by a problem from `to_cvxpy` that has been solved."""

    @abstractmethod
    def _to_qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`, for a warm start."""

    @abstractmethod
    def _latex_lines(self, notation: Notation) -> list[str]: ...

    def to_latex(self) -> str:
        """The problem as LaTeX, for use in math mode."""
        notation = Notation(self.problem)
        lines = self._latex_lines(notation)
        for at, text in enumerate(notation.definitions(is_dual=self.name == "dual")):
            lines.append((r"\text{where} \quad & " if at == 0 else "& ") + text)
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.problem!r})"

    def _check_quadratic(self) -> None:
        if not self.problem._loss.is_quadratic:
            raise InputError(
                f"The {self.problem.loss} loss is not a quadratic program, so OSQP cannot take it. "
                'Use to_cvxpy(), solver="cvxpy:CLARABEL" or solver="newton".'
            )

    def _check_size(self) -> None:
        if self._entries > MOST_ENTRIES:
            needed, limit = (
                count * _BYTES_PER_ENTRY / 1e9 for count in (self._entries, MOST_ENTRIES)
            )
            raise TooLargeError(
                f"The {self.name} problem is too large to write down: {self._entries:,} matrix "
                f"entries would take about {needed:.1f} GB to solve, and the memory limit is "
                f"{MOST_ENTRIES:,} entries ({limit:g} GB). SMO and the other bundled solvers never "
                'store the matrix: use solver="smo" or solver="auto" on the problem.'
            )

    def _checked_point(self, x: Any, y: Any) -> tuple[Array, Array | None]:
        variables, constraints = self.size
        x = checked_vector(x, "x", variables, "variable of the QP").values
        if y is not None:
            y = checked_vector(y, "y", constraints, "constraint of the QP").values
        return x, y


def solved_value(solved: "cvxpy.Problem", name: str) -> Array:
    """The value of a named variable."""
    variable = getattr(solved, "var_dict", {}).get(name)
    if variable is None:
        raise InputError(f"Expected this formulation's cvxpy problem, with a variable {name!r}.")
    if variable.value is None:
        raise InputError(
            f"The cvxpy problem holds no answer (its status is {solved.status}). Solve it first. "
            "A solver's word that there is none proves nothing; svmqp.solve checks it."
        )
    return np.asarray(variable.value)

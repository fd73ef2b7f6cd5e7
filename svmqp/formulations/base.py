"""What every formulation offers, and what the primals and the duals each have in common."""

import copy
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import checked_vector
from svmqp._numerics.types import Array, Matrix
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.denominators import dual_denominators, primal_denominators
from svmqp.formulations.latex import as_text
from svmqp.formulations.qp import QP, named_slices
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution
from svmqp.problems.standard_form import StandardForm

if TYPE_CHECKING:
    import cvxpy

# With the copies and the factorisation that a solver makes, an entry costs about 80 bytes.
MOST_ENTRIES = 25_000_000
_BYTES_PER_ENTRY = 80

# The lengths of a QP's blocks of variables and of constraints, by name. Some may be 0.
Blocks = tuple[dict[str, int], dict[str, int]]


class Parts(NamedTuple):
    """A formulation in cvxpy, by name. The terms add up to the objective on a solution's scale."""

    terms: dict[str, Any]
    constraints: dict[str, Any]
    expressions: dict[str, Any]


class Formulation(ABC):
    """One way to write a problem down, and the way back from a solver's answer."""

    name: str

    def __init__(self, problem: Problem) -> None:
        if not isinstance(problem, Problem):
            raise InputError(
                f"{type(self).__name__} needs a problem such as Classification, not "
                f"{type(problem).__name__}."
            )
        self.problem = problem

    # What each formulation writes

    @abstractmethod
    def _blocks(self) -> Blocks: ...

    @abstractmethod
    def to_qp(self) -> QP:
        """The problem as matrices."""

    @abstractmethod
    def from_qp(self, x: Any, y: Any = None) -> Solution:
        """The answer that the QP's variables x and multipliers y (with OSQP's sign) stand for."""

    @abstractmethod
    def qp_point(self, solution: Solution) -> tuple[Array, Array]:
        """The reverse of `from_qp`, for a warm start. :meta private:"""

    @abstractmethod
    def cvxpy_parts(self) -> Parts:
        """What `to_cvxpy` puts together, and `Custom` lets a user change. :meta private:"""

    @abstractmethod
    def to_cvxpy(self) -> "cvxpy.Problem":
        """The problem in cvxpy."""

    @abstractmethod
    def from_cvxpy(self, solved: "cvxpy.Problem") -> Solution:
        """The answer held by a problem from `to_cvxpy` that has been solved."""

    @abstractmethod
    def to_latex(self) -> str:
        """The problem as LaTeX, for use in math mode."""

    # What is the same for all primals, and for all duals

    @property
    @abstractmethod
    def factoring_cost(self) -> float:
        """Roughly how many operations it takes to factor the QP's KKT matrix. :meta private:"""

    @abstractmethod
    def _entries(self) -> int:
        """How many matrix entries are needed to write it down, known without doing so."""

    @abstractmethod
    def _denominators(self) -> dict[str, int]: ...

    # What is the same for all

    @property
    def size(self) -> tuple[int, int]:
        """The numbers of variables and of constraints in the QP."""
        variables, constraints = self._blocks()
        return sum(variables.values()), sum(constraints.values())

    @property
    def layout(self) -> tuple[dict[str, slice], dict[str, slice]]:
        """The QP's `variables` and `constraints`, known without writing it. :meta private:"""
        variables, constraints = self._blocks()
        return named_slices(**variables), named_slices(**constraints)

    def with_problem(self, problem: Problem) -> Self:
        """The same formulation of another problem. :meta private:"""
        other = copy.copy(self)
        other.problem = problem
        return other

    def check_quadratic(self) -> None:
        """:meta private:"""
        if not self.problem.form.loss.is_quadratic:
            raise InputError(
                f"The {self.problem.loss} loss is not a quadratic program, so OSQP cannot take it. "
                'Use to_cvxpy(), solver="cvxpy:CLARABEL" or solver="newton".'
            )

    def check_size(self) -> None:
        """:meta private:"""
        if (entries := self._entries()) > MOST_ENTRIES:
            needed, limit = (count * _BYTES_PER_ENTRY / 1e9 for count in (entries, MOST_ENTRIES))
            raise TooLargeError(
                f"The {self.name} problem is too large to write down: {entries:,} matrix "
                f"entries would take about {needed:.1f} GB to solve, and the memory limit is "
                f"{MOST_ENTRIES:,} entries ({limit:g} GB). SMO and the other bundled solvers never "
                'store the matrix: use solver="smo" or solver="auto" on the problem.'
            )

    def _qp(self, P: Matrix, q: Array, A: Matrix, l: Array, u: Array) -> QP:
        P, A = sparse.csc_matrix(P), sparse.csc_matrix(A)
        return QP(P, q, A, l, u, *self.layout, denominators=self._denominators())

    def _checked_point(self, x: Any, y: Any) -> tuple[Array, Array | None]:
        variables, constraints = self.size
        x = checked_vector(x, "x", variables, "variable of the QP").values
        if y is not None:
            y = checked_vector(y, "y", constraints, "constraint of the QP").values
        return x, y

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.problem!r})\n\n{as_text(self.to_latex())}"


class PrimalBase(Formulation):
    """A formulation in w, which needs explicit features."""

    @property
    def features(self) -> Matrix:
        """Row i stands for φ(xᵢ): X itself for the linear kernel, otherwise L with K = LLᵀ."""
        if self.problem.is_linear:
            return self.problem.X
        self.check_size()
        return self.problem.points.factor.L

    @property
    def factoring_cost(self) -> float:
        """:meta private:"""
        variables, constraints = self._blocks()
        rows, columns = constraints["margin"], variables["w"]
        return float(rows * columns * min(rows, columns))

    def _entries(self) -> int:
        problem, form, n = self.problem, self.problem.form, self.problem.n_samples
        rows = len(written_constraints(form))
        copies = min(form.S.nnz, rows * math.prod(form.outputs))  # of a row of Φ, in SΦ
        if not problem.is_linear:
            return max(copies, n) * n
        return copies * (int(problem.X.size) + problem.n_features) // n + 3 * rows

    def _denominators(self) -> dict[str, int]:
        return primal_denominators(self.problem.form, scale=1)

    def _w(self, solution: Solution) -> Array:
        """A solution's w in terms of `features`."""
        return solution.coefficients.T @ self.features if solution.w is None else solution.w

    def _solution(self, w: Array, **parts: Any) -> Solution:
        """The solution with these parts. With a kernel, w is turned into coefficients."""
        problem, form = self.problem, self.problem.form
        if problem.is_linear:
            parts["w"] = w
        else:
            alpha = parts.get("alpha")
            alpha = np.zeros(form.n_constraints) if alpha is None else alpha.ravel(form.order)
            parts["coefficients"] = problem.points.factor.coefficients(
                w.T, near=form.coefficients(alpha)
            )
        if "xi" in parts and not problem.weights.all():
            # A solver leaves a slack that costs nothing anywhere. Take the least one.
            least = Solution(problem, **parts | {"xi": None}).xi
            costs = form.slack_costs().reshape(least.shape, order=form.order)
            parts["xi"] = np.where(costs == 0, least, parts["xi"].reshape(least.shape))
        return Solution(problem, **parts)


class DualBase(Formulation):
    """A formulation in α, which needs the Gram matrix."""

    name = "dual"

    @property
    def factoring_cost(self) -> float:
        """:meta private:"""
        return self.size[0] ** 3 / 3

    def _entries(self) -> int:
        points_used = min(self.problem.form.S.nnz, self.problem.n_samples)
        return max(self.size[0], points_used) ** 2

    def _denominators(self) -> dict[str, int]:
        return dual_denominators(self.problem.form)


def written_constraints(form: StandardForm) -> Array:
    """The numbers of the constraints that a formulation has: all but the placeholders."""
    return np.flatnonzero(~form.is_placeholder)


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


Kind = TypeVar("Kind", bound=type[Formulation])


def hand_over(
    to: Callable[[Problem], Formulation], when: Callable[[Problem], bool]
) -> Callable[[Kind], Kind]:
    """A class decorator: another formulation does the writing for the problems that meet `when`.

    So a textbook class is written for one problem alone, and still takes them all.
    """

    def choosing(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def chosen(self: Formulation, *args: Any, **kwargs: Any) -> Any:
            if not when(self.problem):
                return method(self, *args, **kwargs)
            other = to(self.problem)
            other.name = self.name  # An error names the formulation that was asked for.
            return getattr(other, method.__name__)(*args, **kwargs)

        return chosen

    def decorate(kind: Kind) -> Kind:
        for name in Formulation.__abstractmethods__ & vars(kind).keys():
            setattr(kind, name, choosing(vars(kind)[name]))
        return kind

    return decorate

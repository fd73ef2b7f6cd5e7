"""An answer to a problem, from any source."""

import copy
from collections.abc import Sequence, Set
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from svmqp._display.tables import Printable, Table, number, numbers, plain
from svmqp._numerics.inputs import Numbers, checked, checked_array, to_floats
from svmqp._numerics.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.classification import NuClassification
from svmqp.problems.frozen import Frozen, locked
from svmqp.problems.intercept import best_intercept, intercepts_from_alpha, weighted_quantile
from svmqp.problems.multiclass import Multiclass
from svmqp.problems.multipliers import estimate_alpha
from svmqp.problems.normal import Normal, explicit, normal_from
from svmqp.problems.objectives import dual_value, primal_value
from svmqp.problems.problem import Intercept, Problem
from svmqp.problems.record import SolveInfo, Status
from svmqp.problems.regression import Regression


def _check_names(problem: Problem, given: Set[str]) -> None:
    """Refuse a set of parts that makes no answer to this problem."""
    has_mu = "alpha" in given and not (problem.is_hard_margin or problem._loss.is_smooth)
    needs_b = isinstance(problem, Multiclass) and problem.intercept is not Intercept.ABSENT
    for is_wrong, message in (
        (
            not given & {"alpha", "w", "coefficients"},
            "A Solution needs alpha, or w (with a kernel: coefficients), or both.",
        ),
        (
            "w" in given and not problem.is_linear,
            f"w has no explicit form with the kernel {problem.kernel}. Give alpha, or the "
            "coefficients c of w = sum(c[i] * phi(x[i])).",
        ),
        (
            given >= {"w", "coefficients"},
            "w and coefficients describe the same vector. Give only one of them.",
        ),
        (
            "mu" in given and not has_mu,
            "mu goes with alpha in a soft margin with a hinge. It has no meaning otherwise.",
        ),
        (
            "rho" in given and not isinstance(problem, NuClassification),
            "rho is the margin of a NuClassification. For LIBSVM's rho, give b = -rho.",
        ),
        (needs_b and not given & {"alpha", "b"}, "With several classes, give b along with w."),
    ):
        if is_wrong:
            raise InputError(message)


def _checked_parts(problem: Problem, parts: dict[str, Any]) -> dict[str, Numbers]:
    if isinstance(problem, Regression) and "alpha" in parts:
        signed = checked(parts["alpha"], "alpha").values
        if signed.size == problem.n_samples:
            parts["alpha"] = np.maximum(np.outer(signed, [1, -1]), 0)
    outputs, slacks = problem._outputs, (problem._slack_costs().shape, "row")
    shapes = {
        "alpha": (problem._piece_costs.shape, "row"),
        "coefficients": ((problem.n_samples, *outputs), "row"),
        "w": ((*outputs, problem.n_features), "feature"),
        "b": (outputs, "class" if outputs else "problem"),
        "rho": ((), "problem"),
        "xi": slacks,
        "mu": slacks,
    }
    result = {name: checked_array(part, name, *shapes[name]) for name, part in parts.items()}
    if problem.intercept is Intercept.ABSENT and "b" in result and result["b"].values.any():
        raise InputError('b must be 0, since the problem has intercept="absent".')
    return result


def _is_exact(parts: dict[str, Any], checked: dict[str, Numbers]) -> bool:
    """Whether the answer has a fraction somewhere and a float nowhere."""
    if all(part.given is None for part in checked.values()):
        return False
    entries = (entry for part in parts.values() for entry in np.array(part, dtype=object).flat)
    return not any(isinstance(entry, float | np.floating) for entry in entries)


class Solution(Frozen, Printable):
    """An answer: α, or (w, b), or both. What is given is kept as given, and the rest is derived.

    With a kernel, give `coefficients` c for w = Σcᵢφ(xᵢ) in place of `w`. μ are the multipliers of
    ξ ≥ 0, and ρ is the margin of a ν-SVC. Every array but w and b has one entry per row of the
    problem; each problem says where that entry has columns. For regression, α may also be given as
    the signed α − α*. An answer to a standard problem that is written in Fractions (or strings such
    as "1/3") with no floats is exact, and so is all that derives from it.

    Attributes:
        given: the names of the parts that were supplied.
        status: "optimal" only if `solve` recomputed the gap and it met the tolerance.
        info: how the solve went; None for an answer from elsewhere.
    """

    problem: Problem
    given: frozenset[str]
    is_exact: bool
    status: Status
    info: SolveInfo | None
    _parts: dict[str, Array]

    def __init__(
        self,
        problem: Problem,
        *,
        alpha: Any = None,
        w: Any = None,
        b: Any = None,
        xi: Any = None,
        mu: Any = None,
        coefficients: Any = None,
        rho: Any = None,
    ) -> None:
        if not isinstance(problem, Problem):
            raise InputError(
                f"A Solution needs a problem such as Classification, not {type(problem).__name__}."
            )
        parts = {"alpha": alpha, "w": w, "b": b, "xi": xi, "mu": mu, "rho": rho}
        parts["coefficients"] = coefficients
        parts = {name: part for name, part in parts.items() if part is not None}
        _check_names(problem, parts.keys())
        checked = _checked_parts(problem, parts)
        is_exact = problem.is_standard and problem.is_rational and _is_exact(parts, checked)
        self._set(
            problem=problem,
            given=frozenset(parts),
            is_exact=is_exact,
            status=Status.UNCHECKED,
            info=None,
            _parts={
                name: locked(part.exact() if is_exact else part.values)
                for name, part in checked.items()
            },
        )

    def _with(self, **attributes: Any) -> "Solution":
        """A copy that shares what has been computed so far."""
        other = copy.copy(self)
        other._set(**attributes)
        return other

    def _with_best_intercept(self) -> "Solution":
        """The same answer with its derived b counted as given, so that the primal is judged."""
        parts = {**self._parts, "b": locked(np.array(self.b, ndmin=1))}
        return self._with(given=frozenset(parts), _parts=parts)

    @property
    def has_primal(self) -> bool:
        """Whether any of w, b, ρ and ξ was supplied."""
        return bool(self.given - {"alpha", "mu"})

    @property
    def has_dual(self) -> bool:
        return "alpha" in self.given

    @cached_property
    def _signed_alpha(self) -> Array:
        return locked(self.problem._coefficients(self.alpha))

    @cached_property
    def _normal(self) -> Normal:
        """w as given, or else as derived from α."""
        problem = self.problem
        if "w" in self.given:
            return explicit(problem, self._parts["w"])
        if not problem.is_linear:
            return normal_from(problem, self.coefficients)
        if "coefficients" in self.given:
            return explicit(problem, normal_from(problem, self.coefficients).values)
        return explicit(problem, self._dual_normal.values)

    @cached_property
    def _dual_normal(self) -> Normal:
        """v = Σαᵢyᵢφ(xᵢ)."""
        if not self.problem.is_linear and np.array_equal(self.coefficients, self._signed_alpha):
            return self._normal
        return normal_from(self.problem, self._signed_alpha)

    def _excess(self) -> tuple[Array, Array]:
        """Each piece's margin less what it needs, and a bound on the error in that."""
        return self.problem._excess(self._normal.scores, self.b, self.rho)

    @property
    def _unit(self) -> float:
        """What the excess is measured in."""
        problem = self.problem
        has_margin = isinstance(problem, NuClassification) and self.rho > 0 and not problem._proofs
        return self.rho if has_margin else problem._unit

    @cached_property
    def alpha(self) -> Array:
        """The multipliers of the margin constraints. For a bare (w, b) they are an estimate."""
        if self.has_dual:
            return self._parts["alpha"]
        with np.errstate(all="ignore"):
            excess, values = self._excess()[0], self._normal.decision_values(self.b)
            estimate = estimate_alpha(self.problem, to_floats(excess), to_floats(values))
        return locked(Numbers(estimate).exact() if self.is_exact else estimate)

    @property
    def coefficients(self) -> Array:
        """c in w = Σcᵢφ(xᵢ). Unless it was given, it comes from α: for two classes it is αy."""
        return self._parts["coefficients"] if "coefficients" in self.given else self._signed_alpha

    @property
    def w(self) -> Array | None:
        """The normal vector for the linear kernel, and None for the others."""
        return self._normal.values if self.problem.is_linear else None

    @cached_property
    def b(self) -> Any:
        """The intercept, or one for each class. Unless it was given, it is the best for this w."""
        problem = self.problem
        if "b" in self.given:
            return self._parts["b"] if problem._outputs else self._parts["b"].item()
        if not isinstance(problem, Multiclass):
            return best_intercept(problem, self._normal.scores.high)
        if problem.intercept is Intercept.ABSENT:
            return locked(np.zeros(problem._outputs))
        with np.errstate(all="ignore"):
            return locked(intercepts_from_alpha(problem, self.alpha, self._normal.scores.high))

    @cached_property
    def rho(self) -> Real:
        """The margin that ν-SVC asks of each row: the best one unless given. Otherwise it is 1."""
        problem = self.problem
        if "rho" in self.given:
            return self._parts["rho"].item()
        if isinstance(problem, NuClassification):
            return weighted_quantile(self.margins, problem.costs, problem.nu)
        return 1

    @property
    def margins(self) -> Array:
        """The functional margins. For two classes they are mᵢ = yᵢ(w·φ(xᵢ) + b)."""
        return self.problem._margins(self._normal.decision_values(self.b))

    def _least_slack(self, excess: Array) -> Array:
        problem = self.problem
        xi = problem._loss.slack(excess)
        return xi.max(axis=1) if problem._shares_slack else xi

    @property
    def xi(self) -> Array:
        """The slacks. Unless given, they are the least allowed, and 0 at a hard margin."""
        if "xi" in self.given:
            return self._parts["xi"]
        xi = self._least_slack(self._excess()[0])
        zero: Real = Fraction(0) if self.is_exact else 0.0
        return np.where(self.problem._slack_costs() < np.inf, xi + zero, zero)

    @property
    def _slack_alpha(self) -> Array:
        """The sum of α over the pieces that share each slack."""
        return self.alpha.sum(axis=1) if self.problem._shares_slack else self.alpha

    @property
    def mu(self) -> Array | None:
        """The multipliers of ξ ≥ 0: Cᵢ − αᵢ unless given. Only a soft margin's hinge has them."""
        if self.problem.is_hard_margin or self.problem._loss.is_smooth:
            return None
        return self._parts.get("mu", self.problem._slack_costs(self.is_exact) - self._slack_alpha)

    @property
    def objective(self) -> Real:
        """The primal value, such as ½‖w‖² + ΣCᵢξᵢ, if w was given. Otherwise the dual value."""
        with np.errstate(all="ignore"):
            if self.given & {"w", "coefficients"}:
                xi = self.xi
                return primal_value(self.problem, self._normal, self.b, self.rho, xi, xi).middle
            return dual_value(self.problem, self.alpha, self._dual_normal).middle

    def decision_function(self, X: Any) -> Array:
        """w·φ(x) + b for each row of X. With `Precomputed`, X holds k(new row, training row)."""
        return self._normal.evaluate(self.problem._new_points(X)) + self.b

    def predict(self, X: Any) -> Array:
        """The label, or for regression the value, of each row of X. Ties go to the first class."""
        return self.problem._decide(self.decision_function(X))

    def to_dict(self) -> dict[str, Any]:
        names = ("status", "objective", "w", "b", "alpha", "coefficients", "xi", "margins", "info")
        extra = ["rho"] * isinstance(self.problem, NuClassification)
        parts = {name: plain(getattr(self, name)) for name in (*names, *extra)}
        return {"problem": self.problem.to_dict(), **parts}

    def sections(self) -> Sequence[str | Table]:
        rows = [["status", self.status.value], ["objective", number(self.objective)]]
        if self.w is not None:
            rows.append(["w", numbers(self.w)])
        rows.append(["b", (numbers if self.problem._outputs else number)(self.b)])
        if isinstance(self.problem, NuClassification):
            rows.append(["rho", number(self.rho)])
        rows.append(["alpha", numbers(self.alpha)])
        if info := self.info:
            solver = f"{info.formulation} by {info.solver}, {info.iterations} iterations"
            rows.append(["solver", f"{solver}, gap {info.gap_before_finish:.1e}"])
            if info.finish_seconds:
                rows.append(["finish", f"{info.finish_steps} steps, gap {info.gap:.1e}"])
            rows.append(["time", f"{info.seconds:.3g} s"])
        return [repr(self.problem), Table(rows), *([info.advice] if info and info.advice else [])]

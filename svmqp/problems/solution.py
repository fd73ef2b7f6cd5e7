"""An answer to a problem, from any source."""

import copy
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.arithmetic.compensated import dot, total
from svmqp.arithmetic.inputs import Numbers, checked_vector, to_floats
from svmqp.arithmetic.types import Array, Real
from svmqp.errors import InputError
from svmqp.problems.classification import Classification, checked_points
from svmqp.problems.frozen import Frozen, locked
from svmqp.problems.intercept import best_intercept
from svmqp.problems.multipliers import estimate_alpha
from svmqp.problems.normal import Expansion, Explicit, Normal, normal_from
from svmqp.problems.record import SolveInfo, Status
from svmqp.tables import Printable, Table, number, numbers, plain


def _is_exact(parts: dict[str, Any], checked: dict[str, Numbers]) -> bool:
    """Whether the answer has a fraction somewhere and a float nowhere."""
    if all(part.given is None for part in checked.values()):
        return False
    entries = (entry for part in parts.values() for entry in np.array(part, dtype=object).flat)
    return not any(isinstance(entry, float | np.floating) for entry in entries)


class Solution(Frozen, Printable):
    """An answer: α, or (w, b), or both. What is given is kept as given, and the rest is derived.

    With a kernel, give `coefficients` c for w = Σcᵢφ(xᵢ) in place of `w`. μ are the multipliers of
    ξ ≥ 0. Every vector but w has one entry per row of the problem. An answer written in Fractions
    (or strings such as "1/3") with no floats is exact, and so is all that derives from it.

    Attributes:
        given: the names of the parts that were supplied.
        status: "optimal" only if `solve` recomputed the gap and it met the tolerance.
        info: how the solve went; None for an answer from elsewhere.
    """

    problem: Classification
    given: frozenset[str]
    is_exact: bool
    status: Status
    info: SolveInfo | None
    _parts: dict[str, Array]

    def __init__(
        self,
        problem: Classification,
        *,
        alpha: Any = None,
        w: Any = None,
        b: Any = None,
        xi: Any = None,
        mu: Any = None,
        coefficients: Any = None,
    ) -> None:
        if not isinstance(problem, Classification):
            raise InputError(f"A Solution needs a Classification, not {type(problem).__name__}.")
        parts = {"alpha": alpha, "w": w, "b": b, "xi": xi, "mu": mu, "coefficients": coefficients}
        parts = {name: part for name, part in parts.items() if part is not None}
        if not parts.keys() & {"alpha", "w", "coefficients"}:
            raise InputError("A Solution needs alpha, or w (with a kernel: coefficients), or both.")
        if w is not None and not problem.is_linear:
            raise InputError(
                f"w has no explicit form with the kernel {problem.kernel}. Give alpha, or the "
                "coefficients c of w = sum(c[i] * phi(x[i]))."
            )
        if w is not None and coefficients is not None:
            raise InputError("w and coefficients describe the same vector. Give only one of them.")
        if mu is not None and (alpha is None or problem.is_hard_margin):
            raise InputError("mu goes with alpha in a soft margin. It has no meaning otherwise.")
        shapes = {"w": (problem.n_features, "feature"), "b": (1, "problem")}
        checked = {
            name: checked_vector(part, name, *shapes.get(name, (problem.n_samples, "row")))
            for name, part in parts.items()
        }
        is_exact = problem.is_rational and _is_exact(parts, checked)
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
        parts = {**self._parts, "b": locked(np.array([self.b]))}
        return self._with(given=frozenset(parts), _parts=parts)

    @property
    def has_primal(self) -> bool:
        """Whether any of w, b and ξ was supplied."""
        return bool(self.given & {"w", "coefficients", "b", "xi"})

    @property
    def has_dual(self) -> bool:
        return "alpha" in self.given

    @cached_property
    def _signed_alpha(self) -> Array:
        return locked(self.alpha * self.problem.terms(self.is_exact).y)

    @cached_property
    def _normal(self) -> Normal:
        """w as given, or else as derived from α."""
        if "w" in self.given:
            return Explicit(self.problem, self._parts["w"])
        if self.problem.is_linear:
            if "coefficients" in self.given:
                return Explicit(self.problem, normal_from(self.problem, self.coefficients).values)
            return Explicit(self.problem, self._dual_normal.values)
        return Expansion(self.problem, self.coefficients)

    @cached_property
    def _dual_normal(self) -> Normal:
        """v = Σαᵢyᵢφ(xᵢ)."""
        if not self.problem.is_linear and np.array_equal(self.coefficients, self._signed_alpha):
            return self._normal
        return normal_from(self.problem, self._signed_alpha)

    @cached_property
    def alpha(self) -> Array:
        """The multipliers of the margin constraints. For a bare (w, b) they are an estimate."""
        if self.has_dual:
            return self._parts["alpha"]
        estimate = estimate_alpha(self.problem, to_floats(self._normal.decision_values(self.b)))
        return locked(Numbers(estimate).exact() if self.is_exact else estimate)

    @property
    def coefficients(self) -> Array:
        """c in w = Σcᵢφ(xᵢ). Unless it was given, it is αy."""
        return self._parts["coefficients"] if "coefficients" in self.given else self._signed_alpha

    @property
    def w(self) -> Array | None:
        """The normal vector for the linear kernel, and None for the others."""
        return self._normal.values if self.problem.is_linear else None

    @cached_property
    def b(self) -> Real:
        """The intercept. Unless it was given, it is the middle of the best ones for this w."""
        if "b" in self.given:
            return self._parts["b"].item()
        return best_intercept(self.problem, self._normal.scores.high)

    @property
    def margins(self) -> Array:
        """The functional margins mᵢ = yᵢ(w·φ(xᵢ) + b)."""
        return self.problem.terms(self.is_exact).y * self._normal.decision_values(self.b)

    @property
    def xi(self) -> Array:
        """The slacks. Unless they were given, they are max(0, 1 − mᵢ), and 0 at a hard margin."""
        if "xi" in self.given:
            return self._parts["xi"]
        excess, _ = self._normal.excess(self.b)
        has_slack = (excess < 0) & (self.problem.costs < np.inf)
        zero: Real = Fraction(0) if self.is_exact else 0.0
        return np.where(has_slack, -excess, zero)

    @property
    def mu(self) -> Array | None:
        """The multipliers of ξ ≥ 0: Cᵢ − αᵢ unless given. A hard margin has none."""
        if self.problem.is_hard_margin:
            return None
        return self._parts.get("mu", self.problem.terms(self.is_exact).costs - self.alpha)

    @property
    def objective(self) -> Real:
        """½‖w‖² + ΣCᵢξᵢ if w was given. Otherwise it is the dual value Σαᵢ − ½‖v‖²."""
        with np.errstate(all="ignore"):
            if not self.given & {"w", "coefficients"}:
                return total(self.alpha).middle - self._dual_normal.norm_squared().middle / 2
            value = self._normal.norm_squared().middle / 2
            if self.problem.is_hard_margin:
                return value
            return value + dot(self.problem.terms(self.is_exact).costs, self.xi).middle

    def decision_function(self, X: Any) -> Array:
        """w·φ(x) + b for each row of X. With `Precomputed`, X holds k(new row, training row)."""
        points, problem = checked_points(X), self.problem
        if points.values.shape[1] != problem.n_features:
            raise InputError(
                f"X has {points.values.shape[1]} columns, but the problem has {problem.n_features}."
            )
        names = problem.feature_names
        if names and hasattr(X, "columns") and tuple(map(str, X.columns)) != names:
            raise InputError(f"X must have the problem's columns in the same order: {names}.")
        return self._normal.evaluate(points) + self.b

    def predict(self, X: Any) -> Array:
        """The label of each row of X. A point on the hyperplane gets the negative class."""
        return self.problem.classes[(self.decision_function(X) > 0).astype(int)]

    def to_dict(self) -> dict[str, Any]:
        names = ("status", "objective", "w", "b", "alpha", "coefficients", "xi", "margins", "info")
        parts = {name: plain(getattr(self, name)) for name in names}
        return {"problem": self.problem.to_dict(), **parts}

    def _sections(self) -> Sequence[str | Table]:
        rows = [["status", self.status.value], ["objective", number(self.objective)]]
        if self.w is not None:
            rows.append(["w", numbers(self.w)])
        rows += [["b", number(self.b)], ["alpha", numbers(self.alpha)]]
        if info := self.info:
            solver = f"{info.formulation} by {info.solver}, {info.iterations} iterations"
            rows.append(["solver", f"{solver}, gap {info.gap_before_finish:.1e}"])
            if info.finish_seconds:
                rows.append(["finish", f"{info.finish_steps} steps, gap {info.gap:.1e}"])
            rows.append(["time", f"{info.seconds:.3g} s"])
        return [repr(self.problem), Table(rows), *([info.advice] if info and info.advice else [])]

"""`verify` for a custom model.

With the Lagrangian L(x, λ) = f(x) + λ·g(x) and the bound D that the multipliers give, the gap is

    f(x) − D = [L(x, λ) − D] − λ·g(x).

The bracket is 0 exactly when x minimises L(·, λ), which is stationarity for some subgradient. So
no derivative is taken, and a kink is no special case. The last term is complementary slackness.
"""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np

from svmqp._numerics.types import Array
from svmqp.custom.answer import CustomSolution
from svmqp.custom.certificate import ConstraintReport, CustomCertificate
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic.doubt import BLURRED
from svmqp.custom.conic.judgement import Judgement
from svmqp.custom.conic.search import search
from svmqp.custom.expressions import substituted
from svmqp.custom.multipliers import Prices, judge_multipliers
from svmqp.custom.snapshot import Snapshot
from svmqp.custom.solve import solve_snapshot
from svmqp.errors import InputError
from svmqp.formulations.primal import Primal
from svmqp.problems.classification import Binary
from svmqp.problems.record import Status
from svmqp.solvers.clock import Clock
from svmqp.solvers.routes import witness_tolerance
from svmqp.verification.assessment import Verdict
from svmqp.verification.kkt import KKT, Condition, condition


def _completed(solution: CustomSolution, tol: float, clock: Clock) -> CustomSolution:
    """The missing variables at their best values for those given."""
    snapshot, given = solution._snapshot, solution.values
    if not (missing := {k: one for k, one in snapshot.variables.items() if k not in given}):
        return solution
    fixed = {snapshot.variables[name].id: cp.Constant(value) for name, value in given.items()}
    terms = {name: substituted(term, fixed) for name, term in snapshot.terms.items()}
    constraints = {name: substituted(one, fixed) for name, one in snapshot.constraints.items()}
    constraints = {name: one for name, one in constraints.items() if one.variables()}
    rest = Snapshot(missing, terms, constraints, snapshot.sense)
    best = solve_snapshot(rest, "auto", tol, clock)
    if best.status is not Status.OPTIMAL:
        raise InputError(
            f"No best {', '.join(missing)} could be found to go with the values given, which may "
            "allow none. Give every variable, to see which constraint fails."
        )
    return replace(solution, values={k: {**given, **best.values}[k] for k in snapshot.variables})


def _worst(
    snapshot: Snapshot,
    name: str,
    formula: str,
    tol: float,
    by_row: Array,
    total: float | None = None,
) -> Condition:
    """A condition over all the constraints. Its worst rows are those of the worst constraint."""
    parts = {
        key: np.nan_to_num(by_row[named.rows], nan=np.inf) for key, named in snapshot.named.items()
    }
    worst = max(parts, key=lambda key: parts[key].max(), default=None)
    if worst is None or not parts[worst].any():
        return condition(name, formula, tol, np.zeros(0), total)
    return condition(name, f"{formula} (worst: {worst})", tol, parts[worst], total)


def _kkt(snapshot: Snapshot, judgement: Judgement, prices: Prices) -> KKT:
    point, scale, tol = judgement.point, judgement.scale, judgement.tol
    products = prices.z * prices.is_given * point.slack
    stationarity = abs(point.value - products.sum() - prices.lower) / scale
    for cones in snapshot.conic.cones:  # Within one cone, only the sum must vanish.
        products[cones.rows] = np.abs(products[cones.rows].mean(axis=1, keepdims=True)) / scale
    return KKT(
        [
            condition("stationarity", "x minimises f + lambda g", tol, np.zeros(0), stationarity),
            _worst(snapshot, "primal_feasibility", "g(x) <= 0", tol, judgement.violations),
            _worst(snapshot, "dual_feasibility", "lambda >= 0", tol, prices.wrong_signs),
            _worst(
                snapshot,
                "complementary_slackness",
                "lambda g(x) = 0",
                tol,
                products,
                products.sum(),
            ),
        ]
    )


def _reports(snapshot: Snapshot, judgement: Judgement, z: Array) -> dict[str, ConstraintReport]:
    """A multiplier counts as 0 if it is less than its slack, each on its own scale."""
    reports, sizes, slack = {}, snapshot.conic.sizes, np.abs(judgement.witness.point.slack)
    worth, noise = np.abs(z) * sizes / judgement.scale, max(judgement.witness_gap, 1e-13)
    is_active = (worth > noise) & ((worth * sizes > slack) | ~snapshot.conic.is_flat)
    for name, (_, rows, _) in snapshot.named.items():
        violation, largest = judgement.violations[rows].max(), np.abs(z[rows]).max()
        reports[name] = ConstraintReport(
            len(rows), int(is_active[rows].sum()), float(violation), float(largest)
        )
    return reports


def _expansion_error(solution: CustomSolution) -> float | None:
    snapshot, alpha = solution._snapshot, solution.multipliers.get("margin")
    base = snapshot.base
    if not (isinstance(base, Primal) and isinstance(base.problem, Binary)):
        return None
    if not isinstance(alpha, np.ndarray) or alpha.shape != base.problem.y.shape:
        return None
    features = snapshot.features.matrix if snapshot.features else base.problem.X
    v, w = features.T @ (alpha * base.problem.y), solution.values["w"]
    # Where w = 0, v is the rounding left over from far larger terms.
    terms = np.linalg.norm(abs(features).T @ np.abs(alpha))
    size = max(np.linalg.norm(w), np.linalg.norm(v), 1e-9 * terms)
    return float(np.linalg.norm(w - v) / size) if size else 0.0


def _reason(
    snapshot: Snapshot, judgement: Judgement, prices: Prices, reports: dict[str, ConstraintReport]
) -> str:
    tol, worst = judgement.tol, max(reports, key=lambda name: reports[name].violation, default="")
    if judgement.violation > tol:
        return f"The constraint {worst!r} is violated, by {judgement.violation:.1e} of its size."
    if not math.isfinite(judgement.point.value):
        return "The objective is not defined at this answer."
    if judgement.excess > tol:
        return f"A feasible point is better, by {judgement.excess:.1e} of the objective."
    if judgement.profits_from_violations:
        return f"It beats the optimum by violating constraints slightly, above all {worst!r}."
    if prices.wrong_signs.max(initial=0) > tol:
        return "A multiplier has the wrong sign, or lies outside its dual cone."
    if prices.verdict is Verdict.NOT_OPTIMAL:
        has_equality = (prices.is_given & snapshot.conic.rows_of(Kind.ZERO)).any()
        sign = " For lhs == rhs, the Lagrangian adds lambda (lhs - rhs)." * bool(has_equality)
        return f"The multipliers are not optimal: the bound that they give falls short.{sign}"
    if judgement.is_blurred:
        return BLURRED
    risks = {name: judgement.risks[named.rows].max() for name, named in snapshot.named.items()}
    if judgement.verdict is Verdict.UNDECIDED and max(risks.values(), default=0) > tol:
        return (
            f"The constraint {max(risks, key=risks.__getitem__)!r} may be violated by enough to "
            "matter, though by little beside its largest terms. Write it without large numbers "
            "that cancel."
        )
    if Verdict.worst([judgement.verdict, prices.verdict]) is Verdict.UNDECIDED:
        return f"No bounds within {tol:g} of each other were found, and no better point either."
    zero = " The optimum is 0, so that is relative to the objective's least step."
    return f"It is feasible and within {tol:g} of the optimum.{zero * judgement.optimum_is_zero}"


def verify_custom(
    solution: CustomSolution, tol: float, witness_tol: float, clock: Clock
) -> CustomCertificate:
    snapshot, witness = solution._snapshot, solution._witness
    solution = _completed(solution, min(tol / 10, 1e-7), clock)
    point = snapshot.measure(snapshot.x_of(solution.values))
    if solution._coefficients is not None:
        point = point._replace(drift=solution._function.drift)
    advice = solution.info.advice if solution.info else None
    with np.errstate(all="ignore"):
        if witness is None or Judgement(point, witness, tol).verdict is Verdict.UNDECIDED:
            witness, info, _ = search(snapshot.conic, witness_tol, clock, measure=snapshot.measure)
            advice = info.advice
        judgement, everywhere = Judgement(point, witness, tol), np.ones(len(witness.z), dtype=bool)
        wrong_signs = np.abs(snapshot.conic.inside(witness.z, is_dual=True) - witness.z)
        wrong_signs *= snapshot.conic.sizes / judgement.scale
        prices = Prices(witness.z, everywhere, wrong_signs, witness.lower, Verdict.OPTIMAL)
        if solution.multipliers and solution._witness is None:
            prices = judge_multipliers(snapshot, solution.multipliers, judgement, clock)
        z = np.where(prices.is_given, prices.z, witness.z)
        solution = replace(solution, multipliers=snapshot.multipliers_of(z))
        reports, kkt = _reports(snapshot, judgement, z), _kkt(snapshot, judgement, prices)
        expansion_error = _expansion_error(solution)
        reason = _reason(snapshot, judgement, prices, reports)
    if advice not in (None, BLURRED) and judgement.verdict is not Verdict.OPTIMAL:
        # If there is no optimum, whichever constraint a solver's last point breaks is not to blame.
        is_leftover = solution.info is not None and judgement.violation > tol
        reason = f"{'This answer is not feasible.' if is_leftover else reason} {advice}"
    upper = judgement.upper if judgement.upper < math.inf else judgement.least_upper
    lower, upper = (witness.lower, upper)[:: snapshot.sense]
    return CustomCertificate(
        solution=solution,
        verdict=Verdict.worst([judgement.verdict, prices.verdict]),
        reason=reason,
        tol=tol,
        lower=snapshot.sense * lower,
        upper=snapshot.sense * upper,
        gap=judgement.gap,
        primal=snapshot.sense * point.value,
        dual=snapshot.sense * prices.lower,
        kkt=kkt,
        constraints=reports,
        expansion_error=expansion_error,
    )


def verify(solution: CustomSolution, tol: float, seconds: float | None) -> CustomCertificate:
    with Clock(seconds, tol, None) as clock:
        return verify_custom(solution, tol, witness_tolerance(tol), clock)

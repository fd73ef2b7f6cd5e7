"""What each field of a certificate claims. Every check takes it and the `Facts` of its answer."""

import math

import numpy as np

from soundness.answers import NEGLIGIBLE, ROUNDING, UNDERFLOW, share
from soundness.forms import weights_of
from soundness.rationals import INFINITY, ONE, exact, rational

FIELDS = {}
_SMALLEST_DENOMINATOR = rational(2.0**-1000)
_CLASS_POSITIONS = "outside_margin on_margin inside_margin on_hyperplane misclassified"
_POSITIONS = {
    "Regression": "inside_tube on_tube outside_tube",
    "NuRegression": "inside_tube on_tube outside_tube",
    "OneClass": "inside_region on_boundary outside_region",
    "MarginProblem": "outside_margin on_margin inside_margin",
}


def field(check):
    FIELDS[check.__name__] = check
    return check


def is_close(claimed, true):
    return math.isfinite(claimed) and abs(rational(claimed) - true) <= ROUNDING * abs(true)


def positions_of(facts):
    return _POSITIONS.get(facts.case.kind, _CLASS_POSITIONS).split()


def _position(facts, residual, negative_margin):
    names = positions_of(facts)
    if residual <= 0 or len(names) == 3:
        return names[(residual >= 0) + (residual > 0)]
    return names[2 + (negative_margin >= 0) + (negative_margin > 0)]


@field
def lower(certificate, facts):
    return rational(certificate.lower) <= facts.optimum


@field
def upper(certificate, facts):
    """It comes from the answer's own (w, b), if there is one."""
    own = facts.primal if facts.solution.has_primal else facts.optimum
    return rational(certificate.upper) >= max(facts.optimum, own)


@field
def gap(certificate, facts):
    """Only an optimum of 0 allows a larger denominator."""
    low, high = rational(certificate.lower), rational(certificate.upper)
    if INFINITY in (-low, high):
        return certificate.gap == 1
    floor = 0 if facts.solution.is_exact else _SMALLEST_DENOMINATOR
    true, claimed = min(ONE, share(high - low, low, high, floor)), rational(certificate.gap)
    return abs(claimed - true) <= ROUNDING / 100 or (0 == facts.optimum <= claimed <= true)


@field
def classifier_gap(certificate, facts):
    """It bounds how far the answer's (w, b), scaled to meet a hard margin, is above the optimum."""
    most, value = rational(certificate.classifier_gap) * (1 + ROUNDING), facts.primal
    if most >= 1 or not facts.optimum:
        return True
    if facts.form.is_hard:
        if (least_margin := 1 - max(facts.residuals[facts.form.costs > 0])) <= 0:
            return False
        value /= least_margin**2
    return value - facts.optimum <= most * max(abs(value), abs(facts.optimum))


@field
def verdict(certificate, facts):
    tol = certificate.tol
    if certificate.verdict == "optimal":
        return bool(certificate) and facts.is_within(tol)
    is_wrong = facts.is_far(tol) or facts.may_be_infeasible(tol)
    return not certificate and (certificate.verdict == "undecided" or is_wrong)


@field
def status(certificate, facts):
    """A solve is checked at a tolerance that is no tighter than its own."""
    solution = facts.solution
    return solution.status != "optimal" or (certificate and facts.is_within(solution.info.tol))


@field
def primal(certificate, facts):
    return facts.has_value("primal", certificate.primal)


@field
def dual(certificate, facts):
    return not facts.solution.has_dual or facts.has_value("dual", certificate.dual)


@field
def functional_margins(certificate, facts):
    level = facts.form.level[0] + facts.form.level[1:] @ facts.offsets
    if not np.isfinite(certificate.functional_margins.astype(float)).all():
        return max(facts.residual_rounding) > rational(1e280)
    for margin, row in zip(exact(certificate.functional_margins), facts.form.rows, strict=True):
        miss = abs(level - max(facts.residuals[row]) - margin) - ROUNDING * abs(level)
        if miss > ROUNDING * abs(margin) and miss > max(facts.residual_rounding[row]):
            return False
    return True


def _length_is(facts, numerator, ratio):
    """Whether ‖w‖ = numerator/ratio, but for rounding."""
    squares = rational(numerator) ** 2 / 2, rational(ratio) ** 2
    miss = abs(squares[0] - squares[1] * facts.half_norm_and_scores[0])
    is_rounding = miss <= ROUNDING * squares[0] + squares[1] * facts.half_norm_rounding
    return is_rounding and (numerator < 0) == (ratio < 0)


@field
def geometric_margins(certificate, facts):
    pairs = zip(certificate.functional_margins, certificate.geometric_margins, strict=True)
    if certificate.w_is_zero:
        return np.isnan(certificate.geometric_margins).all()
    return all(_length_is(facts, *pair) for pair in pairs if 1e-280 < abs(pair[1]) < 1e280)


@field
def margin_width(certificate, facts):
    kind, width = facts.case.kind, certificate.margin_width
    if kind == "Regression":
        return is_close(width, 2 * rational(facts.case.arguments["epsilon"]))
    if kind == "NuRegression":
        return is_close(width, 2 * facts.offsets[1])
    if certificate.w_is_zero:
        return width == math.inf
    level = facts.offsets[-1] if "nu" in facts.case.arguments else ONE
    distance = level if kind == "OneClass" else 2 * level
    return not 1e-280 < abs(width) < 1e280 or _length_is(facts, distance, width)


@field
def support(certificate, facts):
    """No cut-off is above 1%, and an α of exactly 0 makes no support vector."""
    if not facts.solution.has_dual or facts.form.is_logistic:
        return True
    form, sizes = facts.form, abs(facts.alpha) * (facts.form.costs > 0)
    return all(
        max(sizes[row]) > 0
        if kind != "none"
        else max(np.clip(facts.alpha, *form.box)[row]) <= max(sizes) / 99 + UNDERFLOW
        for kind, row in zip(certificate.support, form.rows, strict=True)
    )


@field
def kkt(certificate, facts):
    """A side whose constraints are all said to hold is feasible."""
    conditions, tol = certificate.kkt, rational(certificate.tol) * (1 + ROUNDING)
    if any(one.holds != (one.residual <= certificate.tol) for one in conditions.values()):
        return False
    is_claimed = facts.solution.has_primal and conditions["primal_feasibility"].holds
    if is_claimed and facts.primal_violation[0] > tol + max(facts.residual_rounding):
        return False
    names = conditions.keys() - {"stationarity_w", "primal_feasibility", "complementary_slackness"}
    is_claimed = facts.solution.has_dual and all(conditions[name].holds for name in names)
    return not (is_claimed and facts.optimum) or facts.dual_violation[0] <= tol + ROUNDING


@field
def position(certificate, facts):
    """In the answer as given, a row is on the side that it is said to be, or within the cut-off."""
    names, cutoff = positions_of(facts), rational(certificate.cutoff)
    for name, row in zip(certificate.position, facts.form.rows, strict=True):
        residual = max(facts.residuals[row])
        miss = [residual, abs(residual) - cutoff, -residual][min(names.index(name), 2)]
        if miss > 0 and miss > max(facts.residual_rounding[row]):
            return False
    return True


@field
def proven(certificate, facts):
    optima = facts.optima
    return all(
        certificate.position[row] == _position(facts, *ends)
        for row in np.flatnonzero(certificate.proven)
        for ends in zip(
            optima.residual_range(row), optima.residual_range(row, facts.form.level), strict=True
        )
    )


def ends_of(interval):
    """A pair of numbers or of arrays, as a pair for each b."""
    return list(
        zip(
            *(exact(end).ravel() if np.ndim(end) else [rational(end)] for end in interval),
            strict=True,
        )
    )


@field
def b_bounds(certificate, facts):
    pairs = zip(ends_of(certificate.b_bounds), facts.optima.b_ranges, strict=True)
    return all(low <= least and most <= high for (low, high), (least, most) in pairs)


@field
def b_unique(certificate, facts):
    return certificate.b_unique in (None, facts.optima.b_is_unique)


@field
def exact_optimum(certificate, facts):
    """An exact answer that is optimal has nothing rounded or unknown."""
    if not (certificate and facts.solution.is_exact):
        return True
    values = exact([certificate.lower, certificate.upper, facts.solution.objective])
    has_b = exact(certificate.b_interval).tolist() == facts.optima.b_ranges[0]
    is_known = None not in (certificate.b_unique, certificate.alpha_unique)
    return all(values == facts.optimum) and has_b and is_known


@field
def alpha_unique(certificate, facts):
    claimed = certificate.alpha_unique
    return claimed is None or claimed == facts.optima.alpha_is_unique


@field
def w_is_zero(certificate, facts):
    """It means zero to the accuracy achieved: no two scores differ by more than the cut-offs."""
    half_norm, scores = facts.half_norm_and_scores
    if facts.solution.is_exact:
        return certificate.w_is_zero == (half_norm == 0)
    if not certificate.w_is_zero:
        return True
    if not facts.optimum and half_norm <= rational(certificate.tol) * facts.poor_value + NEGLIGIBLE:
        return True
    spread = max(np.ptp(scores.reshape(-1, facts.form.outputs), axis=0))
    return spread <= 2 * (rational(certificate.cutoff) + max(facts.residual_rounding))


def has_equivalent_C(facts, tol):
    """Whether the C-SVC with C = 1/(nρ) has this optimum, scaled, to the tolerance."""
    rho = facts.offsets[1]
    least, most = facts.optima.range_of(0, exact([0, 1]))
    is_near = least * (1 - rational(tol**0.5)) <= rho <= most * (1 + rational(tol**0.5))
    return is_near or facts.error("primal") <= rational(tol)


@field
def nu(certificate, facts):
    report, arguments = certificate.nu, facts.case.arguments
    if "nu" not in arguments:
        return report is None
    weights, names = weights_of(arguments, len(facts.case.X)), positions_of(facts)
    is_error = np.array([name not in names[:2] for name in certificate.position])
    errors, support = (
        sum(weights[rows]) / sum(weights) for rows in (is_error, certificate.support != "none")
    )
    nu = rational(arguments["nu"])
    excess = max(share(errors - nu, nu), share(nu - support, nu))
    return (
        all(map(is_close, (report.nu, report.margin_errors), (nu, errors)))
        and all(map(is_close, (report.rho, report.support_vectors), (facts.offsets[-1], support)))
        and (excess < rational(1e-11) if report.holds else excess > 0)
    )


@field
def equivalent_C(certificate, facts):
    C = certificate.nu and certificate.nu.equivalent_C
    if facts.case.kind != "NuClassification" or not (certificate and facts.optimum):
        return C is None
    if C is None:  # α alone may imply too poor a w.
        return not facts.solution.has_primal
    total = sum(weights_of(facts.case.arguments, len(facts.case.X)))
    return is_close(C, 1 / (total * facts.offsets[1])) and has_equivalent_C(facts, certificate.tol)


@field
def rigorous(certificate, facts):
    """Nothing is proven about a function's values, and nothing assumed about plain numbers."""
    if facts.case.kernel[0] in ("Function", "Sigmoid"):
        return not certificate.rigorous
    case = facts.case
    return certificate.rigorous or case.is_opaque or case.is_indefinite or case.has_long_numbers

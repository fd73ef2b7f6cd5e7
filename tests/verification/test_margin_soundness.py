"""For a user's arrays, one class and ν-regression, no claim of a certificate is false.

The truth, with all the optimal α and offsets, comes from `exact_margins`. Set SVMQP_TRIALS for more
problems.
"""

import math
import os
import warnings
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest
from exact_margins import Form, fractions, gram_in_fractions, optima_of
from scipy import sparse

import svmqp
from svmqp import Loss

TRIALS = int(os.environ.get("SVMQP_TRIALS", "150"))
BATCH = 25
TOL = 1e-6
LOSSES = (
    *(Loss(), Loss(), Loss(0, 0.3), Loss(-0.5, 1), Loss(-0.7, 0.3), Loss(-2, 0)),
    *(Loss(0, 1, 0.5), Loss(-1, 2, 0.1), Loss(-1, 0, 2)),
    *(Loss(0, math.inf, 0.5), Loss(-math.inf, math.inf, 3), Loss(-math.inf, 1, 1)),
)
KERNELS = (*[svmqp.Linear()] * 3, svmqp.Polynomial(2), svmqp.RBF(gamma=0.5))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def numbers(rng, *shape):
    """Small whole numbers, which make ties, or at times floats that use all their digits."""
    values = rng.integers(-2, 3, shape).astype(float)
    return pick(rng, [values, values, values, values / 10, rng.normal(size=shape)])


def random_points(rng):
    X, kernel = numbers(rng, rng.integers(2, 7), rng.integers(1, 4)), pick(rng, KERNELS)
    if kernel == svmqp.Linear() and rng.random() < 0.3:
        X += 2.0 ** rng.integers(3, 15)
    return X, kernel


def random_costs(rng, count):
    weights = np.append(1, rng.integers(0, 4, count - 1))
    uneven = 10.0 ** rng.integers(-3, 3, count)
    return pick(rng, [np.ones(count), np.ones(count), weights, weights * Fraction(1, 3), uneven])


def random_S(rng, n):
    count = rng.integers(1, 8)
    first, second = np.eye(n)[rng.integers(n, size=(2, count))]
    signs = rng.choice([-1.0, 1.0], (count, 1))
    return pick(rng, [np.eye(n), signs * first, first - second, numbers(rng, count, n)])


def random_B(rng, S):
    count, sums = len(S), S.sum(axis=1, keepdims=True)
    general = numbers(rng, count, rng.integers(1, 4))
    choices = [
        np.zeros((count, 0)),
        sums,
        general,
        np.eye(3)[rng.integers(3, size=count)] * numbers(rng, count, 1),  # thresholds
        rng.choice([-1.0, 1.0], (count, 2)),  # as in the ν problems
        np.hstack([sums, sums * (2000 + rng.integers(0, 9, (count, 1)))]),  # a trend over years
        np.hstack([general, general[:, :1] - 2 * general[:, -1:]]),  # dependent columns
    ]
    return pick(rng, choices)


def random_g(rng, B, costs, loss):
    """0, or Bᵀα for an α that is inside its box, at a corner of it, or just beyond one."""
    lower, upper = (Fraction(np.clip(slope, -50, 50)) for slope in (loss.lower, loss.upper))
    inside = lower + (upper - lower) * fractions(rng.integers(0, 5, len(B)) / 4)
    corner = np.where(B @ rng.integers(-1, 2, B.shape[1]) > 0, upper, lower)
    near = corner * (1 + pick(rng, [1, -1]) * Fraction(1, 10 ** int(rng.integers(1, 15))))
    g = (pick(rng, [0 * inside, 0 * inside, inside, inside, corner, near]) * costs) @ fractions(B)
    return g if rng.random() < 0.7 else g.astype(float)


def random_margin_problem(rng):
    X, kernel = random_points(rng)
    S, loss = random_S(rng, len(X)), pick(rng, LOSSES)
    count, B = len(S), random_B(rng, S)
    costs = fractions(random_costs(rng, count)) * Fraction(pick(rng, [1 / 16, 1, 1, 10]))
    r = numbers(rng, count)
    r = pick(rng, [r, r, r, np.ones(count), 0 * r, r + B @ numbers(rng, B.shape[1]) * 1024])
    arrays = {"S": S, "r": r, "costs": costs, "B": B, "g": random_g(rng, B, costs, loss)}
    form = Form(gram_in_fractions(X, kernel), **arrays, loss=loss)
    if not B.size:
        del arrays["B"], arrays["g"]
    X = sparse.csr_matrix(X) if rng.random() < 0.15 else X
    return partial(svmqp.MarginProblem, X, **arrays, loss=loss, kernel=kernel), form


def random_nu_problem(rng, kind):
    X, kernel = random_points(rng)
    n, K = len(X), gram_in_fractions(X, kernel)
    weights, nu = random_costs(rng, n), pick(rng, [1e-6, 0.1, 0.25, 1 / 3, 0.5, 0.75, 1 - 1e-9, 1])
    settings = {"nu": nu, "kernel": kernel, "sample_weight": weights}
    mass, ones = Fraction(nu) * fractions(weights).sum(), np.ones((n, 1))
    if kind is svmqp.OneClass:
        form = Form(K, np.eye(n), np.zeros(n), weights, -ones, [-mass], Loss())
        return partial(kind, X, **settings), form
    y, C = numbers(rng, n) + pick(rng, [0, 0, 1e6]), Fraction(pick(rng, [1 / 16, 1, 10]))
    S, B = np.vstack([np.eye(n), -np.eye(n)]), np.block([[ones, ones], [-ones, ones]])
    costs = np.tile(C * fractions(weights), 2)
    form = Form(K, S, np.append(y, -y), costs, B, [0, C * mass], Loss())
    return partial(kind, X, y, C=C, **settings), form


def random_problem(rng):
    """A function that makes the problem, and the same problem in Fractions."""
    kind = pick(rng, [None, None, None, None, svmqp.OneClass, svmqp.NuRegression])
    return random_nu_problem(rng, kind) if kind else random_margin_problem(rng)


def points_of(problem):
    return fractions(problem.X.toarray() if sparse.issparse(problem.X) else problem.X)


def offsets_of(solution):
    return np.hstack(list(solution.offsets.values()))


def answer_from(problem, alpha=None, normal=None, offsets=None):
    """A `Solution` from flat arrays."""
    parts = {"w" if problem.is_linear else "coefficients": normal, "alpha": alpha}
    if isinstance(problem, svmqp.NuRegression) and alpha is not None:
        parts["alpha"] = alpha.reshape(2, -1).T
    if offsets is not None:
        parts |= {
            svmqp.MarginProblem: {"b": offsets if len(offsets) else None},
            svmqp.OneClass: {"rho": offsets[:1]},
            svmqp.NuRegression: {"b": offsets[:1], "epsilon": offsets[1:]},
        }[type(problem)]
    return svmqp.Solution(problem, **parts)


def perturbed(rng, problem, optima):
    """The rounded optimum, and answers at all distances from it."""
    normal = optima.coefficients @ points_of(problem) if problem.is_linear else optima.coefficients
    alpha, normal, offsets = (x.astype(float) for x in (optima.alpha, normal, optima.offsets))
    yield answer_from(problem, alpha, normal, offsets)
    for kind in rng.permutation(5)[:3]:
        size = 10.0 ** rng.choice([-16, -13, -9, -7, -6, -5, -3, -1, 1])

        def shake(values, size=size):
            if rng.random() < 0.4:
                return values * (1 + size * rng.normal())
            return values + size * (np.abs(values).max(initial=0) or 1) * rng.normal(
                size=len(values)
            )

        choices = [
            (shake(alpha), None, None),
            (None, shake(normal), shake(offsets)),
            (None, shake(normal), None),
            (shake(alpha), shake(normal), shake(offsets)),
            (alpha, shake(normal), shake(offsets)),
        ]
        yield answer_from(problem, *choices[kind])


def exact_primal(solution, form):
    if solution.problem.is_linear:
        w = fractions(solution.w)
        half_norm, scores = w @ w / 2, points_of(solution.problem) @ w
    else:
        c = fractions(solution.coefficients)
        half_norm, scores = c @ form.K @ c / 2, form.K @ c
    return form.primal(half_norm, scores, fractions(offsets_of(solution)))


def infeasibility(form, alpha):
    """Bounds from below and above, whichever reasonable scale α is measured on."""
    largest = max(abs(alpha)) or 1
    beyond = np.maximum(np.maximum(form.box[0] - alpha, alpha - form.box[1]), 0)
    misses = abs(alpha @ form.B - form.g) / [max(abs(column)) or 1 for column in form.B.T]
    sizes = [
        abs(size) for size in (largest, *form.box[0], *form.box[1]) if 0 < abs(size) < math.inf
    ]
    worst = max([*beyond, *misses])
    return worst / (max(sizes) * len(alpha)), worst / min(sizes)


def check_verdict(certificate, optima):
    solution, form, optimum = certificate.solution, optima.form, optima.value
    assert certificate.lower <= optimum <= certificate.upper, "bounds"
    assert optimum == 0 or not certificate._optimum_is_zero, "zero optimum"
    values, least, most = [], 0, 0
    if solution.has_primal:
        values.append(exact_primal(solution, form))
        assert values[0] <= certificate.upper, "primal value"
    if solution.has_dual:
        alpha = fractions(solution.alpha.ravel("F"))
        values.append(form.dual(alpha))
        least, most = infeasibility(form, alpha)
    error = max(abs(v - optimum) / (max(abs(v), abs(optimum)) or 1) for v in values)
    if certificate.verdict == "optimal" and optimum:
        assert max(error, least) <= 1.01 * TOL, "wrongly optimal"
    elif certificate.verdict == "not_optimal":
        assert max(error, most) > TOL / 2, "wrongly not optimal"


def check_enclosures(certificate, optima, shifts_along):
    """`b_bounds` and the proven positions hold at every optimum."""
    problem, form = certificate.solution.problem, optima.form
    units = np.eye(len(form.g), dtype=int)
    to_b = {svmqp.OneClass: -units, svmqp.NuRegression: units[:1]}.get(type(problem), units)
    for direction, low, high in zip(to_b, *map(np.atleast_1d, certificate.b_bounds), strict=True):
        down, up = shifts_along(tuple(direction.tolist()))
        b = optima.offsets @ direction.astype(object)
        assert float(low) <= b + down <= b + up <= float(high), "b_bounds"
    for row in np.flatnonzero(certificate.proven):
        constraints = range(row, len(form.r), len(certificate.proven))
        ends = [optima.residuals[j] - np.array(shifts_along(tuple(form.B[j]))) for j in constraints]
        for residual in np.max(ends, axis=0):
            place = 1 + (residual > 0) - (residual < 0)
            assert certificate.position[row] == problem.wording.positions[place], "position"


def check_one_problem(seed):
    """Return what became of it: "refused", "certified" or "uncertified"."""
    rng = np.random.default_rng(seed)
    make, form = random_problem(rng)
    optima = optima_of(form)
    try:
        problem, refusal = make(), ""
    except svmqp.InputError as error:
        refusal = str(error)
    if refusal:
        assert "B'alpha = g" in refusal
        assert optima is None or "is impossible" not in refusal, "wrongly impossible"
        return "refused"
    assert optima is not None, "wrongly possible"
    with warnings.catch_warnings(action="ignore", category=svmqp.ConvergenceWarning):
        found = svmqp.solve(problem, tol=TOL / 10, time_limit=5)
    shifts_along = cache(lambda direction: optima.shifts_along(np.array(direction, dtype=object)))
    alpha_is_unique = cache(partial(optima.alpha_is_unique, np.random.default_rng(seed)))
    for answer in (found, *perturbed(rng, problem, optima)):
        certificate = svmqp.verify(answer, tol=TOL, time_limit=1)
        check_verdict(certificate, optima)
        check_enclosures(certificate, optima, shifts_along)
        if certificate.alpha_unique is not None:
            assert certificate.alpha_unique == alpha_is_unique(), "alpha_unique"
        if answer is found and found.status == "optimal":
            assert certificate.verdict == "optimal", "status"
    return "certified" if found.status == "optimal" else "uncertified"


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, TRIALS, BATCH))
def test_certificates_claim_nothing_false(first):
    results = []
    for seed in range(first, first + BATCH):
        try:
            results.append(check_one_problem(seed))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert results.count("certified") >= 0.7 * BATCH

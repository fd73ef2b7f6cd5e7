"""For regression, ν, several classes and the other losses, no claim of a certificate is false.

The truth comes from rounding a float answer to small fractions. It is accepted only if its primal
and dual values are then exactly equal, which proves it. Set SVMQP_TRIALS for more problems.
"""

import os
import warnings
from fractions import Fraction

import numpy as np
import pytest
from family import KINDS, coefficients_of, dual, exact, make, margins_of, primal, primal_of
from reference import exact_gram

import svmqp

TRIALS = int(os.environ.get("SVMQP_TRIALS", "300"))
BATCH = 50
TOL = 1e-6


def random_problem(rng, kind):
    """The problem, and a twin far from the origin that has the same optimum."""
    count, width = rng.integers(3, 10), rng.integers(1, 4)
    X, values = rng.integers(-2, 3, (count, width)), rng.integers(-3, 4, (count, 3))
    values[:3] = [[2, 0, 0], [-1, 2, 0], [0, 0, 3]]
    weights = rng.integers(0, 3, count) if rng.random() < 0.3 else np.ones(count, dtype=int)
    weights[:3] = np.maximum(weights[:3], 1)
    kernel = svmqp.Polynomial(2) if rng.random() < 0.25 else svmqp.Linear()
    settings = {"kernel": kernel, "sample_weight": weights, "C": rng.choice([1 / 16, 0.5, 1, 8])}
    if kind == "nu":
        limit = make(kind, X, values, nu=1e-3, **settings).nu_limit
        settings["nu"] = min(limit, rng.choice([1 / 16, 1 / 4, 1 / 2, 3 / 4, 1]))
    elif intercept := rng.choice(["", "", "absent", "penalised"]):
        settings |= {"intercept": intercept, "intercept_scaling": 1 + (intercept == "penalised")}
    settings["epsilon"] = rng.choice([0, 0.5, 1, 3])
    problem = make(kind, X, values, **settings)
    can_shift = problem.is_linear and problem.intercept == "free" and rng.random() < 0.4
    shift = 2 ** int(rng.integers(3, 18)) * can_shift
    return problem, make(kind, X + shift, values, **settings), shift


def rounded(values):
    return np.vectorize(lambda v: Fraction(v).limit_denominator(300_000), [object])(values)[()]


def proven_truth(problem, K):
    """(objective, scores, Σw, optimal (b, ρ) pairs), or None if the rounding proves nothing."""
    solution = svmqp.solve(problem)
    alpha = rounded(solution.alpha)
    c, b = (
        coefficients_of(problem, alpha),
        rounded(solution.b - np.min(solution.b) * np.ndim(solution.b)),
    )
    scores, objective = K @ c, dual(problem, K, alpha)
    steps = [0, *(sign * Fraction(1, 2**power) for sign in (1, -1) for power in (0, 2, 5))]
    units = np.eye(len(b), dtype=int).astype(object) if np.ndim(b) else [1]
    rho_steps = (-1, 0, 1) if isinstance(problem, svmqp.NuClassification) else (0,)
    candidates = [
        (b + step * unit * (problem.intercept != "absent"), rounded(solution.rho) + step * way)
        for step in steps
        for unit in units
        for way in rho_steps
    ]
    half_norm = np.sum(c * scores) / 2
    optima = [pair for pair in candidates if primal(problem, half_norm, scores, *pair) == objective]
    return (objective, scores, exact(problem.X).sum(axis=1) @ c, optima) if optima else None


def position_of(problem, margin, rho):
    if isinstance(problem, svmqp.Regression):
        return "inside_tube" if margin > 0 else "on_tube" if margin == 0 else "outside_tube"
    if margin >= rho:
        return "outside_margin" if margin > rho else "on_margin"
    return "inside_margin" if margin > 0 else "misclassified" if margin < 0 else "on_hyperplane"


def perturbed(rng, solution):
    name = "w" if solution.problem.is_linear else "coefficients"
    for kind in rng.permutation(4)[:3]:
        size = 10.0 ** rng.choice([-17, -13, -9, -7, -6, -5, -3, -1, 1])

        def shake(values, size=size):
            if rng.random() < 0.4:
                return values * (1 + size * rng.normal())
            return values + size * (np.abs(values).max() or 1) * rng.normal(size=np.shape(values))

        b = shake(solution.b) * (solution.problem.intercept != "absent")
        whole = {name: shake(getattr(solution, name)), "b": b}
        alpha = {"alpha": shake(solution.alpha)}
        parts = [alpha, whole, whole | alpha, whole | {"alpha": solution.alpha}][kind]
        yield svmqp.Solution(solution.problem, **parts)


def check_value(certificate, K, objective, slack=0):
    solution = certificate.solution
    assert certificate.lower <= objective + slack
    assert certificate.upper >= objective - slack
    if solution.has_primal:
        value = primal_of(solution, K)
        assert value <= certificate.upper
        error = (value - objective) / max(abs(value), abs(objective), Fraction(1, 10**300))
        if certificate.verdict == "optimal" and objective:
            assert error <= TOL
        elif certificate.verdict == "not_optimal" and not solution.has_dual:
            assert error > TOL


def check_one_problem(seed):
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    plain, problem, shift = random_problem(rng, kind)
    K = np.array(exact_gram(plain.X, plain.kernel), dtype=object)
    with warnings.catch_warnings(action="ignore" if shift else "error"):
        found = svmqp.solve(problem)
    certificates = [svmqp.verify(answer, tol=TOL) for answer in (found, *perturbed(rng, found))]
    assert certificates[0].verdict == "optimal"
    if kind == "logistic":  # Its optimum is irrational, but a value this near it will do.
        near = primal_of(svmqp.solve(plain, tol=1e-11), K)
        for certificate in certificates:
            check_value(certificate, K, near, near / 10**11)
        return True
    if not (truth := proven_truth(plain, K)):
        return False
    objective, scores, w_sum, optima = truth
    for certificate in certificates:
        check_value(certificate, K, objective)
        for b, rho in optima:
            margins, moved = margins_of(plain, scores + b), b - shift * w_sum
            for row in np.flatnonzero(certificate.proven):
                assert certificate.position[row] == position_of(plain, margins[row], rho)
            moved = moved - np.mean(moved) if np.ndim(moved) else moved
            assert np.all(certificate.b_bounds[0] <= moved)
            assert np.all(moved <= certificate.b_bounds[1])
        if certificate.nu and certificate.verdict == "optimal":
            assert (certificate.nu.equivalent_C is None) == (objective == 0)
    return True


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, TRIALS, BATCH))
def test_certificates_claim_nothing_false(first):
    checked = 0
    for seed in range(first, first + BATCH):
        try:
            checked += check_one_problem(seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert checked >= BATCH / 2

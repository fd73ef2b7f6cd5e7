"""On random small integer problems, nothing that a certificate claims is ever false.

Set SVMQP_TRIALS to run more problems than the default.
"""

import math
import os
from fractions import Fraction

import numpy as np
import pytest
from reference import exact_costs, exact_gram, is_witness, loss, position_of, proven_optimum

import svmqp

TRIALS = int(os.environ.get("SVMQP_TRIALS", "300"))
BATCH = 50
TOL = 1e-6


def random_problem(rng):
    """Few distinct values make ties common. Some are shifted, badly scaled, or in thirds."""
    count, width = rng.integers(2, 15), rng.integers(1, 5)
    X = rng.integers(-(reach := rng.choice([1, 3, 9])), reach + 1, (count, width))
    y = np.where(
        X @ rng.normal(size=width) + rng.choice([0, 3]) * rng.normal(size=count) > 0, 1, -1
    )
    y[:2] = 1, -1
    weights = rng.integers(0, 4, count) if rng.random() < 0.3 else np.ones(count, dtype=int)
    weights[:2] = np.maximum(weights[:2], 1)
    match rng.integers(8):
        case 0:
            X = X + 2 ** rng.integers(5, 28)
        case 1:
            X = X * 2.0 ** rng.integers(-14, 15, width)
        case 2:
            X = X.astype(object) * Fraction(1, 3)
    kernel = svmqp.Linear()
    match rng.integers(5):
        case 0:
            kernel = svmqp.Polynomial(
                int(rng.integers(2, 4)), rng.choice([1, 0.25]), rng.integers(2)
            )
        case 1:
            X, kernel = exact_gram(X, kernel), svmqp.Precomputed()
    C = [math.inf, 1, Fraction(1, 10), 0.25, 8, 2.0**-20, 2.0**30][rng.integers(7)]
    problem = svmqp.Classification(X, y, C=C, kernel=kernel, sample_weight=weights)
    return problem, exact_gram(X, kernel), y.tolist(), exact_costs(C, weights.tolist())


def perturbed_answers(rng, problem, exact):
    alpha, b = exact.alpha.astype(float), float(exact.b)
    name = "w" if problem.is_linear else "coefficients"
    normal = getattr(exact, name).astype(float)
    for kind in rng.permutation(5)[:3]:
        size = 10.0 ** rng.choice([-17, -13, -9, -7, -6, -5, -3, -1, 1])

        def shake(values, size=size):
            if rng.random() < 0.3:
                return values * (1 + size * rng.normal())
            return values + size * (np.abs(values).max() or 1) * rng.normal(size=np.shape(values))

        yield [
            {"alpha": shake(alpha)},
            {name: shake(normal), "b": shake(b)},
            {"alpha": shake(alpha), name: shake(normal), "b": shake(b)},
            {"alpha": alpha, name: shake(normal), "b": b},
            {"alpha": shake(alpha), "b": b},
        ][kind]


def relative_errors(solution, K, y, costs, truth):
    """How far from the optimum each supplied half is, in exact arithmetic."""
    problem, values = solution.problem, []

    def half_norm_and_scores(c):
        scores = [sum(k * value for k, value in zip(row, c, strict=True)) for row in K]
        return sum(value * score for value, score in zip(c, scores, strict=True)) / 2, scores

    if solution.has_primal:
        if problem.is_linear:
            w = [Fraction(value) for value in solution.w]
            half_norm, scores = sum(value**2 for value in w) / 2, problem.data.exact() @ w
        else:
            half_norm, scores = half_norm_and_scores([Fraction(c) for c in solution.coefficients])
        slack = 0 if problem.is_hard_margin else loss(y, costs, scores, Fraction(solution.b))
        values.append(half_norm + slack)
    if solution.has_dual:
        alpha = [Fraction(value) for value in solution.alpha]
        c = [a * label for a, label in zip(alpha, y, strict=True)]
        is_feasible = sum(c) == 0 and all(
            0 <= a <= top for a, top in zip(alpha, costs, strict=True)
        )
        values.append(sum(alpha) - half_norm_and_scores(c)[0] if is_feasible else None)
    return [v and abs(v - truth.objective) / max(v, truth.objective) for v in values]


def check_claims(certificate, K, y, costs, truth, alpha_unique):
    assert certificate.lower <= truth.objective <= certificate.upper
    assert certificate.b_bounds[0] <= truth.b_interval[0]
    assert certificate.b_bounds[1] >= truth.b_interval[1]
    for row in np.flatnonzero(certificate.proven):
        for b in truth.b_interval:
            assert certificate.position[row] == position_of(y[row] * (truth.scores[row] + b))
    assert certificate.alpha_unique in (None, alpha_unique)
    solution = certificate.solution
    errors = relative_errors(solution, K, y, costs, truth)
    if certificate.verdict == "optimal":
        assert all(error <= TOL for error in errors if error is not None)
    elif certificate.verdict == "not_optimal" and None not in errors:
        assert max(errors) > TOL or not certificate.kkt["primal_feasibility"].holds


def check_one_problem(seed):
    rng = np.random.default_rng(seed)
    problem, K, y, costs = random_problem(rng)
    try:
        exact = svmqp.solve(problem, solver="exact")
    except svmqp.NotSeparableError as error:
        witness = error.exact_weights
    else:
        witness = None
    if witness is not None:
        assert problem.is_hard_margin
        assert is_witness(K, y, costs, witness)
        with pytest.raises(svmqp.NotSeparableError):
            svmqp.solve(problem)
        return
    truth = proven_optimum(K, y, costs, exact.alpha)
    certificate = svmqp.verify(exact)
    assert certificate.verdict == "optimal"
    assert certificate.lower == certificate.upper == exact.objective == truth.objective
    assert certificate.b_interval == truth.b_interval
    automatic = svmqp.solve(problem)
    assert abs(automatic.objective / truth.objective - 1) <= 1e-9
    answers = [svmqp.Solution(problem, **parts) for parts in perturbed_answers(rng, problem, exact)]
    for answer in (exact, automatic, *answers):
        check_claims(svmqp.verify(answer, tol=TOL), K, y, costs, truth, certificate.alpha_unique)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, TRIALS, BATCH))
def test_certificates_claim_nothing_false(first):
    for seed in range(first, first + BATCH):
        try:
            check_one_problem(seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise

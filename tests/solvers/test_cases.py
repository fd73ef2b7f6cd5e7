"""The exactly solved cases, on which other solvers go wrong."""

import warnings
from fractions import Fraction

import pytest
from reference import position_of
from samples import CASES, case_problem, routes

import svmqp

SOLVABLE = [name for name, case in CASES.items() if case["feasible"]]


def fractions(values):
    return [Fraction(value) for value in values]


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_exact_solver_matches_exactly(name):
    case = CASES[name]
    solution = svmqp.solve(case_problem(case), solver="exact")
    certificate = svmqp.verify(solution)
    assert certificate.verdict == "optimal"
    assert solution.objective == certificate.lower == Fraction(case["objective"])
    assert list(certificate.b_interval) == fractions(case["b_interval"])
    assert certificate.alpha_unique is case["alpha_unique"]
    if case["alpha_unique"]:
        assert list(solution.alpha) == fractions(case["alpha"])
    if "w" in case:
        assert list(solution.w) == fractions(case["w"])
    if "margins" in case:
        assert list(solution.margins) == fractions(case["margins"])
        assert list(certificate.position) == [position_of(m) for m in fractions(case["margins"])]
        assert certificate.proven.all()


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_default_route_is_right(name):
    case = CASES[name]
    solution = svmqp.solve(case_problem(case))
    certificate = svmqp.verify(solution)
    assert solution.objective == pytest.approx(Fraction(case["objective"]), rel=1e-9)
    assert certificate.verdict == "optimal"
    assert certificate.b_interval == pytest.approx(fractions(case["b_interval"]), 1e-6, 1e-9)
    assert certificate.alpha_unique is case["alpha_unique"]
    if "w" in case:
        assert certificate.w_is_zero == (not any(fractions(case["w"])))
    if "margins" in case:
        assert list(certificate.position) == [position_of(m) for m in fractions(case["margins"])]


@pytest.mark.slow
@pytest.mark.parametrize("name", SOLVABLE)
@pytest.mark.parametrize("refine", [True, False])
def test_every_route_is_right_or_says_that_it_is_not(name, refine):
    problem, optimum = case_problem(CASES[name]), Fraction(CASES[name]["objective"])
    for kind, solver in routes(problem):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # Without the finish, a first-order method can crawl for a minute on the tiny margins.
            seconds = None if refine or "cvxpy" in solver else 1
            options = {"solver": solver, "refine": refine, "tol": 1e-6, "time_limit": seconds}
            solution = svmqp.solve(kind(problem), **options)
        assert [w.category for w in caught] == [svmqp.ConvergenceWarning] * (
            solution.status != "optimal"
        )
        if solution.status == "optimal":
            assert solution.objective == pytest.approx(optimum, rel=1e-6)
        certificate = svmqp.verify(solution)
        assert certificate.lower <= optimum <= certificate.upper


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(CASES.keys() - set(SOLVABLE)))
def test_every_route_proves_an_infeasible_case(name):
    problem = case_problem(CASES[name])
    for kind, solver in [*routes(problem), (svmqp.Dual, "exact"), (svmqp.Dual, "auto")]:
        with pytest.raises(svmqp.NotSeparableError):
            svmqp.solve(kind(problem), solver=solver)


@pytest.mark.parametrize("name", [name for name in SOLVABLE if name.startswith(("many", "free"))])
def test_two_valid_optima_are_no_disagreement(name):
    assert svmqp.compare(case_problem(CASES[name])).agree

"""A user's own solver, and the `max_iter` and `options` that every solver shares."""

import itertools
import time
from functools import partial

import numpy as np
import pytest
from family import noisy
from samples import blobs, dual_optimum, gram
from sklearn.svm import SVC

import svmqp

X, Y = blobs(40)
RBF = svmqp.RBF(gamma=0.5)
K = gram(RBF, X)


@pytest.fixture(scope="module")
def problem():
    return svmqp.Classification(X, Y, kernel=RBF)


@pytest.fixture(scope="module")
def optimum():
    return dual_optimum(K, Y, np.ones(40))


def libsvm(problem, accuracy=1e-10):
    model, alpha = SVC(kernel="precomputed", C=problem.C, tol=accuracy).fit(K, Y), np.zeros(40)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return svmqp.Solution(problem, alpha=alpha)


def frank_wolfe(problem):
    """Slow but steady. Each step moves towards the best corner of the feasible set."""
    Q, alpha = K * np.outer(Y, Y), np.zeros(40)
    while True:
        slopes, corner = 1 - Q @ alpha, np.zeros(40)
        rows = [np.flatnonzero(sign == Y) for sign in (1, -1)]
        pairs = np.array([side[np.argsort(-slopes[side])] for side in rows])
        corner[pairs[:, slopes[pairs].sum(axis=0) > 0]] = 1
        way = corner - alpha
        alpha = alpha + min(1, slopes @ way / (way @ Q @ way)) * way
        yield svmqp.Solution(problem, alpha=alpha)


def falls_short(*args, **settings):
    with pytest.warns(svmqp.ConvergenceWarning):
        return svmqp.solve(*args, **settings)


def test_a_function_is_certified(problem, optimum):
    solution = svmqp.solve(problem, solver=libsvm, tol=1e-6, refine=False)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(optimum, rel=1e-6))
    assert (solution.info.solver, solution.info.iterations) == ("libsvm", 1)
    assert solution.info.formulation == "user's formulation"
    np.testing.assert_array_equal(solution.alpha, libsvm(problem).alpha)


def test_options_and_partial_reach_the_function(problem):
    for settings in (
        {"solver": libsvm, "options": {"accuracy": 0.5}},
        {"solver": partial(libsvm, accuracy=0.5)},
    ):
        solution = falls_short(problem, refine=False, **settings)
        assert (solution.status, solution.info.solver) == ("stalled", "libsvm")
        np.testing.assert_array_equal(solution.alpha, libsvm(problem, 0.5).alpha)


def test_refinement_mends_a_rough_answer_and_says_so(problem, optimum):
    solution = svmqp.solve(problem, solver=libsvm, options={"accuracy": 0.5})
    assert solution.objective == pytest.approx(optimum, rel=1e-8)
    assert solution.info.gap_before_refinement > 1e-3
    assert solution.info.refinement_steps > 0


def test_an_endless_generator_is_stopped_at_the_tolerance_and_closed(problem, optimum):
    events = []

    def watched(problem):
        try:
            for solution in frank_wolfe(problem):
                events.append("step")
                yield solution
        finally:
            events.append("closed")

    solution = svmqp.solve(problem, solver=watched, tol=1e-2, refine=False)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(optimum, rel=1e-2))
    assert events == ["step"] * solution.info.iterations + ["closed"]


def test_max_iter_stops_a_generator(problem):
    solution = falls_short(problem, solver=frank_wolfe, max_iter=5, refine=False)
    assert (solution.status, solution.info.iterations) == ("iteration_limit", 5)
    steps = itertools.islice(frank_wolfe(problem), 5)
    assert any(np.array_equal(solution.alpha, step.alpha) for step in steps)


def test_the_time_limit_stops_a_generator(problem):
    def sleepy(problem):
        for solution in frank_wolfe(problem):
            time.sleep(0.02)
            yield solution

    solution = falls_short(problem, solver=sleepy, time_limit=0.2, refine=False)
    assert solution.status == "time_limit"
    assert solution.info.iterations <= 11


def test_the_last_step_of_a_generator_is_always_checked(problem):
    def late(problem):
        yield from [svmqp.Solution(problem, alpha=np.zeros(40))] * 200
        yield libsvm(problem)

    assert svmqp.solve(problem, solver=late, tol=1e-6, refine=False).info.iterations == 201


def test_the_best_step_is_kept(problem):
    def diverging(problem):
        for factor in (0.5, 0.99, 0.2, 1e200):
            yield svmqp.Solution(problem, alpha=factor * libsvm(problem).alpha)

    solution = falls_short(problem, solver=diverging, refine=False)
    np.testing.assert_array_equal(solution.alpha, 0.99 * libsvm(problem).alpha)


def test_a_bare_w_and_b_are_judged(three_points):
    def giving(problem, w):
        return svmqp.Solution(problem, w=w, b=-2)

    settings = {"solver": giving, "refine": False}
    assert svmqp.solve(three_points, options={"w": [0.5, 0.5]}, **settings).status == "optimal"
    wrong = falls_short(three_points, options={"w": [0.6, 0.5]}, **settings)
    assert (wrong.status, list(wrong.w)) == ("stalled", [0.6, 0.5])


@pytest.mark.parametrize(
    "lie",
    [
        lambda problem: svmqp.solve(problem.with_C(0.9)),  # optimal, but for another problem
        lambda problem: svmqp.solve(problem, solver=frank_wolfe, tol=0.3, refine=False),
        lambda problem: svmqp.solve(svmqp.Classification(X, Y, kernel=RBF, intercept="absent")),
    ],
)
def test_a_solvers_own_word_counts_for_nothing(problem, lie):
    assert lie(problem).status == "optimal"
    solution = falls_short(problem, solver=lie, refine=False)
    assert (solution.status, svmqp.verify(solution).verdict) == ("stalled", "not_optimal")


def test_it_can_solve_a_users_own_problem():
    """Kernel ridge regression: (K + I)α = y, with the value ½yᵀα."""
    y, loss = X[:, 0], svmqp.Loss(-np.inf, np.inf, 1)

    def ridge(problem):
        matrix = problem.kernel.matrix(problem.X) + np.diag(1 / problem.costs)
        return svmqp.Solution(problem, alpha=np.linalg.solve(matrix, problem.r))

    own = svmqp.MarginProblem(X, S=np.eye(40), r=y, costs=1, loss=loss, kernel=RBF)
    solution = svmqp.solve(own, solver=ridge, refine=False)
    assert solution.objective == pytest.approx(y @ np.linalg.solve(K + np.eye(40), y) / 2)


def test_it_takes_part_in_a_comparison(problem):
    comparison = svmqp.compare(problem, solvers=["smo", libsvm], refine=False)
    assert comparison.verdict == "agree"
    assert [row.verdict for row in comparison.rows if row.solver == "libsvm"] == ["optimal"]


def test_its_answer_is_saved(problem, tmp_path):
    svmqp.save_solution(svmqp.solve(problem, solver=libsvm), tmp_path / "own.json")
    loaded = svmqp.load_solution(tmp_path / "own.json")
    assert (loaded.status, loaded.info.solver) == ("optimal", "libsvm")


def test_mistakes_in_a_solver_are_named(problem):
    for result in (None, np.zeros(40), iter([{"alpha": 0}])):
        with pytest.raises(svmqp.InputError, match=r"must return or yield a svmqp\.Solution"):
            svmqp.solve(problem, solver=lambda _, result=result: result)
    with pytest.raises(ZeroDivisionError):
        svmqp.solve(problem, solver=lambda _: 1 / 0)
    with pytest.raises(svmqp.InputError, match="gets no start"):
        svmqp.solve(problem, solver=libsvm, start=libsvm(problem))
    assert falls_short(problem, solver=lambda _: iter([]), refine=False).status == "solver_failed"


def problem_for(solver):
    points, values = noisy(80)
    if solver == "blocks":
        return svmqp.Multiclass(points, values.argmax(axis=1), C=10, kernel=RBF)
    loss = "logistic" if solver == "newton" else "hinge"
    return svmqp.Classification(points, values[:, 0] > 0, C=10, loss=loss)


FORMULATIONS = {
    "smo": "dual",
    "coordinate": "dual",
    "blocks": "dual",
    "interior": "soft margin",
    "newton": "soft margin",
}


@pytest.mark.parametrize("solver", [*FORMULATIONS, "osqp", "cvxpy:CLARABEL", "auto"])
def test_max_iter_stops_every_solver(solver):
    solution = falls_short(problem_for(solver), solver=solver, max_iter=2, refine=False)
    assert (solution.status, solution.info.iterations) == ("iteration_limit", 2)
    assert svmqp.verify(solution).verdict == "not_optimal"
    assert svmqp.solve(solution.problem, solver=solver, max_iter=10**6).status == "optimal"


@pytest.mark.parametrize("solver", FORMULATIONS)
def test_a_bundled_solver_names_what_it_solved_and_takes_no_options(solver):
    problem = problem_for(solver)
    assert svmqp.solve(problem, solver=solver).info.formulation == FORMULATIONS[solver]
    with pytest.raises(svmqp.InputError, match="takes no options, but got step"):
        svmqp.solve(problem, solver=solver, options={"step": 1})


@pytest.mark.parametrize("kind", [svmqp.SoftMargin, svmqp.HingeLoss, svmqp.Dual])
def test_a_general_solver_solves_the_formulation_that_it_is_given(kind):
    formulation = kind(problem_for("osqp"))
    assert svmqp.solve(formulation, solver="osqp").info.formulation == formulation.name


def test_the_interior_point_does_not_claim_to_have_solved_the_dual():
    solution = svmqp.solve(svmqp.Dual(problem_for("interior")), solver="interior")
    assert solution.info.formulation == "soft margin"


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("osqp", {"rho": 1e-6, "adaptive_rho": False}),
        ("cvxpy:CLARABEL", {"max_step_fraction": 0.05}),
    ],
)
def test_options_reach_a_general_solver(solver, options):
    settings = {"solver": solver, "tol": 1e-3, "refine": False}
    usual = svmqp.solve(problem_for(solver), **settings)
    settings["max_iter"] = 2 * usual.info.iterations
    assert falls_short(usual.problem, options=options, **settings).status == "iteration_limit"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_iter": 0}, "max_iter"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"options": [1]}, "options must be a dict"),
        ({"options": {"rho": 1}}, "options go to one solver"),
        ({"solver": "osqp", "options": {"no_such_setting": 1}}, "no_such_setting"),
        ({"solver": "cvxpy:CLARABEL", "options": {"no_such_setting": 1}}, "no_such_setting"),
        ({"solver": 3}, "solver must be"),
    ],
)
def test_bad_settings_are_named(problem, settings, cause):
    with pytest.raises(svmqp.InputError, match=cause):
        svmqp.solve(problem, **settings)

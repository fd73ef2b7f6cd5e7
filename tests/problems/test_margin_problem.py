"""A user's own `MarginProblem`, against Clarabel on primals typed by hand."""

import json
import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from family import KINDS, make, noisy
from margins import (
    RBF,
    SHAPES,
    assert_all_rows_agree,
    assert_optimal,
    assert_spoilt_answers_fail,
    assert_survives_saving,
    by_clarabel,
)
from samples import qp_in_cvxpy, solved_by_clarabel
from scipy import sparse

import svmqp

N, LINEAR = 36, svmqp.Linear()
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=N)
RANKS, SIGNS, ONES, YEARS = (
    np.digitize(Y, [-1, 0, 1]),
    np.sign(Y),
    np.ones(N),
    1990.0 + np.arange(N),
)
EYE = np.eye(N)
ARRAYS = {
    "one offset": {"B": ONES[:, None]},
    "no offset": {},
    "g": {"B": np.column_stack([ONES, SIGNS]), "g": np.array([0.5, 1.5])},
    "trend": {"B": np.column_stack([ONES, YEARS]), "r": Y + 0.25 * YEARS},
    "dependent columns": {"B": np.column_stack([ONES, np.eye(3)[np.arange(N) % 3], 0 * ONES])},
    "pairs": {
        "S": (EYE - np.roll(EYE, 1, axis=0)) * np.sign(Y - np.roll(Y, 1))[:, None],
        "r": ONES,
    },
    "dense": {
        "S": rng.normal(size=(50, N)),
        "r": rng.normal(size=50),
        "B": rng.normal(size=(50, 3)),
    },
    "zero costs": {"B": np.column_stack([ONES, X[:, 0]]), "costs": np.arange(N) % 3 / 2},
}


def problem_and_optimum(name, shape="pinball", kernel=RBF, points=X):
    arrays, (loss, typed) = {"S": EYE, "r": Y, "costs": 2} | ARRAYS[name], SHAPES[shape]
    S, r = arrays["S"], arrays["r"]
    B, g = arrays.get("B", np.zeros((len(S), 1))), arrays.get("g")
    if name == "trend":  # The same problem, in offsets that suit Clarabel.
        B, r = np.column_stack([ONES, YEARS - 2000]), Y
    beta = cp.Variable(B.shape[1])

    def rest(f):
        losses = cp.sum(cp.multiply(arrays["costs"], typed(r - S @ f - B @ beta)))
        return losses if g is None else losses + g @ beta

    problem = svmqp.MarginProblem(points, **arrays, loss=loss, kernel=kernel)
    return problem, by_clarabel(X, kernel, rest)[0]


@pytest.mark.parametrize("tau", [0.1, 0.45, 0.9])
def test_quantile_regression(tau):
    loss = svmqp.Loss(lower=tau - 1, upper=tau)
    problem = svmqp.MarginProblem(X, S=np.eye(N), r=Y, costs=2, B=np.ones(N), loss=loss, kernel=RBF)
    solution = svmqp.solve(problem)
    fitted = solution.decision_function(X) + solution.b

    b = cp.Variable()
    optimum, scores = by_clarabel(
        X, RBF, lambda f: 2 * cp.sum(tau * cp.pos(Y - f - b) + (1 - tau) * cp.pos(f + b - Y))
    )
    assert_optimal(solution, optimum)
    assert fitted == pytest.approx(scores + b.value, abs=1e-5)
    assert np.mean(fitted - 1e-9 > Y) <= tau <= np.mean(fitted + 1e-9 > Y)
    assert_spoilt_answers_fail(solution)


@pytest.mark.parametrize("kernel", [RBF, LINEAR], ids=str)
def test_ordinal_regression(kernel):
    row, k = np.divmod(np.arange(N * 3), 3)
    side = np.where(RANKS[row] > k, 1, -1)[:, None]
    S, B = side * np.eye(N)[row], -side * np.eye(3)[k]
    solution = svmqp.solve(svmqp.MarginProblem(X, S=S, r=1, costs=2, B=B, kernel=kernel))

    thresholds = cp.Variable(3)

    def hinges(f):
        above = sum(cp.sum(cp.pos(1 - f[k < RANKS] + thresholds[k])) for k in range(3))
        below = sum(cp.sum(cp.pos(1 + f[k >= RANKS] - thresholds[k])) for k in range(3))
        return 2 * (above + below)

    optimum, scores = by_clarabel(X, kernel, hinges)
    assert_optimal(solution, optimum)
    assert solution.decision_function(X) == pytest.approx(scores, abs=1e-5)
    low, high = svmqp.verify(solution).b_bounds
    assert ((low - 1e-5 <= thresholds.value) & (thresholds.value <= high + 1e-5)).all()
    assert (np.diff(solution.b) > 0).all()
    assert_spoilt_answers_fail(solution)
    assert_all_rows_agree(solution.problem, optimum)


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("shape", ["pinball", "uneven huber"])
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_each_structure_with_each_solver_alone(name, shape, kernel):
    problem, optimum = problem_and_optimum(name, shape, kernel)
    assert_optimal(svmqp.solve(problem), optimum)
    solvers = ["smo", "cvxpy:CLARABEL"]
    if problem.loss.smoothing:
        solvers.append("newton")
    elif kernel == LINEAR:
        solvers.append("interior")
    if kernel == LINEAR and name in ("one offset", "no offset", "pairs"):
        solvers.append("coordinate")
    for solver in solvers:
        assert_optimal(svmqp.solve(problem, solver=solver, tol=1e-6, refine=False), optimum, 2e-6)
    assert_optimal(svmqp.solve(problem, solver="osqp"), optimum)


@pytest.mark.parametrize("name", ARRAYS)
def test_each_structure_rejects_spoilt_answers_and_is_saved(name, tmp_path):
    solution = svmqp.solve(problem_and_optimum(name)[0])
    assert_spoilt_answers_fail(solution)
    assert_survives_saving(solution, tmp_path / "own.json")
    assert "OPTIMAL" in repr(svmqp.verify(solution))
    assert json.loads(json.dumps(solution.to_dict()))["b"] == solution.b.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ARRAYS)
def test_each_structure_has_every_formulation(name):
    problem, optimum = problem_and_optimum(name)
    assert_all_rows_agree(problem, optimum)
    for formulation in (svmqp.SoftMargin(problem), svmqp.LossForm(problem), svmqp.Dual(problem)):
        from_qp = formulation.from_qp(*qp_in_cvxpy(formulation.to_qp()))
        from_cvxpy = formulation.from_cvxpy(solved_by_clarabel(formulation.to_cvxpy()))
        assert [from_qp.objective, from_cvxpy.objective] == pytest.approx([optimum] * 2, rel=1e-6)
        assert "S" in formulation.to_latex()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kernel", "layout"), [(RBF, np.array), (LINEAR, sparse.csr_matrix)], ids=str
)
def test_every_shape_of_loss_with_a_dense_S(shape, kernel, layout):
    problem, optimum = problem_and_optimum("dense", shape, kernel, layout(X))
    assert_optimal(svmqp.solve(problem), optimum)


@pytest.mark.parametrize("shape", [name for name in SHAPES if "mirrored" not in name])
def test_every_shape_of_loss_with_g(shape):
    (loss, typed), B, g = SHAPES[shape], np.column_stack([ONES, YEARS]), np.array([9, 18_100])
    beta = cp.Variable(2)  # for the columns 1 and year − 2000
    optimum, _ = by_clarabel(
        X,
        RBF,
        lambda f: cp.sum(typed(Y - f - beta[0] - beta[1] * (YEARS - 2000))) + [9, 100] @ beta,
    )
    problem = svmqp.MarginProblem(X, S=EYE, r=Y, costs=1, B=B, g=g, loss=loss, kernel=RBF)
    assert_optimal(svmqp.solve(problem), optimum)


@pytest.mark.parametrize(("first", "step"), [(1990, 1), (738_000, 1), (1.7e9, 86_400), (1.7e9, 60)])
@pytest.mark.parametrize("kernel", [LINEAR, RBF], ids=str)
def test_a_trend_in_years_days_or_seconds(first, step, kernel):
    B = np.column_stack([ONES, first + step * np.arange(N)])
    loss, optimum = SHAPES["pinball"][0], problem_and_optimum("trend", kernel=kernel)[1]
    r = Y + 0.25 * np.arange(N)
    problem = svmqp.MarginProblem(X, S=EYE, r=r, costs=2, B=B, loss=loss, kernel=kernel)
    assert_optimal(svmqp.solve(problem, tol=1e-7), optimum, rel=2e-7)


def test_a_row_with_no_cost_has_no_effect():
    arrays = {"S": EYE, "costs": np.append(0, ONES[1:]), "B": ONES, "loss": svmqp.Loss(-1, 1)}
    plain = svmqp.solve(svmqp.MarginProblem(X, r=Y, **arrays))
    wild = svmqp.solve(svmqp.MarginProblem(X, r=np.append(1e12, Y[1:]), **arrays))
    assert [*wild.w, *wild.b, wild.alpha[0]] == pytest.approx([*plain.w, *plain.b, 0])


def test_a_constraint_that_is_far_from_active_excuses_no_error():
    """w = 0 has the value 0, and w = −10 has 60."""
    problem = svmqp.MarginProblem([[1], [2]], S=np.eye(2), r=[0, -1e9], costs=1)
    assert svmqp.verify(svmqp.Solution(problem, w=[0])).verdict == "optimal"
    assert svmqp.verify(svmqp.Solution(problem, w=[-10])).verdict == "not_optimal"


def test_the_textbook_svm_as_arrays_is_solved_exactly():
    y = np.array([1, 1, -1])
    for costs in (1, math.inf):
        problem = svmqp.MarginProblem([[3, 3], [4, 3], [1, 1]], S=np.diag(y), r=1, costs=costs, B=y)
        solution = svmqp.solve(problem, solver="exact")
        assert [*solution.w, *solution.b] == [Fraction(1, 2), Fraction(1, 2), -2]
        assert "OPTIMAL" in repr(svmqp.verify(solution))


def test_fractions_are_saved_exactly(tmp_path):
    """Only α = 1/3 for each row is feasible, so a rounded cost or g would leave nothing."""
    arrays = {"S": np.eye(5), "r": 0, "costs": Fraction(1, 3), "B": np.ones(5), "g": Fraction(5, 3)}
    solution = svmqp.solve(svmqp.MarginProblem([[Fraction(k, 7)] for k in range(5)], **arrays))
    assert_optimal(solution, -((10 / 21) ** 2) / 2)
    assert_survives_saving(solution, tmp_path / "thirds.json")


def built_in_problems():
    points, values = noisy(24)
    weights = np.arange(24) % 4 / 3
    for kernel in (LINEAR, RBF):
        settings = {"kernel": kernel, "sample_weight": weights}
        yield svmqp.OneClass(points + 2, nu=0.3, **settings)
        yield svmqp.NuRegression(points, values[:, 0], C=2, nu=0.3, **settings)
        yield make("nu", points, values, **settings)
        for kind in (kind for kind in KINDS if kind != "nu"):
            for intercept, scaling in (("free", 1), ("absent", 1), ("penalised", 3)):
                mode = {"intercept": intercept, "intercept_scaling": scaling}
                yield make(kind, points, values, C=2, **settings, **mode)
    yield svmqp.Classification(points, values[:, 0] > 0, C=math.inf, kernel=RBF)
    settings = {"kernel": svmqp.Precomputed(), "intercept": "penalised"}
    yield svmqp.Classification(points @ points.T, values[:, 0] > 0, **settings)


@pytest.mark.parametrize("problem", list(built_in_problems()), ids=repr)
def test_the_standard_form_has_the_same_optimum(problem):
    optimum, form = svmqp.solve(problem).objective, problem.standard_form()
    assert_optimal(svmqp.solve(form), optimum, rel=1e-8)
    if not isinstance(problem, svmqp.Multiclass):
        arrays = {name: getattr(form, name) for name in ("S", "r", "costs", "B", "g", "loss")}
        rebuilt = svmqp.MarginProblem(form.X, **arrays, kernel=form.kernel)
        assert_optimal(svmqp.solve(rebuilt), optimum, rel=1e-8)


def test_the_standard_forms_arrays_are_those_of_the_manual():
    points, y = [[0], [1]], np.array([3, 5])
    form = svmqp.NuRegression(points, y, C=3, nu=0.25).standard_form()
    assert form.S.toarray().tolist() == [[1, 0], [0, 1], [-1, 0], [0, -1]]
    assert form.B.tolist() == [[1, 1], [1, 1], [-1, 1], [-1, 1]]
    assert [list(form.r), list(form.costs), list(form.g)] == [[3, 5, -3, -5], [3] * 4, [0, 1.5]]
    form = svmqp.OneClass(points, nu=0.25).standard_form()
    assert [list(form.r), form.B.tolist(), list(form.g)] == [[0, 0], [[-1], [-1]], [-0.5]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"S": EYE[:, 1:]}, r"S needs .* 36 points, but its shape is \(36, 35\)"),
        ({"S": EYE * np.nan}, "S at row 0, column 0 .* is NaN"),
        ({"r": Y[1:]}, "r needs one entry per row of S, 36 in all"),
        ({"r": math.inf}, "r at row 0 .* is infinite"),
        ({"costs": ONES[1:]}, "costs needs one entry per row of S"),
        ({"costs": 1 - 2 * EYE[7]}, r"costs is negative \(-1\) at row 7"),
        ({"costs": 0}, "Every cost is zero"),
        ({"costs": math.inf}, "costs must be finite"),
        ({"B": np.ones((2, N))}, "B needs one row per row of S, 36 in all, but it has 2"),
        ({"B": np.ones((N, 201))}, "B has 201 columns"),
        ({"g": [1, 2]}, "g needs one entry per column of B"),
        ({"B": None, "g": 1}, "g goes with B"),
        ({"g": N + 0.001}, "B'alpha = g is impossible"),
        ({"g": -0.001}, "B'alpha = g is impossible"),
        ({"B": 0 * ONES, "g": 1}, "B'alpha = g is impossible"),
        ({"B": np.ones((N, 2)), "g": [1, 2], "loss": "least-squares"}, "B'alpha = g is impossible"),
        ({"B": np.column_stack([ONES, YEARS]), "g": [2, 2 * 2025]}, "B'alpha = g is impossible"),
        ({"loss": "pinball"}, "give a svmqp.Loss"),
    ],
)
def test_bad_arrays_are_named(change, cause):
    with pytest.raises(svmqp.InputError, match=cause):
        svmqp.MarginProblem(X, **{"S": EYE, "r": Y, "costs": 1, "B": ONES} | change)


def test_the_arrays_are_copied():
    S, r, B = sparse.csr_matrix(EYE), Y.copy(), ONES.copy()
    problem = svmqp.MarginProblem(X, S=S, r=r, costs=2, B=B, loss=SHAPES["pinball"][0], kernel=RBF)
    S.data[:], r[:], B[:] = 5, 5, 5
    assert_optimal(svmqp.solve(problem), problem_and_optimum("one offset")[1])

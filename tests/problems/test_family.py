"""Regression, ν, several classes, the other losses and the intercept modes, by every route."""

import json
import warnings
from fractions import Fraction

import numpy as np
import pytest
from family import KINDS, MULTICLASS_LOSSES, exact, make, noisy, primal_of
from matplotlib.mathtext import MathTextParser
from samples import gram, qp_in_cvxpy, solved_by_clarabel
from scipy import sparse

import svmqp

RBF = svmqp.RBF(gamma=0.5)
WEIGHTS = np.arange(36) % 3
VARIANTS = {
    "linear": {},
    "rbf, weighted": {"kernel": RBF, "sample_weight": WEIGHTS},
    "absent, weighted": {"intercept": "absent", "sample_weight": WEIGHTS},
    "rbf, penalised": {"kernel": RBF, "intercept": "penalised", "intercept_scaling": 2},
    "penalised": {"intercept": "penalised", "intercept_scaling": 0.5},
}
EVERY = [
    pytest.param(kind, settings, id=f"{kind}, {name}")
    for kind in KINDS
    for name, settings in VARIANTS.items()
    if not (kind == "nu" and "intercept" in settings)
]


def value_of(solution):
    """The primal value, by code that shares nothing with svmqp."""
    problem = solution.problem
    return float(primal_of(solution, exact(gram(problem.kernel, problem.X))))


def bundled_solvers(problem):
    if problem.loss == "logistic":
        return ["newton"]
    if isinstance(problem, svmqp.Multiclass):
        return ["interior", "blocks"]
    on_primal = ["newton"] if "square" in problem.loss else ["interior"] * problem.is_linear
    takes_coordinates = problem.is_linear and not isinstance(problem, svmqp.NuClassification)
    return ["smo", *on_primal, *["coordinate"] * takes_coordinates]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), EVERY)
def test_the_written_forms_share_one_optimum(kind, settings):
    """Clarabel solves each one as it is written, with no finish to hide a mistake."""
    problem = make(kind, *noisy(), C=2, **settings)
    optimum = value_of(svmqp.solve(problem))
    scales = {svmqp.SoftMargin: 1, svmqp.LossForm: 1 if kind == "nu" else 72, svmqp.Dual: 1}
    for form, scale in scales.items():
        formulation = form(problem)
        model = formulation.to_cvxpy()
        if kind == "logistic":
            model.solve(solver="CLARABEL")
        else:
            solved_by_clarabel(model)
            qp = formulation.to_qp()
            x, y = qp_in_cvxpy(qp)
            assert (len(x), len(y)) == formulation.size
            sign = -1 if form is svmqp.Dual else scale
            assert sign * (x @ qp.P @ x / 2 + qp.q @ x) == pytest.approx(optimum, rel=1e-7)
            assert svmqp.verify(formulation.from_qp(x, y)).verdict == "optimal"
        assert scale * model.value == pytest.approx(optimum, rel=1e-6)
        assert svmqp.verify(formulation.from_cvxpy(model)).verdict == "optimal"


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), EVERY)
def test_each_solver_gets_there_alone_and_from_a_start(kind, settings):
    problem = make(kind, *noisy(), C=2, **settings)
    start = svmqp.solve(make(kind, *noisy(), C=1, nu=0.7, **settings))
    optimum = value_of(svmqp.solve(problem))
    for solver in [*bundled_solvers(problem), "cvxpy:CLARABEL" if kind == "logistic" else "osqp"]:
        raw = svmqp.solve(problem, solver=solver, refine=False, tol=1e-6)
        assert raw.info.finish_steps == 0
        assert value_of(raw) == pytest.approx(optimum, rel=1e-6)
        warm = svmqp.solve(problem, solver=solver, start=start)
        assert value_of(warm) == pytest.approx(optimum, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_compare_agrees_and_prints(kind):
    comparison = svmqp.compare(make(kind, *noisy()))
    assert comparison.agree
    rows = [row for row in comparison.rows if row.formulation != "hard margin"]
    assert len({row.formulation for row in rows}) == 3
    assert all(row.verdict == "optimal" and row.distance_w < 1e-4 for row in rows)
    assert all(row.distance_b < 1e-4 for row in rows)
    assert "AGREE" in repr(comparison)
    json.dumps(comparison.reference.certificate.to_dict(), allow_nan=False)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "settings"), EVERY)
def test_the_latex_parses(kind, settings):
    for form in (svmqp.SoftMargin, svmqp.LossForm, svmqp.Dual):
        text = form(make(kind, *noisy(), **settings)).to_latex()
        assert ("s^2" in text) == (settings.get("intercept") == "penalised")
        spellings = {"&": "", r"\tfrac": r"\frac", r"\lVert": r"\|", r"\rVert": r"\|"}
        for old, new in (spellings | {r"\le ": r"\leq ", r"\ge ": r"\geq "}).items():
            text = text.replace(old, new)
        for line in text.splitlines()[1:-1]:
            MathTextParser("path").parse(f"${line.removesuffix(chr(92) * 2)}$")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_wrong_answer_is_rejected(kind):
    X, values = noisy()
    problem = make(kind, X, values)
    best = svmqp.solve(problem)
    whole = {"alpha": best.alpha, "w": best.w, "b": best.b}
    assert not svmqp.verify(svmqp.Solution(problem, **whole)).kkt.failed
    nudged, row = best.alpha.copy(), np.unravel_index(best.alpha.argmax(), best.alpha.shape)
    nudged[row] *= 0.5
    shift = np.arange(3) * 0.3 if kind in MULTICLASS_LOSSES else 0.3
    other = svmqp.solve(make(kind, X, values, C=0.1, nu=0.7))
    wrong = [
        (whole | {"w": 1.1 * best.w}, "stationarity_w"),
        (whole | {"alpha": nudged}, "stationarity_b"),
        (whole | {"xi": best.xi - 0.1}, "primal_feasibility"),
        (whole | {"b": best.b + shift}, None),
        ({"alpha": other.alpha}, "stationarity_rho" if kind == "nu" else None),
        ({"w": other.w, "b": other.b}, None),
    ]
    if kind != "least-squares":
        wrong.append(({"alpha": -best.alpha}, "dual_feasibility"))
    for parts, condition in wrong:
        certificate = svmqp.verify(svmqp.Solution(problem, **parts))
        assert certificate.verdict == "not_optimal"
        assert certificate.lower <= value_of(best) + 1e-12
        assert certificate.upper >= value_of(best) - 1e-9
        assert not certificate.kkt[condition].holds if condition else certificate.kkt.failed


def test_the_optimum_of_one_multiclass_loss_fails_the_other():
    for own, other in (MULTICLASS_LOSSES, MULTICLASS_LOSSES[::-1]):
        answer = svmqp.solve(make(other, *noisy()))
        certificate = svmqp.verify(svmqp.Solution(make(own, *noisy()), alpha=answer.alpha))
        assert certificate.verdict == "not_optimal"
        assert certificate.kkt["dual_feasibility"].holds == (own == "weston-watkins")


@pytest.mark.parametrize("kind", KINDS)
def test_the_rows_shares_add_up_to_the_gap(kind):
    problem = make(kind, *noisy())
    best = svmqp.solve(problem)
    moved = best.b + (np.arange(3) / 5 if kind in MULTICLASS_LOSSES else 0.2)
    certificate = svmqp.verify(svmqp.Solution(problem, alpha=best.alpha, w=best.w, b=moved))
    assert certificate.gap_share.shape == (36,)
    assert certificate.gap_share.sum() == pytest.approx(certificate.primal - certificate.dual)


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_of_two_is_a_duplicate_row_and_sparse_is_dense(kind):
    X, values = noisy()
    rows = np.repeat(np.arange(36), WEIGHTS)
    weighted = svmqp.solve(make(kind, X, values, sample_weight=WEIGHTS))
    wide = sparse.hstack([X[rows], sparse.csr_matrix((len(rows), 4000))])
    for points in (X[rows], wide):
        repeated = svmqp.solve(make(kind, points, values[rows]))
        assert repeated.objective == pytest.approx(weighted.objective, rel=2e-9)
        assert repeated.w[..., :3] == pytest.approx(weighted.w, abs=1e-4)


def test_a_regression_solved_by_hand():
    """The flattest line within 1 of (0, 0) and (4, 6) has the slope 1, and (2, 3.5) is inside."""
    problem = svmqp.Regression([[0], [4], [2]], [0, 6, 3.5], C=10, epsilon=1)
    certificate = svmqp.verify(solution := svmqp.solve(problem))
    assert (solution.w[0], solution.b, solution.objective) == pytest.approx((1, 1, 0.5))
    assert solution.coefficients == pytest.approx([-0.25, 0.25, 0])
    assert list(certificate.position) == ["on_tube", "on_tube", "inside_tube"]
    assert list(certificate.support) == ["free", "free", "none"]
    assert solution.predict([[10]]) == pytest.approx([11])
    assert svmqp.verify(svmqp.Solution(problem, alpha=[-0.25, 0.25, 0])).verdict == "optimal"
    cheap = svmqp.verify(svmqp.solve(problem.with_C(Fraction(1, 8))))
    assert cheap.solution.w == pytest.approx([0.5])
    assert cheap.b_interval == pytest.approx((1.5, 3))


@pytest.mark.parametrize("kernel", [svmqp.Linear(), RBF])
@pytest.mark.parametrize("epsilon", [1, 2.5])
def test_a_fit_with_no_support_vector_is_a_constant(kernel, epsilon):
    problem = svmqp.Regression([[0], [1], [2]], [4, 6, 5], epsilon=epsilon, kernel=kernel)
    certificate = svmqp.verify(solution := svmqp.solve(problem))
    assert (certificate.verdict, certificate.w_is_zero) == ("optimal", True)
    assert certificate.counts["none"] == 3
    assert list(solution.predict([[0], [9]])) == [5, 5]
    assert certificate.b_interval == (6 - epsilon, 4 + epsilon)
    assert "constant" in repr(certificate)
    assert svmqp.compare(problem).agree
    outside = svmqp.Solution(problem, alpha=[0, 0, 0], b=4.1 + epsilon)
    assert svmqp.verify(outside).verdict == "not_optimal"


def test_a_tiny_optimum_is_not_taken_for_zero():
    """The optimum is w = 1e-9, so twice that is far off, though its value is only 2e-18."""
    problem = svmqp.Regression([[0], [2e9]], [0, 4], epsilon=1)
    assert svmqp.solve(problem).objective == pytest.approx(5e-19, rel=1e-9)
    assert svmqp.verify(svmqp.Solution(problem, w=[2e-9], b=0)).verdict == "not_optimal"


@pytest.mark.parametrize("loss", MULTICLASS_LOSSES)
def test_two_classes_as_a_multiclass_are_the_binary_svm_with_twice_the_cost(loss):
    X, values = noisy()
    binary = svmqp.solve(svmqp.Classification(X, values[:, 0] > 0, C=2))
    both = svmqp.solve(svmqp.Multiclass(X, values[:, 0] > 0, C=1, loss=loss))
    assert both.w[1] - both.w[0] == pytest.approx(binary.w, abs=1e-7)
    assert 2 * both.objective == pytest.approx(binary.objective, rel=2e-9)
    assert list(svmqp.verify(both).position) == list(svmqp.verify(binary).position)
    assert list(svmqp.verify(both).support) == list(svmqp.verify(binary).support)


def test_least_squares_is_one_linear_system():
    X, values = noisy()
    A, y = np.column_stack([X, np.ones(36)]), np.where(values[:, 0] > 0, 1, -1)
    theta = np.linalg.solve(6 * A.T @ A + np.diag([1, 1, 1, 0]), 6 * A.T @ y)
    solution = svmqp.solve(make("least-squares", X, values, C=3))
    assert [*solution.w, solution.b] == pytest.approx(theta)


@pytest.mark.parametrize("kind", KINDS)
def test_a_time_limit_gives_an_honest_answer(kind):
    problem = make(kind, *noisy(600), C=100, kernel=RBF)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        solution = svmqp.solve(problem, time_limit=1e-6)
    assert (solution.status, len(caught)) == ("time_limit", 1)


X, VALUES = noisy()
REFUSALS = {
    "not a quadratic program": lambda: svmqp.Dual(make("logistic", X, VALUES)).to_qp(),
    "OSQP cannot take": lambda: svmqp.solve(make("logistic", X, VALUES), solver="osqp"),
    "pair steps": lambda: svmqp.solve(make("crammer-singer", X, VALUES), solver="smo"),
    "only a Classification": lambda: svmqp.solve(make("nu", X, VALUES), solver="exact"),
    "Use LossForm": lambda: svmqp.HingeLoss(make("squared-hinge", X, VALUES)),
    "The hard margin is for": lambda: svmqp.HardMargin(make("regression", X, VALUES)),
    "C must be finite": lambda: make("logistic", X, VALUES, C=np.inf),
    "epsilon must be": lambda: make("regression", X, VALUES, epsilon=-1),
    "y at row 1.*NaN": lambda: svmqp.Regression([[0], [1]], [0, np.nan]),
    "one entry per row": lambda: svmqp.Regression([[0], [1]], [0, 1, 2]),
    "loss must be one of": lambda: svmqp.Multiclass(X, VALUES.argmax(1), loss="hinge"),
    "intercept must be one of": lambda: make("hinge", X, VALUES, intercept="small"),
    "intercept_scaling goes with": lambda: make("hinge", X, VALUES, intercept_scaling=2),
    "use Regression": lambda: svmqp.Multiclass(np.eye(300), np.arange(300) / 7),
    "class 2 is zero": lambda: make("weston-watkins", X, VALUES, class_weight={2: 0}),
    "b must be 0": lambda: svmqp.Solution(
        make("hinge", X, VALUES, intercept="absent"), w=[1, 1, 1], b=1
    ),
    r"shape \(36, 3\)": lambda: svmqp.Solution(
        make("weston-watkins", X, VALUES), alpha=np.ones(36)
    ),
    "give b along": lambda: svmqp.Solution(make("weston-watkins", X, VALUES), w=np.eye(3)),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_the_error_names_the_cause(words):
    with pytest.raises(svmqp.InputError, match=words):
        REFUSALS[words]()

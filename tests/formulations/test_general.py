"""The general formulations, against the textbook ones and against primals typed by hand."""

import copy
import inspect
import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from family import KINDS, make, noisy
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose, assert_array_equal
from samples import KERNELS, blobs, gram, qp_in_cvxpy, solved_by_clarabel

import svmqp
from svmqp.formulations.general import GeneralDual, GeneralLossForm, GeneralSoftMargin

INF = math.inf
PAIRS = [
    (svmqp.HardMargin, GeneralSoftMargin, INF),
    (svmqp.SoftMargin, GeneralSoftMargin, INF),
    (svmqp.SoftMargin, GeneralSoftMargin, 2),
    (svmqp.HingeLoss, GeneralLossForm, 2),
    (svmqp.Dual, GeneralDual, INF),
    (svmqp.Dual, GeneralDual, 2),
]


def assert_same_solution(first, second, tol):
    assert first.given == second.given
    for name in first.given:
        assert_allclose(getattr(first, name), getattr(second, name), rtol=tol, atol=tol)


@pytest.mark.parametrize(("kind", "general_kind", "C"), PAIRS)
@pytest.mark.parametrize("kernel", KERNELS[::2], ids=repr)
@pytest.mark.parametrize("weights", [None, np.arange(12) % 3 / 2], ids=["plain", "weighted"])
def test_the_textbook_and_the_general_file_agree(kind, general_kind, C, kernel, weights):
    problem = svmqp.Classification(*blobs(12, apart=2), C=C, kernel=kernel, sample_weight=weights)
    textbook, general = kind(problem), general_kind(problem)
    qp, other = textbook.to_qp(), general.to_qp()
    assert (qp.variables, qp.constraints) == (other.variables, other.constraints)
    assert_array_equal(qp.P.toarray(), other.P.toarray())
    assert_array_equal(qp.A.toarray(), other.A.toarray())
    for name in "qlu":
        assert_array_equal(getattr(qp, name), getattr(other, name))

    x, y = qp_in_cvxpy(qp)
    assert_same_solution(textbook.from_qp(x), general.from_qp(x), 1e-12)
    assert_same_solution(solution := textbook.from_qp(x, y), general.from_qp(x, y), 1e-12)
    for part, same in zip(textbook.qp_point(solution), general.qp_point(solution), strict=True):
        assert_allclose(part, same, atol=1e-12)

    model, other_model = (solved_by_clarabel(one.to_cvxpy()) for one in (textbook, general))
    assert model.value == pytest.approx(other_model.value, rel=1e-9)
    assert_same_solution(textbook.from_cvxpy(model), general.from_cvxpy(other_model), 1e-6)


X, VALUES = noisy(18)
TARGETS, LABELS = VALUES[:, 0], np.sign(VALUES[:, 0])
WEIGHTS, ONES = (np.arange(18) + 1) % 3, np.ones(18)
RBF = svmqp.RBF(gamma=0.5)


def huber(slack, slope):
    """The one-sided loss with smoothing 1/2, for a slack that is not negative."""
    return cp.huber(slack, slope / 2)


# Each gives a problem, and its objective less ½‖w‖² in the scores f = Φw.


def one_class(kernel, f):
    rho = cp.Variable()
    problem = svmqp.OneClass(X, nu=0.3, kernel=kernel, sample_weight=WEIGHTS)
    return problem, WEIGHTS @ cp.pos(rho - f) - 0.3 * WEIGHTS.sum() * rho


def nu_regression(kernel, f):
    b, epsilon = cp.Variable(), cp.Variable()
    problem = svmqp.NuRegression(X, TARGETS, C=2, nu=0.4, kernel=kernel, sample_weight=WEIGHTS)
    outside = cp.pos(cp.abs(TARGETS - f - b) - epsilon)
    return problem, 2 * (0.4 * WEIGHTS.sum() * epsilon + WEIGHTS @ outside)


def ordinal(kernel, f):
    rank, thresholds = np.digitize(TARGETS, [-0.5, 0.5]), cp.Variable(2)
    sides = np.array([np.where(rank > level, 1, -1) for level in range(2)])
    S = np.vstack([np.diag(side) for side in sides])
    B = -np.repeat(np.eye(2), 18, axis=0) * sides.reshape(-1, 1)
    hinges = [cp.pos(1 - cp.multiply(sides[k], f - thresholds[k])) for k in range(2)]
    return svmqp.MarginProblem(X, S=S, r=1, costs=2, B=B, kernel=kernel), 2 * cp.sum(sum(hinges))


def quantile_with_a_trend(kernel, f):
    B, loss = np.column_stack([ONES, np.arange(18)]), svmqp.Loss(-0.3, 0.7)
    problem = svmqp.MarginProblem(
        X, S=np.eye(18), r=TARGETS, costs=WEIGHTS, B=B, g=[0.5, 1], loss=loss, kernel=kernel
    )
    beta = cp.Variable(2)
    errors = TARGETS - f - B @ beta
    return problem, WEIGHTS @ cp.maximum(0.7 * errors, -0.3 * errors) + beta[0] / 2 + beta[1]


def ranked_pairs(kernel, f):
    better, worse = np.argsort(TARGETS)[11:], np.argsort(TARGETS)[4:11]
    S = np.vstack([np.eye(18)[better] - np.eye(18)[worse], np.zeros(18)])
    last_is_empty = np.append(np.ones(7), 0)
    problem = svmqp.MarginProblem(X, S=S, r=last_is_empty, costs=last_is_empty, kernel=kernel)
    return problem, cp.sum(cp.pos(1 - f[better] + f[worse]))


def logistic_with_targets(kernel, f):
    problem = svmqp.MarginProblem(
        X, S=np.diag(LABELS), r=TARGETS, costs=WEIGHTS, loss="logistic", kernel=kernel
    )
    return problem, WEIGHTS @ cp.logistic(TARGETS - cp.multiply(LABELS, f) - 1)


LOSSES = {
    svmqp.Loss(0, 3): lambda xi: 3 * cp.pos(xi),
    svmqp.Loss(-0.3): lambda xi: cp.maximum(xi, -0.3 * xi),
    svmqp.Loss(-2, 0): lambda xi: 2 * cp.neg(xi),
    svmqp.Loss(smoothing=0.5): lambda xi: huber(cp.pos(xi), 1),
    svmqp.Loss(0, INF, 2): lambda xi: cp.pos(xi) ** 2 / 4,
    svmqp.Loss(-0.5, 0.5, 0.5): lambda xi: cp.huber(xi, 0.25),
    svmqp.Loss(-0.25, 2, 0.5): lambda xi: huber(cp.pos(xi), 2) + huber(cp.neg(xi), 0.25),
    svmqp.Loss(-INF, 1, 0.5): lambda xi: huber(cp.pos(xi), 1) + cp.neg(xi) ** 2,
    svmqp.Loss(-1, 0, 0.5): lambda xi: huber(cp.neg(xi), 1),
}


def with_loss(loss):
    def case(kernel, f):
        b, settings = cp.Variable(), {"intercept": "penalised", "intercept_scaling": 2}
        problem = svmqp.Regression(
            X,
            TARGETS,
            C=2,
            epsilon=0.25,
            loss=loss,
            kernel=kernel,
            sample_weight=WEIGHTS,
            **settings,
        )
        errors = TARGETS - f - b
        losses = LOSSES[loss](errors - 0.25) + LOSSES[loss](-errors - 0.25)
        return problem, 2 * WEIGHTS @ losses + b**2 / 8

    return pytest.param(case, id=repr(loss))


CASES = [one_class, nu_regression, ordinal, quantile_with_a_trend, ranked_pairs]
CASES += [logistic_with_targets, *map(with_loss, LOSSES)]


def assert_is_optimal_in(qp, x, y):
    assert_allclose(qp.P @ x + qp.q + qp.A.T @ y, 0, atol=1e-4)
    # This holds exactly when Ax is feasible, and y has the right signs and is complementary.
    assert_allclose(np.clip(qp.A @ x + y, qp.l, qp.u), qp.A @ x, atol=1e-4)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kernel", [svmqp.Linear(), RBF], ids=repr)
def test_every_formulation_has_the_value_of_a_primal_typed_by_hand(case, kernel):
    Phi = np.linalg.cholesky(gram(kernel, X)) if kernel == RBF else X
    w = cp.Variable(Phi.shape[1])
    problem, rest = case(kernel, Phi @ w)
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + rest)).solve(solver="CLARABEL")
    expected = pytest.approx(optimum, rel=1e-6, abs=1e-6)
    has_C = isinstance(problem, svmqp.Regression | svmqp.NuRegression)
    scales = {svmqp.SoftMargin: 1, svmqp.LossForm: 18 * 2 if has_C else 1, svmqp.Dual: 1}
    for kind, scale in scales.items():
        formulation = kind(problem)
        model = formulation.to_cvxpy()
        assert scale * model.solve(solver="CLARABEL") == expected
        assert formulation.from_cvxpy(model).objective == expected
        if problem.loss == "logistic":
            continue
        qp = formulation.to_qp()
        x, y = qp_in_cvxpy(qp)
        assert (len(x), len(y)) == formulation.size
        assert (-1 if kind is svmqp.Dual else scale) * (x @ qp.P @ x / 2 + qp.q @ x) == expected
        assert formulation.from_qp(x, y).objective == expected
        assert svmqp.verify(formulation.from_qp(x, y)).verdict == "optimal"


@pytest.mark.parametrize("case", [case for case in CASES if case is not logistic_with_targets])
def test_an_optimum_of_one_formulation_is_an_optimum_of_the_others(case):
    problem, _ = case(RBF, cp.Variable(18))
    primal = svmqp.SoftMargin(problem)
    by_qp = primal.from_qp(*qp_in_cvxpy(primal.to_qp()))
    by_cvxpy = primal.from_cvxpy(solved_by_clarabel(primal.to_cvxpy()))
    for formulation in (primal, svmqp.LossForm(problem), svmqp.Dual(problem)):
        for solution in (by_qp, by_cvxpy):
            assert_is_optimal_in(formulation.to_qp(), *formulation.qp_point(solution))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "logistic"])
def test_a_standard_form_has_the_qps_of_its_problem(kind):
    problem = make(kind, X, VALUES, sample_weight=WEIGHTS)
    for formulate in (svmqp.SoftMargin, svmqp.Dual):
        values = []
        for formulation in (formulate(problem), formulate(problem.standard_form())):
            qp = formulation.to_qp()
            solution = formulation.from_qp(*qp_in_cvxpy(qp))
            assert_is_optimal_in(qp, *formulation.qp_point(solution))
            values += [solution.objective, solved_by_clarabel(formulation.to_cvxpy()).value]
        assert values == pytest.approx([values[0]] * 4, rel=1e-7)


def test_a_hard_margin_can_be_written_as_a_margin_problem(three_points):
    problem = three_points.with_C(INF).standard_form()
    for formulation in (svmqp.SoftMargin(problem), svmqp.Dual(problem)):
        solution = formulation.from_cvxpy(solved_by_clarabel(formulation.to_cvxpy()))
        assert_allclose(solution.alpha, [0.25, 0, 0.25], atol=1e-7)
        assert r"\infty" not in formulation.to_latex()


@pytest.mark.parametrize("kind", [svmqp.SoftMargin, svmqp.HingeLoss, svmqp.LossForm, svmqp.Dual])
def test_the_class_is_the_same_for_every_problem(kind, three_points):
    formulation = kind(svmqp.OneClass(X))
    expected = formulation.to_qp().to_dict()
    moved = kind(three_points).with_problem(formulation.problem)
    for same in (copy.copy(formulation), pickle.loads(pickle.dumps(formulation)), moved):
        assert type(same) is kind
        assert same.to_qp().to_dict() == expected


def test_special_cases_are_instances_of_the_wider_class(three_points):
    assert isinstance(svmqp.HardMargin(three_points), svmqp.SoftMargin)
    assert isinstance(svmqp.HingeLoss(three_points), svmqp.LossForm)


@pytest.mark.parametrize("kind", [svmqp.HardMargin, svmqp.SoftMargin, svmqp.HingeLoss, svmqp.Dual])
def test_a_textbook_class_shows_the_whole_problem_in_its_source(kind):
    source = inspect.getsource(kind)
    for text in ("P = ", "q = ", "A = ", "l = ", "u = ", "cp.Variable", "cp.Problem", r"\quad &"):
        assert text in source


def test_few_constraints_on_many_points_need_no_large_gram_matrix():
    points = np.arange(20_000.0)[:, np.newaxis]
    S = np.eye(1, 20_000, 7) - np.eye(1, 20_000, 4)
    problem = svmqp.MarginProblem(points, S=S, r=1, costs=1)
    assert_array_equal(svmqp.Dual(problem).to_qp().P.toarray(), [[9]])


@pytest.mark.parametrize("case", CASES)
def test_the_latex_of_new_problems_parses(case):
    problem, _ = case(RBF, cp.Variable(18))
    spellings = {"&": "", r"\tfrac": r"\frac", r"\lVert": r"\|", r"\rVert": r"\|"}
    spellings |= {r"\le ": r"\leq ", r"\ge ": r"\geq "}
    lines = set()
    for kind in (svmqp.SoftMargin, svmqp.LossForm, svmqp.Dual):
        lines.update(kind(problem).to_latex().splitlines()[1:-1])
    for line in lines:
        for old, new in spellings.items():
            line = line.replace(old, new)
        MathTextParser("path").parse(f"${line.removesuffix(chr(92) * 2)}$")


@pytest.mark.parametrize(
    ("loss", "primal", "dual"),
    [
        ("squared-hinge", r"c_j \, \xi_j^2", r"- 0.25 \, \sum_j \alpha_j^2 / c_j"),
        ("least-squares", r"_j = r_j - \xi_j", r"\alpha_j \in \mathbb{R}"),
        (svmqp.Loss(0, 3), r"3 \, \xi_j", r"0 \le \alpha_j \le 3 \, c_j"),
        (svmqp.Loss(-0.3), r"\max(-0.3 \, \xi_j, \xi_j)", r"-0.3 \, c_j \le \alpha_j \le c_j"),
        (svmqp.Loss(smoothing=4), r"\max_{0 \le a \le 1} (a \xi_j - 2 \, a^2)", r"- 2 \, \sum_j"),
    ],
    ids=str,
)
def test_the_latex_follows_the_loss(loss, primal, dual):
    problem = svmqp.Classification(X, LABELS, loss=loss)
    assert primal in svmqp.SoftMargin(problem).to_latex()
    assert dual in svmqp.Dual(problem).to_latex()


@pytest.mark.parametrize("intercept", ["free", "absent", "penalised"])
def test_the_latex_follows_the_intercept(intercept):
    problem = svmqp.Regression(X, TARGETS, C="1/3", epsilon=0.25, intercept=intercept)
    primal, dual = svmqp.SoftMargin(problem).to_latex(), svmqp.Dual(problem).to_latex()
    assert (r"\beta" in primal) == (intercept != "absent")
    assert (r"B^\top \alpha = g" in dual) == (intercept == "free")
    assert r"C = \tfrac{1}{3}, \quad \varepsilon = 0.25" in dual

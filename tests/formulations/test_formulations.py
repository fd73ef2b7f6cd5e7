"""The formulations are tested without the finish, which could hide a wrong one."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    FORMULATIONS,
    KERNELS,
    blobs,
    dual_optimum,
    gram,
    qp_in_cvxpy,
    solved_by_clarabel,
)
from scipy import sparse

import svmqp

INF = math.inf


def test_hard_margin_matrices_are_the_textbook_ones(three_points):
    qp = svmqp.HardMargin(three_points).to_qp()
    assert_array_equal(qp.P.toarray(), np.diag([1, 1, 0]))
    assert_array_equal(qp.q, [0, 0, 0])
    assert_array_equal(qp.A.toarray(), [[3, 3, 1], [4, 3, 1], [-1, -1, -1]])
    assert_array_equal([qp.l, qp.u], [[1] * 3, [INF] * 3])
    assert qp.variables == {"w": slice(0, 2), "b": slice(2, 3)}


def test_soft_margin_matrices_are_the_textbook_ones(three_points):
    qp = svmqp.SoftMargin(three_points.with_C(5)).to_qp()
    assert_array_equal(qp.q, [0, 0, 0, 5, 5, 5])
    assert_array_equal(qp.A.toarray()[qp.constraints["margin"], qp.variables["xi"]], np.eye(3))
    assert_array_equal(qp.l, [1, 1, 1, 0, 0, 0])


def test_dual_matrices_are_the_textbook_ones(three_points):
    qp = svmqp.Dual(three_points).to_qp()
    assert_array_equal(qp.P.toarray(), [[18, 21, -6], [21, 25, -7], [-6, -7, 2]])
    assert_array_equal(qp.q, [-1, -1, -1])
    assert_array_equal(qp.A.toarray(), np.vstack([[1, 1, -1], np.eye(3)]))
    assert_array_equal([qp.l, qp.u], [[0] * 4, [0, 1, 1, 1]])
    assert isinstance(qp.P, sparse.csc_matrix)
    assert isinstance(qp.A, sparse.csc_matrix)
    assert json.loads(json.dumps(qp.to_dict()))["constraints"] == {"balance": [0, 1], "box": [1, 4]}


def test_hinge_loss_is_unconstrained_and_in_its_lambda_form(three_points):
    model = solved_by_clarabel(svmqp.HingeLoss(three_points.with_C(2)).to_cvxpy())
    assert model.constraints == []
    assert model.value == pytest.approx(0.25 / (3 * 2))


@pytest.mark.parametrize("kind", FORMULATIONS)
@pytest.mark.parametrize("kernel", [*KERNELS, svmqp.Precomputed()], ids=repr)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_clarabel_finds_the_optimum_of_the_qp_and_the_cvxpy_problem(kind, kernel, is_weighted):
    is_hard = kind is svmqp.HardMargin
    X, y = blobs(30, apart=3.5 if is_hard else 1)
    K = gram(svmqp.RBF(gamma=0.2) if kernel == svmqp.Precomputed() else kernel, X)
    weights, class_weight = np.ones(30), None
    if is_weighted:
        weights, class_weight = np.arange(30) % 4 / 2, {1: 3}
        y[0] = 1  # A row of weight zero may even lie among the other class.
    problem = svmqp.Classification(
        K if kernel == svmqp.Precomputed() else X,
        y,
        C=2,
        kernel=kernel,
        sample_weight=weights,
        class_weight=class_weight,
    )
    kept = weights > 0
    costs = (INF if is_hard else 2) * (weights * np.where(is_weighted & (y > 0), 3, 1))[kept]
    expected = dual_optimum(K[np.ix_(kept, kept)], y[kept], costs)

    formulation = kind(problem)
    qp = formulation.to_qp()
    assert formulation.size == qp.A.shape[::-1]
    from_qp = formulation.from_qp(*qp_in_cvxpy(qp))
    from_cvxpy = formulation.from_cvxpy(solved_by_clarabel(formulation.to_cvxpy()))
    for solution in (from_qp, from_cvxpy):
        assert solution.objective == pytest.approx(expected, rel=1e-7)
        assert svmqp.verify(solution).verdict == "optimal"
        assert solution.alpha.shape == solution.xi.shape == (30,)
        assert_allclose(solution.alpha[~kept], 0, atol=1e-7)
        assert_allclose(y * (K @ (solution.alpha * y) + solution.b), solution.margins, atol=1e-3)


@pytest.mark.parametrize("kind", FORMULATIONS)
def test_sparse_data_give_the_same_qp(kind):
    X = sparse.random(200, 300, density=0.02, random_state=0, format="csr")
    y = np.arange(200) % 2
    first, second = (kind(svmqp.Classification(data, y)).to_qp() for data in (X, X.toarray()))
    assert_allclose(first.P.toarray(), second.P.toarray(), atol=1e-14)
    assert_array_equal(first.A.toarray(), second.A.toarray())


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (svmqp.HardMargin, r"y_i (w^\top \phi(x_i) + b) \ge 1 \\"),
        (svmqp.SoftMargin, r"C \sum_{i=1}^{n} \xi_i"),
        (svmqp.HingeLoss, r"\lambda = \frac{1}{nC} = 0.1"),
        (svmqp.Dual, r"0 \le \alpha_i \le C"),
    ],
)
def test_latex_states_the_problem(kind, expected):
    latex = kind(svmqp.Classification(*blobs(5), C=2, kernel=svmqp.RBF(gamma="1/3"))).to_latex()
    assert expected in latex
    assert r"\exp(-\tfrac{1}{3}" in latex
    assert latex.count("{") == latex.count("}")


@pytest.mark.parametrize("kind", FORMULATIONS)
def test_a_huge_qp_is_refused_before_it_is_built(kind, monkeypatch):
    problem = svmqp.Classification(*blobs(6000), kernel=svmqp.RBF(gamma=1))
    monkeypatch.setattr(type(problem.gram), "square", lambda *_: pytest.fail("it was built"))
    formulation = kind(problem)
    for build in (formulation.to_qp, formulation.to_cvxpy):
        with pytest.raises(svmqp.InputError, match=r"memory limit.*smo"):
            build()
    with pytest.raises(svmqp.InputError, match="memory limit"):
        svmqp.solve(formulation, solver="osqp")


def test_an_unsolved_cvxpy_problem_is_refused(three_points):
    dual = svmqp.Dual(three_points)
    with pytest.raises(svmqp.InputError, match="holds no answer"):
        dual.from_cvxpy(dual.to_cvxpy())

"""`QP.save`, read back by HiGHS and by SciPy."""

import cvxpy as cp
import highspy
import numpy as np
import pytest
from samples import blobs, dual_optimum, gram, solved_by_clarabel
from scipy import io, sparse

import svmqp

X, y = blobs(25, apart=0.5)
RBF = svmqp.RBF(gamma=0.5)
OPTIMUM = dual_optimum(gram(RBF, X), y, np.full(25, 1 / 3))
PROBLEM = svmqp.Classification(X, y, C=1 / 3, kernel=RBF)


def by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(highs.getSolution().col_value), highs.getObjectiveValue()


@pytest.mark.parametrize(("kind", "sign"), [(svmqp.SoftMargin, 1), (svmqp.Dual, -1)])
def test_highs_solves_the_qps_file(kind, sign, tmp_path):
    formulation = kind(PROBLEM)
    formulation.to_qp().save(tmp_path / "svm.mps")  # HiGHS knows the format by this ending.
    formulation.to_qp().save(tmp_path / "svm.QPS")
    assert (tmp_path / "svm.mps").read_text() == (tmp_path / "svm.QPS").read_text()
    x, value = by_highs(tmp_path / "svm.mps")
    assert sign * value == pytest.approx(OPTIMUM, rel=1e-6)
    assert svmqp.verify(formulation.from_qp(x), tol=1e-5)


def test_every_kind_of_row_and_any_name(tmp_path):
    """The least of ½‖x‖² − 3x₁ + 3x₂ is at (1, −2, 5, 0) under these rows."""
    l, u = np.array([[-1, -2, 5, -np.inf], [1, np.inf, 5, np.inf]])
    names = {"a b\nENDATA": slice(0, 2), "é*": slice(2, 4)}
    identity = sparse.eye(4, format="csc")
    svmqp.QP(identity, np.array([-3.0, 3, 0, 0]), identity, l, u, names, names).save(
        tmp_path / "odd.mps"
    )
    x, value = by_highs(tmp_path / "odd.mps")
    assert [*x, value] == pytest.approx([1, -2, 5, 0, 6], abs=1e-6)


@pytest.mark.parametrize(("kind", "sign"), [(svmqp.SoftMargin, 1), (svmqp.Dual, -1)])
def test_the_matlab_file_serves_osqp_and_quadprog(kind, sign, tmp_path):
    (qp := kind(PROBLEM).to_qp()).save(tmp_path / "svm.mat")
    file = io.loadmat(tmp_path / "svm.mat")
    assert all(np.array_equal(file[name][:, 0], getattr(qp, name)) for name in "qlu")
    assert (file["A"] != qp.A).nnz == 0
    x = cp.Variable((int(file["n"].item()), 1))
    value = cp.quad_form(x, cp.psd_wrap(file["P"])) / 2 + file["q"].T @ x
    constraints = [file["Aineq"] @ x <= file["bineq"]]
    constraints += [file["Aeq"] @ x == file["beq"]] if file["beq"].size else []
    found = solved_by_clarabel(cp.Problem(cp.Minimize(value), constraints)).value
    assert sign * found == pytest.approx(OPTIMUM, rel=1e-8)


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(svmqp.InputError, match="must end in"):
        svmqp.Dual(PROBLEM).to_qp().save(tmp_path / "svm.lp")

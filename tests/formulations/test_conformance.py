"""`compare` notices a broken formulation and names the block, and passes every right one."""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from samples import CASES, FORMULATIONS, KERNELS, blobs, case_problem
from scipy import sparse

import svmqp
from svmqp.formulations.conformance.check import check_formulation

X, Y = blobs(24, apart=3)
X = X + 1
TARGETS = X @ [1, -1, 0.5]
PROBLEM = svmqp.Classification(X, Y, C=2)
OTHERS = {
    "weighted": svmqp.Classification(X, Y, sample_weight=np.arange(24) % 4, kernel=KERNELS[2]),
    "hard": PROBLEM.with_C(math.inf),
    "squared": svmqp.Classification(X, Y, loss="squared-hinge", intercept="penalised"),
    "least squares": svmqp.Classification(X, Y, loss="least-squares", intercept="absent"),
    "logistic": svmqp.Classification(X, Y, loss="logistic"),
    "pinball": svmqp.Classification(X, Y, loss=svmqp.Loss(lower=-0.5), kernel=KERNELS[1]),
    "huber": svmqp.Classification(X, Y, loss=svmqp.Loss(-1, 1, 0.5)),
    "regression": svmqp.Regression(X, TARGETS, kernel=KERNELS[2]),
    "nu": svmqp.NuClassification(X, Y, nu=0.4),
    "nu regression": svmqp.NuRegression(X, TARGETS, nu=0.4),
    "one class": svmqp.OneClass(X, nu=0.4, kernel=KERNELS[2]),
    "multiclass": svmqp.Multiclass(X, np.arange(24) % 3),
    "margins": svmqp.Regression(X, TARGETS).standard_form(),
}


def wrong_blocks(comparison):
    return {
        (check.formulation, check.model): {mistake.block for mistake in check.mistakes}
        for check in comparison.checks
        if check.verdict != "matches"
    }


def with_rows(qp, name, vector, change):
    values = getattr(qp, vector).copy()
    values[qp.constraints[name]] = change(values[qp.constraints[name]])
    return replace(qp, **{vector: values})


def dropped(qp, name):
    free = with_rows(qp, name, "l", lambda l: l - np.inf)
    return with_rows(free, name, "u", lambda u: u + np.inf)


def negated_rows(qp, name):
    signs = np.ones(len(qp.l))
    signs[qp.constraints[name]] = -1
    return replace(qp, A=sparse.csc_matrix(sparse.diags(signs) @ qp.A))


def with_penalised_b(qp):
    penalty = np.zeros(len(qp.q))
    penalty[qp.variables["b"]] = 1e-3
    return replace(qp, P=sparse.csc_matrix(qp.P + sparse.diags(penalty)))


PRIMALS, SOFT = FORMULATIONS[:3], FORMULATIONS[1:3]
BREAKS = [  # the formulations, the block, and the slip
    (FORMULATIONS, "P", lambda qp: replace(qp, P=2 * qp.P)),
    (FORMULATIONS, "P", lambda qp: replace(qp, P=(1 + 1e-8) * qp.P)),
    (FORMULATIONS[1:], "q", lambda qp: replace(qp, q=-qp.q)),
    (PRIMALS, "P", with_penalised_b),
    (PRIMALS, "margin", lambda qp: negated_rows(qp, "margin")),
    (PRIMALS, "margin", lambda qp: with_rows(qp, "margin", "l", lambda l: 0 * l)),
    (SOFT, "slack", lambda qp: dropped(qp, "slack")),
    ([svmqp.Dual], "P", lambda qp: replace(qp, P=abs(qp.P))),
    ([svmqp.Dual], "balance", lambda qp: dropped(qp, "balance")),
    # No α reaches C on these data, so this one leaves the optimum where it is.
    ([svmqp.Dual], "box", lambda qp: with_rows(qp, "box", "u", lambda u: 2 * u)),
]


@pytest.mark.parametrize(
    ("kind", "block", "slip"), [(kind, *rest) for kinds, *rest in BREAKS for kind in kinds]
)
def test_a_broken_qp_disagrees(monkeypatch, kind, block, slip):
    original = kind.to_qp
    monkeypatch.setattr(kind, "to_qp", lambda self: slip(original(self)))
    comparison = svmqp.compare(PROBLEM, solvers=["smo", "interior"])
    assert (comparison.verdict, bool(comparison)) == ("disagree", False)
    assert wrong_blocks(comparison) == {(kind.name, "QP"): {block}}
    assert f"WRONG: {block}" in repr(comparison)


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("kernel", [KERNELS[0], KERNELS[2]], ids=str)
@pytest.mark.parametrize(("block", "slip"), [BREAKS[k][1:] for k in (0, 2, 8)])
def test_refinement_does_not_hide_it(monkeypatch, refine, kernel, block, slip):
    original = svmqp.Dual.to_qp
    monkeypatch.setattr(svmqp.Dual, "to_qp", lambda self: slip(original(self)))
    problem = svmqp.Classification(*blobs(24), kernel=kernel)
    comparison = svmqp.compare(problem, refine=refine)
    assert comparison.verdict == "disagree"
    assert wrong_blocks(comparison) == {("dual", "QP"): {block}}
    (check,) = (check for check in comparison.checks if check.mistakes)
    assert "stationarity" in check.failed


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_row_that_is_really_removed(monkeypatch, is_renamed):
    original = svmqp.Dual.to_qp

    def without_equality(self):
        qp = original(self)
        blocks = {"box": slice(0, 24)} if is_renamed else qp.constraints
        return replace(qp, A=qp.A[1:], l=qp.l[1:], u=qp.u[1:], constraints=blocks)

    monkeypatch.setattr(svmqp.Dual, "to_qp", without_equality)
    comparison = svmqp.compare(PROBLEM)
    assert comparison.verdict == "disagree"
    assert wrong_blocks(comparison) == {("dual", "QP"): {"balance"}}


def with_objective(model, change):
    return cp.Problem(type(model.objective)(change(model.objective.expr)), model.constraints)


def without(model, at):
    return cp.Problem(model.objective, model.constraints[:at] + model.constraints[at + 1 :])


CVXPY_BREAKS = [
    (FORMULATIONS, "objective", lambda m: with_objective(m, lambda f: 2 * f)),
    (PRIMALS, "objective", lambda m: with_objective(m, lambda f: f + m.var_dict["b"] ** 2)),
    (FORMULATIONS[:2], "margin", lambda m: without(m, 0)),
    ([svmqp.SoftMargin], "slack", lambda m: without(m, 1)),
    ([svmqp.Dual], "balance", lambda m: without(m, 0)),
    ([svmqp.Dual], "box", lambda m: without(m, 2)),
]


@pytest.mark.parametrize(
    ("kind", "block", "slip"), [(kind, *rest) for kinds, *rest in CVXPY_BREAKS for kind in kinds]
)
def test_a_broken_cvxpy_model_disagrees(monkeypatch, kind, block, slip):
    original = kind.to_cvxpy
    monkeypatch.setattr(kind, "to_cvxpy", lambda self: slip(original(self)))
    comparison = svmqp.compare(PROBLEM, solvers=["smo", "interior"])
    assert comparison.verdict == "disagree"
    (blocks,) = wrong_blocks(comparison).values()
    assert block in blocks


@pytest.mark.parametrize("name", [name for name in OTHERS if name != "logistic"])
@pytest.mark.parametrize("kind", [svmqp.SoftMargin, svmqp.Dual])
def test_the_general_formulations_are_tested_too(name, kind):
    class Doubled(kind):
        def to_qp(self):
            return replace(qp := super().to_qp(), P=2 * qp.P)

    in_qp, in_cvxpy = check_formulation(Doubled(OTHERS[name]))
    assert "P" in {mistake.block for mistake in in_qp.mistakes}
    assert (in_qp.verdict, in_cvxpy.verdict) == ("wrong", "matches")


def test_a_wrong_way_back_in_a_formulation_of_ones_own():
    class Flipped(svmqp.Dual):
        def from_qp(self, x, y=None):
            return super().from_qp(x, -np.asarray(y))

    assert wrong_blocks(svmqp.compare(Flipped(PROBLEM))) == {("dual", "QP"): {"from_qp"}}


@pytest.mark.parametrize(("bound", "verdict"), [(1e-3, "disagree"), (1e9, "undecided")])
def test_an_extra_constraint_is_wrong_if_it_cuts_off_the_optimum(bound, verdict):
    class Bounded(svmqp.Dual):
        def to_cvxpy(self):
            model = super().to_cvxpy()
            extra = cp.sum(model.var_dict["alpha"]) <= bound
            return cp.Problem(model.objective, [*model.constraints, extra])

    assert svmqp.compare(Bounded(PROBLEM)).verdict == verdict


@pytest.mark.parametrize("name", OTHERS)
def test_right_formulations_match(name):
    comparison = svmqp.compare(OTHERS[name])
    assert (comparison.verdict, wrong_blocks(comparison)) == ("agree", {})
    residuals = [check.residual for check in comparison.checks if check.formulation == "dual"]
    assert max(residuals) < 1e-6


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["feasible"]])
def test_right_formulations_match_on_hard_cases(name):
    comparison = svmqp.compare(case_problem(CASES[name]), solvers=["exact"])
    assert (comparison.verdict, wrong_blocks(comparison)) == ("agree", {})


def test_a_slow_solver_on_a_right_formulation_does_not_disagree():
    problem = svmqp.Classification(blobs(24)[0] * [1e4, 1, 1e-2], Y, C=100)
    comparison = svmqp.compare(problem, refine=False, solvers=["osqp", "interior"])
    assert "not_optimal" in {row.verdict for row in comparison.rows if row.relation is None}
    assert comparison.verdict == "agree"

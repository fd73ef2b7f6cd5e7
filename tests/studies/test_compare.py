import json
import math

import pytest
from samples import CASES, KERNELS, blobs, case_problem

import svmqp
from svmqp.formulations import base


def hard_row(comparison):
    return next(row for row in comparison.rows if row.formulation == "hard margin")


def test_every_formulation_and_solver_has_a_row(three_points):
    comparison = svmqp.compare(three_points)
    assert [row.label for row in comparison.rows] == [
        "hard margin by osqp",
        "soft margin by osqp",
        "soft margin by interior",
        "hinge loss by osqp",
        "dual by osqp",
        "dual by smo",
    ]
    assert [row.size for row in comparison.rows] == [(3, 3), *[(6, 6)] * 3, (3, 4), (3, 4)]
    for row in comparison.rows:
        assert row.objective == pytest.approx(0.25)
        assert max(row.gap, row.worst_kkt, row.distance_w, row.distance_b) < 1e-9
        assert (row.counts["free"], row.counts["none"]) == (2, 1)
    assert comparison.agree
    assert repr(comparison).splitlines()[-1].startswith("AGREE")
    assert len(json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["rows"]) == 6


@pytest.mark.parametrize(
    ("C", "relation"), [(1, "coincides"), (0.25, "coincides"), (0.2, "different")]
)
def test_the_hard_margin_coincides_from_the_largest_alpha(three_points, C, relation):
    comparison = svmqp.compare(three_points.with_C(C))
    assert hard_row(comparison).relation == relation
    assert hard_row(comparison).objective == pytest.approx(0.25)
    assert comparison.agree


def test_a_hard_margin_with_no_solution_is_no_disagreement():
    problem = case_problem(CASES["infeasible-1"])
    comparison = svmqp.compare(problem.with_C(1))
    assert (hard_row(comparison).relation, comparison.agree) == ("no_solution", True)
    assert svmqp.compare(problem).verdict == "no_solution"


def test_an_undecided_hard_margin_is_no_disagreement():
    problem = svmqp.Classification(*blobs(60, 1, apart=0), kernel=svmqp.RBF(gamma=0.01))
    comparison = svmqp.compare(problem)
    assert (hard_row(comparison).relation, comparison.agree) == ("undecided", True)


def test_rows_that_are_too_large_say_so_and_the_others_run(monkeypatch):
    monkeypatch.setattr(base, "MOST_ENTRIES", 1000)
    comparison = svmqp.compare(svmqp.Classification(*blobs(), kernel=KERNELS[2]))
    assert [row.status for row in comparison.rows] == ["too_large"] * 4 + ["optimal"]
    assert comparison.agree


def test_rows_that_run_out_of_time_give_no_verdict():
    comparison = svmqp.compare(svmqp.Classification(*blobs(1500), C=100), time_limit=1e-6)
    assert {row.status for row in comparison.rows} == {"time_limit"}
    assert (comparison.verdict, comparison.agree) == ("undecided", False)


def test_solvers_can_be_chosen(three_points):
    comparison = svmqp.compare(three_points.with_C(math.inf), solvers=["exact", "cvxpy:clarabel"])
    assert {row.solver for row in comparison.rows} == {"exact", "cvxpy:CLARABEL"}
    assert comparison.agree

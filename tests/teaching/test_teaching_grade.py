"""Every optimum passes, nothing else does, and the mistake that is named is the one made."""

import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest
import reference
from samples import CASES, blobs, case_problem
from sklearn.svm import SVC

import svmqp
from svmqp.teaching import grade

FEASIBLE = [name for name, case in CASES.items() if case["feasible"]]
# Two points a distance 3 apart: w = 2/3, b = −1 and α = 2/9 each.
THIRDS = svmqp.Classification([[0], [3]], [-1, 1], C=math.inf)


def kinds(result):
    assert result.correct is False
    assert not result
    return [mistake.kind for mistake in result.mistakes]


@pytest.mark.parametrize("alpha", [[1.5, -1, 0.5], ["3/2", -1, "1/2"]])
def test_a_gap_of_zero_does_not_excuse_a_negative_alpha(three_points, alpha):
    result = grade(three_points.with_C(math.inf), alpha=alpha)
    assert result.certificate.primal == result.certificate.dual
    assert (kinds(result), result.mistakes[0].rows) == (["negative_alpha"], (1,))
    assert "infeasible" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["mistakes"][0]["kind"] == "negative_alpha"


@pytest.mark.parametrize(
    ("C", "answer", "expected"),
    [
        (1, {"alpha": [1.5, -1, 0.5]}, ["negative_alpha", "alpha_above_C"]),
        (1, {"alpha": [0.25, 0, -0.25]}, ["signed_alpha"]),
        (1, {"alpha": [-0.25, 0, 0.25]}, ["signed_alpha"]),
        (1, {"alpha": [0.25, 0, 0.5]}, ["unbalanced"]),
        (1, {"alpha": ["1/2", 0, "1/2"]}, ["scaled"]),
        (1, {"alpha": [0, 0, 0]}, ["missed_support_vector"]),
        (1, {"alpha": [0, "2/13", "2/13"]}, ["missed_support_vector", "support_vector_outside"]),
        ("1/8", {"alpha": ["1/4", 0, "1/4"]}, ["alpha_above_C", "scaled"]),
        (1, {"alpha": [0.25, 0, 0.25], "b": 2}, ["sign_of_b"]),
        (1, {"w": [0.5, 0.5], "b": 2}, ["sign_of_b"]),
        (1, {"w": [0.5, 0.5], "b": -2.5}, ["wrong_b"]),
        (1, {"w": [-0.5, -0.5], "b": 2}, ["classes_swapped"]),
        (1, {"w": [1, 1], "b": -4}, ["scaled"]),
        (1, {"w": [0.5**0.5] * 2, "b": -(8**0.5)}, ["scaled"]),
        (1, {"w": [1, 0], "b": -2}, ["not_optimal"]),
        (math.inf, {"w": [0.6, 0.2], "b": -1.6}, ["margin_violated"]),
        (1, {"alpha": [0.25, 0, 0.25], "w": [1, 0], "b": -2}, ["not_optimal", "w_not_from_alpha"]),
    ],
)
def test_the_mistake_is_named(three_points, C, answer, expected):
    found = kinds(grade(three_points.with_C(C), **answer))
    assert [kind for kind in found if kind != "support_vector_inside"] == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", FEASIBLE)
def test_each_solved_case_passes_and_a_nudge_fails(name):
    case = CASES[name]
    problem, alpha = case_problem(case), np.array(list(map(Fraction, case["alpha"])))
    assert grade(problem, alpha=alpha).correct is True
    assert kinds(grade(problem, alpha=alpha * Fraction(9, 10)))
    for b in case["b_interval"]:
        assert grade(problem, alpha=alpha, w=case.get("w"), b=b).correct is True
    assert kinds(grade(problem, alpha=alpha, b=Fraction(b) + Fraction(1, 10)))


@pytest.mark.slow
@pytest.mark.parametrize("in_floats", [False, True])
def test_on_a_grid_of_answers_just_the_optima_pass(in_floats):
    X, y = [[1, 0], [1, 2], [-1, 0], [-1, 2]], [1, 1, -1, -1]
    problem, K = svmqp.Classification(X, y, C="1/2"), reference.exact_gram(X, svmqp.Linear())
    passed = 0
    for alpha in itertools.product([Fraction(k, 4) for k in range(3)], repeat=4):
        try:
            is_optimal = bool(reference.proven_optimum(K, y, [Fraction(1, 2)] * 4, alpha))
        except AssertionError:
            is_optimal = False
        result = grade(problem, alpha=np.array(alpha, dtype=float) if in_floats else alpha)
        assert (result.correct, bool(result.mistakes)) == (is_optimal, not is_optimal)
        assert "not_optimal" not in [mistake.kind for mistake in result.mistakes]
        passed += is_optimal
    assert passed == 3


def test_a_rounded_answer_is_called_so_and_passes_on_request():
    for answer in ({"alpha": [0.22, 0.22]}, {"w": ["0.67"], "b": -1}):
        assert kinds(grade(THIRDS, **answer)) == ["rounded"]
        assert grade(THIRDS, **answer, decimals=2)
        assert not grade(THIRDS, **answer, decimals=3)
    assert not grade(THIRDS, alpha=[0.23, 0.23], decimals=2)
    assert kinds(grade(THIRDS, w=[-0.67], b=1, decimals=2)) == ["classes_swapped"]


@pytest.mark.parametrize(
    "answer",
    [
        {"alpha": [0.222] * 2},
        {"alpha": [0.2221] * 2},
        {"alpha": [0.2221] * 2, "decimals": 6},
        {"alpha": ["2/9"] * 2, "w": [0.67], "b": -1},
        {"alpha": [0.222] * 2, "w": [0.67], "b": -1},
    ],
)
def test_too_few_digits_are_no_conceptual_mistake(answer):
    assert kinds(grade(THIRDS, **answer)) == ["rounded"]


def test_numbers_are_read_as_students_type_them():
    assert grade(THIRDS, alpha=["2 / 9", " 2/9"], w=["+2/3"], b="− 1")
    assert grade(THIRDS, alpha=["0.2222222"] * 2, w=["0.6666666666666666"], b=-1)
    with pytest.raises(svmqp.InputError, match="not a real number"):
        grade(THIRDS, w=["1 1/2"])
    with pytest.raises(svmqp.InputError, match="must be a list"):
        grade(THIRDS, alpha="2/9, 2/9")


def test_decimals_give_no_marks_for_nothing():
    with pytest.raises(svmqp.InputError, match="rounds to 0"):
        grade(svmqp.Classification([[0], [30]], [-1, 1]), alpha=[0, 0], decimals=2)
    assert kinds(grade(svmqp.Classification([[0], [30]], [-1, 1]), w=[0.07], b=1, decimals=2)) == [
        "sign_of_b"
    ]
    problem = svmqp.Classification([[0], [3], [4]], [-1, 1, 1])
    assert "negative_alpha" in kinds(grade(problem, alpha=[0.22, 0.22, -0.002], decimals=2))


@pytest.mark.parametrize("kind", [int, float])
def test_large_multipliers_do_not_excuse_small_ones(kind):
    # The optima are (1/2, t, 1/2 − t, C, C).
    problem = svmqp.Classification([[-1], [1], [1], [0], [0]], [-1, 1, 1, 1, -1], C=1e6)
    assert "unbalanced" in kinds(grade(problem, alpha=np.array([0, 1, 0, 1e6, 1e6], dtype=kind)))
    assert kinds(grade(problem, alpha=[0.5, 1, -0.5, 1e6, 1e6])) == ["negative_alpha"]
    assert grade(problem, alpha=[0.5, 0.125, 0.375, 1e6, 1e6])


def test_the_students_own_b_is_used_to_find_the_row_at_fault(three_points):
    result = grade(three_points, alpha=[0, "2/13", "2/13"], b="-23/13")
    assert [(one.kind, one.rows) for one in result.mistakes] == [("missed_support_vector", (0,))]


@pytest.mark.parametrize("name", FEASIBLE)
def test_each_solved_case_passes_in_floats(name):
    case = CASES[name]
    alpha, b = [float(Fraction(a)) for a in case["alpha"]], float(Fraction(case["b_interval"][0]))
    assert grade(case_problem(case), alpha=alpha, b=b).correct is True


def test_any_optimum_may_be_the_one_that_was_rounded():
    # The optima are (t, 2/9 − t, t, 2/9 − t), and this one is t = 1/7.
    problem = svmqp.Classification([[3, 0], [3, 1], [0, 0], [0, 1]], [1, 1, -1, -1])
    assert grade(problem, alpha=[0.143, 0.079, 0.143, 0.079], decimals=3)
    assert not grade(problem, alpha=[0.143, 0.079, 0.079, 0.143], decimals=3)
    assert not grade(problem, alpha=[0.223, -0.001, 0.223, -0.001], decimals=3)


def test_a_tenth_is_right_where_C_was_typed_as_a_float(three_points):
    problem = three_points.with_C(0.1)
    assert grade(problem, alpha=["1/10", 0, "1/10"])
    assert grade(problem, alpha=svmqp.solve(problem, solver="exact").alpha)


def test_a_loss_that_no_answer_avoids_hides_no_error():
    # The twins at 0 cost 2C whatever the answer. The optimum is w = 1/2 and b = 0.
    problem = svmqp.Classification([[0], [0], [2], [-2]], [1, -1, 1, -1], C=10**8)
    assert svmqp.verify(svmqp.Solution(problem, w=[1.0], b=0)).verdict == "optimal"
    assert kinds(grade(problem, w=[1.0], b=0)) == ["scaled"]
    assert kinds(grade(problem, alpha=[1e8, 1e8, 0.25, 0.25]))
    assert grade(problem, w=[0.5], b=0)


def test_another_solvers_answer_with_a_kernel_passes():
    X, y = blobs(30)
    model = SVC(gamma=0.5, tol=1e-9).fit(X, y)
    alpha = np.zeros(30)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    problem = svmqp.Classification(X, y, kernel=svmqp.RBF(gamma=0.5))
    assert grade(problem, alpha=alpha, b=model.intercept_[0])
    assert grade(problem, alpha=alpha.round(3), decimals=3)
    assert kinds(grade(problem, alpha=alpha * y)) == ["signed_alpha"]


def test_what_cannot_be_graded_is_refused(three_points):
    for problem, answer, words in (
        (three_points, {"b": 1}, "needs alpha"),
        (three_points, {"alpha": [1, 1]}, "one entry per row"),
        (three_points, {"alpha": ["a quarter", 0, 1]}, "not a real number"),
        (three_points, {"w": [1, 1], "decimals": 0}, "decimals must be"),
        (svmqp.Classification(*blobs(1001)), {"w": [1, 1, 1]}, "at most 1,000 rows"),
        (svmqp.Classification(*blobs(), kernel=svmqp.RBF(gamma=1)), {"w": [1]}, "Give alpha"),
    ):
        with pytest.raises(svmqp.InputError, match=words):
            grade(problem, **answer)
    with pytest.raises(svmqp.NotSeparableError):
        grade(svmqp.Classification([[0], [1], [2]], [1, -1, 1], C=math.inf), w=[1], b=0)

"""Wrong answers that must be rejected, and right ones that must not be."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import CASES, KERNELS, blobs, case_problem, dual_optimum, gram
from sklearn.svm import SVC

import svmqp
from svmqp.testing import assert_optimal

RIGHT = {"alpha": [0.25, 0, 0.25], "w": [0.5, 0.5], "b": -2.0}

# A change to the right answer, the condition that it breaks, and the row at fault.
WRONG = [
    ({"w": [0.25, 0.75]}, "stationarity_w", None),
    ({"alpha": [0.25, 0, 0.5]}, "stationarity_b", None),
    ({"mu": [0.75, 0.5, 0.75]}, "stationarity_xi", 1),
    ({"b": -1.5, "xi": [0, 0, 0]}, "primal_feasibility", 2),
    ({"xi": [0, -0.25, 0]}, "primal_feasibility", 1),
    ({"alpha": [0.5, -0.25, 0.25]}, "dual_feasibility", 1),
    ({"alpha": [1.5, 0, 1.5]}, "dual_feasibility", 0),
    ({"alpha": [0.125, 0.125, 0.25]}, "complementary_slackness", 1),
    ({"xi": [0.0, 0.5, 0]}, "complementary_slackness", 1),
]


@pytest.mark.parametrize(("change", "condition", "row"), WRONG)
def test_a_wrong_answer_fails_its_condition(three_points, change, condition, row):
    certificate = svmqp.verify(svmqp.Solution(three_points, **RIGHT | change))
    assert certificate.verdict == "not_optimal"
    assert not certificate.kkt[condition].holds
    assert row is None or certificate.kkt[condition].worst_rows[0] == row
    assert certificate.lower <= 0.25 <= certificate.upper


@pytest.mark.parametrize("names", [["alpha"], ["w", "b"], ["w"], ["alpha", "b"], list(RIGHT)])
def test_any_part_of_the_right_answer_passes(three_points, names):
    certificate = svmqp.verify(svmqp.Solution(three_points, **{k: RIGHT[k] for k in names}))
    assert certificate.verdict == "optimal"
    assert not certificate.kkt.failed
    assert list(certificate.position) == ["on_margin", "outside_margin", "on_margin"]
    assert list(certificate.support) == ["free", "none", "free"]
    assert_allclose(certificate.functional_margins, [1, 1.5, 1])
    assert_allclose(certificate.geometric_margins, np.array([1, 1.5, 1]) * 2**0.5)
    assert certificate.margin_width == pytest.approx(8**0.5)
    assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["verdict"] == "optimal"


def test_an_infeasible_alpha_with_no_gap_fails(three_points):
    solution = svmqp.Solution(three_points.with_C(math.inf), alpha=[1.5, -1, 0.5])
    certificate = svmqp.verify(solution)
    assert certificate.primal == pytest.approx(certificate.dual)
    assert certificate.verdict == "not_optimal"
    assert "infeasible" in certificate.reason
    assert "row 1" in certificate.reason


def test_a_hard_margin_that_is_too_wide_is_infeasible_and_still_bounded(three_points):
    solution = svmqp.Solution(three_points.with_C(math.inf), w=[0.25, 0.25], b=-1)
    certificate = svmqp.verify(solution)
    assert certificate.verdict == "not_optimal"
    assert certificate.primal == pytest.approx(1 / 16)
    assert certificate.upper == pytest.approx(1 / 4)


def test_the_shares_add_up_to_the_gap():
    (X, y), rng = blobs(), np.random.default_rng(0)
    alpha, w = np.repeat(rng.random(30), 2), rng.normal(size=3)
    certificate = svmqp.verify(svmqp.Solution(svmqp.Classification(X, y), alpha=alpha, w=w, b=0.3))
    v = X.T @ (alpha * y)
    primal = w @ w / 2 + np.maximum(0, 1 - y * (X @ w + 0.3)).sum()
    dual = alpha.sum() - v @ v / 2
    assert (certificate.primal, certificate.dual) == pytest.approx((primal, dual))
    assert certificate.gap == pytest.approx((primal - max(dual, 0)) / primal)
    assert certificate.gap_share.sum() + (w - v) @ (w - v) / 2 == pytest.approx(primal - dual)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("size", [0, 1e-300, 1, 1e100, 1e300])
def test_bounds_hold_for_absurd_answers(kernel, size):
    (X, y), rng = blobs(20), np.random.default_rng(0)
    problem, optimum = (
        svmqp.Classification(X, y, kernel=kernel),
        dual_optimum(gram(kernel, X), y, 1),
    )
    for name in ("alpha", "coefficients"):
        solution = svmqp.Solution(problem, b=size, **{name: size * rng.normal(size=20)})
        certificate = svmqp.verify(solution)
        assert certificate.verdict != "optimal"
        assert certificate.lower <= optimum * (1 + 1e-9)
        assert certificate.upper >= optimum * (1 - 1e-9)
        assert repr(certificate)


@pytest.mark.slow
def test_scikit_learns_silent_failure_is_caught():
    """On unscaled breast cancer, LIBSVM's float32 cache leaves w far off."""
    data = svmqp.load_data("breast-cancer")
    model = SVC(kernel="linear").fit(data.X, data.y)
    problem = svmqp.Classification(data.X, data.y)
    with pytest.raises(AssertionError, match=r"NOT OPTIMAL.*above\s+the\s+optimum"):
        assert_optimal(problem, w=model.coef_, b=model.intercept_, tol=1e-3)
    assert assert_optimal(svmqp.solve(problem)).gap < 1e-9


def test_what_float64_cannot_settle_is_undecided():
    solution = svmqp.solve(svmqp.Classification(*blobs(), kernel=svmqp.RBF(gamma=1)))
    certificate = svmqp.verify(solution, tol=1e-17)
    assert certificate.verdict == "undecided"
    assert "Rounding" in certificate.reason
    with pytest.raises(AssertionError, match="UNDECIDED"):
        assert_optimal(solution, tol=1e-17)


def test_an_answer_on_inseparable_data_raises():
    problem = case_problem(CASES["infeasible-1"])
    with pytest.raises(svmqp.NotSeparableError):
        svmqp.verify(svmqp.Solution(problem, w=[1, 1], b=0))


@pytest.mark.parametrize("C", [1e-9, 1e9])
def test_categories_do_not_depend_on_the_size_of_alpha(C):
    """Scaling X by s and C by 1/s² changes no margin, and scales α by 1/s²."""
    X, y = blobs()
    plain = svmqp.verify(svmqp.solve(svmqp.Classification(X, y)))
    scaled = svmqp.verify(svmqp.solve(svmqp.Classification(X / C**0.5, y, C=C)))
    assert list(scaled.support) == list(plain.support)
    assert list(scaled.position) == list(plain.position)


def test_a_free_intercept_is_said_in_words():
    # Both α are at C = 1/8, so w = 1/4, and any b with both margins at most 1 is optimal.
    problem = svmqp.Classification([[-1], [1]], [-1, 1], C=0.125)
    for b, verdict in ((-0.75, "optimal"), (0.3, "optimal"), (0.76, "not_optimal")):
        certificate = svmqp.verify(svmqp.Solution(problem, w=[0.25], b=b))
        assert certificate.verdict == verdict
        assert certificate.b_interval == pytest.approx((-0.75, 0.75))
        assert not certificate.proven.any()
        assert "b is not unique" in repr(certificate)


@pytest.mark.parametrize(
    ("name", "words"), [("many-alphas-1", "alpha is not unique"), ("zero-w-1", "no hyperplane")]
)
def test_degenerate_optima_are_explained(name, words):
    certificate = svmqp.verify(svmqp.solve(case_problem(CASES[name])))
    assert words in " ".join(repr(certificate).split())


def test_a_repeated_free_row_makes_alpha_not_unique():
    X, y = blobs(300)
    certificate = svmqp.verify(svmqp.solve(svmqp.Classification(X, y, kernel=KERNELS[2])))
    assert certificate.alpha_unique is True
    rows = np.append(np.arange(300), np.flatnonzero(certificate.support == "free")[0])
    repeated = svmqp.Classification(X[rows], y[rows], kernel=KERNELS[2])
    assert svmqp.verify(svmqp.solve(repeated)).alpha_unique is False


def test_an_exact_answer_gets_no_tolerance(three_points):
    assert assert_optimal(three_points, alpha=["1/4", 0, "1/4"]).gap == 0
    nearly = Fraction(1, 4) + Fraction(1, 10**400)
    for parts in (
        {"alpha": [nearly, 0, nearly]},
        {"w": ["1/2", "1/2"], "b": nearly - Fraction(9, 4)},
    ):
        assert svmqp.verify(svmqp.Solution(three_points, **parts)).verdict == "not_optimal"


def test_labels_stay_text_in_a_notebook():
    problem = svmqp.Classification([[0], [1]], ["<b>", "<script>"])
    for result in (svmqp.solve(problem), svmqp.compare(problem)):
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script>" not in result._repr_html_()


def test_only_a_passing_result_is_true(three_points):
    assert svmqp.verify(svmqp.Solution(three_points, **RIGHT))
    assert not svmqp.verify(svmqp.Solution(three_points, w=[0.5, 0.5], b=2))
    assert svmqp.compare(three_points)
    assert not svmqp.compare(svmqp.Classification([[0], [1], [2]], [1, -1, 1], C=math.inf))


def test_an_estimator_is_sent_to_audit():
    with pytest.raises(svmqp.InputError, match=r"svmqp\.audit"):
        svmqp.verify(SVC().fit(*blobs()))


def test_alpha_alone_is_judged_by_its_dual_value_and_its_classifier_is_reported():
    # The optimum is ½, at w = 1. With α short by a share e, D = ½ − ½e² but P = ½(1 − e)² + 2Ce.
    problem, short = svmqp.Classification([[-1], [1]], [-1, 1], C=1000), 2.0**-11
    certificate = svmqp.verify(svmqp.Solution(problem, alpha=np.full(2, (1 - short) / 2)))
    primal = (1 - short) ** 2 / 2 + 2000 * short
    assert certificate.verdict == "optimal"
    assert certificate.classifier_gap == pytest.approx(1 - 0.5 / primal, rel=1e-6)
    assert "relative gap of 0.66, which is over the tolerance" in " ".join(str(certificate).split())
    assert svmqp.verify(svmqp.Solution(problem, alpha=[0.5, 0.5])).classifier_gap < 1e-9

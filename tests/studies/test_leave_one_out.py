"""`leave_one_out`, against refits by scikit-learn and by cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from samples import blobs, solved_by_clarabel
from sklearn.svm import SVC, LinearSVC

import svmqp
from svmqp.verification.textbook import proven_side

X, y = blobs(70, apart=0.6)
WEIGHTS = np.arange(70) % 4 / 2


def refitted(model, points, labels, weights):
    def without(row):
        kept = (np.arange(len(labels)) != row) & (weights > 0)
        return model.fit(points[kept], labels[kept], weights[kept]).predict(points[[row]])[0]

    return np.array([without(row) for row in range(len(labels))])


@pytest.mark.parametrize("weights", [np.ones(70), WEIGHTS], ids=["equal", "weighted"])
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"C": 5, "kernel": svmqp.RBF(gamma=0.5)}, SVC(C=5, gamma=0.5, tol=1e-9)),
        ({"kernel": svmqp.Polynomial(2)}, SVC(kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-9)),
        ({"C": np.inf, "kernel": svmqp.RBF(gamma=1)}, SVC(C=1e8, gamma=1, tol=1e-9)),
        ({}, SVC(kernel="linear", tol=1e-9)),
        ({"loss": "squared-hinge", "intercept": "penalised"}, LinearSVC(tol=1e-10)),
    ],
    ids=["rbf", "polynomial", "hard", "linear", "liblinear"],
)
def test_each_prediction_is_that_of_a_refit(settings, peer, weights):
    labels = np.where(y > 0, "yes", "no")
    found = svmqp.leave_one_out(svmqp.Classification(X, labels, sample_weight=weights, **settings))
    expected = refitted(peer, X, labels, weights)
    assert found.proven.all()
    assert list(found.predictions) == list(expected)
    assert found.errors == np.sum((expected != labels) & (weights > 0))
    assert 0 < found.solves < 70


@pytest.mark.slow
def test_several_classes():
    points, labels = X[:30, :2], np.digitize(X[:30, 0] + X[:30, 2], [-0.7, 0.7])
    problem = svmqp.Multiclass(points, labels, loss="crammer-singer", intercept="absent")
    found = svmqp.leave_one_out(problem)
    for row in range(30):
        W, own = cp.Variable((2, 3)), np.eye(3)[labels]
        scores = points @ W
        losses = cp.max(scores + 1 - own, axis=1) - cp.sum(cp.multiply(own, scores), axis=1)
        value = cp.sum_squares(W) / 2 + (np.arange(30) != row) @ losses
        solved_by_clarabel(cp.Problem(cp.Minimize(value)))
        assert (found.predictions[row], found.proven[row]) == (scores.value[row].argmax(), True)


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.1)], ids=repr)
def test_a_row_on_the_boundary_is_not_proven(kernel):
    """Without the last row the data are symmetric about it."""
    problem = svmqp.Classification(
        [[-2], [-1], [1], [2], [0]], [0, 0, 1, 1, 1], C=50, kernel=kernel
    )
    found = svmqp.leave_one_out(problem)
    assert not found.proven[4]
    assert "4) are not proven" in repr(found)


def test_a_row_whose_side_depends_on_b_is_not_proven():
    """Without the last row every α is at C, and the optimal b run from about −1 to 1."""
    points, kernel = [[-2], [-1], [1], [2], [0.5]], svmqp.RBF(gamma=0.1)
    problem = svmqp.Classification(points, [0, 0, 1, 1, 1], C=0.01, kernel=kernel)
    assert not svmqp.leave_one_out(problem).proven[4]


def test_a_rough_answer_proves_no_wrong_side():
    problem, rng = svmqp.Classification(X, y, kernel=svmqp.RBF(gamma=0.5)), np.random.default_rng(0)
    peer, c = SVC(gamma=0.5, tol=1e-9).fit(X, y), np.zeros(70)
    c[peer.support_], truth, decided = peer.dual_coef_[0], np.sign(peer.decision_function(X)), []
    for size in (1e-9, 1e-4, 1e-3, 1e-2, 1):
        moved, b = c * (1 - size * rng.random(70)), peer.intercept_[0] + size * rng.normal()
        sides = [
            proven_side(problem.gram, problem.y, problem.costs, moved, b, i) for i in range(70)
        ]
        assert (sides * truth >= 0).all()
        decided.append(np.count_nonzero(sides))
    assert (decided[0], decided[-1]) == (70, 0)


def test_rows_that_time_does_not_reach_are_not_proven():
    problem = svmqp.Classification(X, y, kernel=svmqp.RBF(gamma=0.5))
    found = svmqp.leave_one_out(problem, time_limit=1e-9)
    assert (found.solves, found.proven.all()) == (0, False)


def test_what_it_cannot_take():
    for problem, words in (
        (svmqp.NuClassification(X, y), "equivalent C"),
        (svmqp.Regression(X, y), "needs a Classification"),
        (svmqp.Classification(X[:3], [0, 0, 1]), "only one row"),
    ):
        with pytest.raises(svmqp.InputError, match=words):
            svmqp.leave_one_out(problem)

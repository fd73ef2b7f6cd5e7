"""The family on real data, against scikit-learn on the very same problems."""

import warnings

import numpy as np
import pytest
from samples import gram
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC

import svmqp

CANCER = svmqp.load_data("breast-cancer", standardize=True)
DIABETES = svmqp.load_data("diabetes", standardize=True)
WINE = svmqp.load_data("wine", standardize=True, all_classes=True)
KERNELS = [(svmqp.Linear(), {"kernel": "linear"}), (svmqp.RBF(gamma=0.05), {"gamma": 0.05})]


def certified(problem):
    solution = svmqp.solve(problem)
    certificate = svmqp.verify(solution, tol=1e-8)
    assert certificate.verdict == "optimal"
    assert certificate.primal == pytest.approx(certificate.dual, rel=1e-8)
    return solution


def matches_or_beats(solution, theirs, within=1e-4):
    assert solution.objective <= theirs + 1e-9 * abs(theirs)
    assert solution.objective == pytest.approx(theirs, rel=within)


def half_norm(model, kernel):
    c = model.dual_coef_[0]
    return c @ gram(kernel, model.support_vectors_) @ c / 2


@pytest.mark.parametrize(("kernel", "settings"), KERNELS)
def test_svr(kernel, settings):
    X, y = DIABETES.X, DIABETES.y
    model = SVR(C=30, epsilon=10, tol=1e-6, **settings).fit(X, y)
    solution = certified(svmqp.Regression(X, y, C=30, epsilon=10, kernel=kernel))
    loss = np.maximum(np.abs(y - model.predict(X)) - 10, 0).sum()
    matches_or_beats(solution, half_norm(model, kernel) + 30 * loss)
    assert solution.predict(X) == pytest.approx(model.predict(X), abs=0.01)
    assert set(np.flatnonzero(svmqp.verify(solution).support != "none")) == set(model.support_)


@pytest.mark.parametrize(("kernel", "settings"), KERNELS)
def test_nu_svc(kernel, settings):
    X, y, nu = CANCER.X, CANCER.y, 0.2
    model = NuSVC(nu=nu, tol=1e-7, **settings).fit(X, y)
    solution = certified(svmqp.NuClassification(X, y, nu=nu, kernel=kernel))
    # scikit-learn divides the answer by ρ.
    rho = nu / np.abs(model.dual_coef_).sum()
    slack = np.maximum(1 - solution.problem.y * model.decision_function(X), 0).mean()
    matches_or_beats(solution, rho**2 * half_norm(model, kernel) + rho * (slack - nu))
    report = svmqp.verify(solution).nu
    assert report.equivalent_C == pytest.approx(np.abs(model.dual_coef_).max(), rel=1e-4)
    assert report.support_vectors == pytest.approx(len(model.support_) / len(y))
    assert report.margin_errors <= nu <= report.support_vectors
    assert report.holds
    same = svmqp.solve(solution.problem.with_C(report.equivalent_C))
    assert same.margins == pytest.approx(solution.margins / solution.rho, abs=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("scaling", [0, 1, 10])
def test_linear_svc(loss, scaling):
    X, y = CANCER.X, CANCER.y
    ours = (
        {"intercept": "penalised", "intercept_scaling": scaling}
        if scaling
        else {"intercept": "absent"}
    )
    theirs = {"intercept_scaling": scaling} if scaling else {"fit_intercept": False}
    model = LinearSVC(loss=loss, tol=1e-8, max_iter=10**6, random_state=0, **theirs).fit(X, y)
    solution = certified(svmqp.Classification(X, y, loss=loss, **ours))
    slack = np.maximum(1 - solution.problem.y * model.decision_function(X), 0)
    penalty = np.sum(model.coef_**2) + np.sum(np.square(model.intercept_)) / (scaling or 1) ** 2
    matches_or_beats(solution, penalty / 2 + np.sum(slack if loss == "hinge" else slack**2))


@pytest.mark.parametrize("has_intercept", [True, False])
def test_crammer_singer(has_intercept):
    X, y = WINE.X, WINE.y
    settings = {"C": 0.05, "tol": 1e-8, "fit_intercept": has_intercept, "random_state": 0}
    model = LinearSVC(multi_class="crammer_singer", max_iter=10**6, **settings).fit(X, y)
    intercept = "penalised" if has_intercept else "absent"
    solution = certified(svmqp.Multiclass(X, y, C=0.05, loss="crammer-singer", intercept=intercept))
    f, is_own = model.decision_function(X), y[:, np.newaxis] == model.classes_
    loss = np.sum((f + ~is_own).max(axis=1) - f[is_own])
    penalty = np.sum(model.coef_**2) + np.sum(np.square(model.intercept_))
    matches_or_beats(solution, penalty / 2 + 0.05 * loss)
    assert list(solution.predict(X)) == list(model.predict(X))


def test_logistic_regression():
    X, y = CANCER.X, CANCER.y
    model = LogisticRegression(C=2, tol=1e-10, solver="newton-cholesky").fit(X, y)
    solution = certified(svmqp.Classification(X, y, C=2, loss="logistic"))
    loss = np.logaddexp(0, -solution.problem.y * model.decision_function(X)).sum()
    matches_or_beats(solution, np.sum(model.coef_**2) / 2 + 2 * loss, within=1e-9)


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge", "least-squares", "logistic"])
def test_each_loss_is_certified_on_unscaled_data_and_with_a_kernel(loss):
    raw = svmqp.load_data("breast-cancer")
    certified(svmqp.Classification(raw.X, raw.y, C=10, loss=loss))
    certified(svmqp.Classification(CANCER.X, CANCER.y, C=10, loss=loss, kernel=KERNELS[1][0]))


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["weston-watkins", "crammer-singer"])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.001)])
def test_digits(loss, kernel):
    digits = svmqp.load_data("digits")
    solution = certified(svmqp.Multiclass(digits.X, digits.y, C=10, loss=loss, kernel=kernel))
    assert (solution.predict(digits.X) == digits.y).all()


@pytest.mark.parametrize("precomputed", [False, True])
def test_one_vs_one_and_one_vs_rest(precomputed):
    X, y, (kernel, settings) = WINE.X, WINE.y, KERNELS[1]
    new = np.random.default_rng(0).normal(size=(200, 13))
    problem, points = svmqp.Multiclass(X, y, C=2, kernel=kernel), new
    if precomputed:
        problem = svmqp.Multiclass(gram(kernel, X), y, C=2, kernel=svmqp.Precomputed())
        points = gram(kernel, new, X)
    model = SVC(C=2, tol=1e-8, **settings)
    pairs, rest = svmqp.one_vs_one(problem), svmqp.one_vs_rest(problem)
    assert pairs.verdict == rest.verdict == "optimal"
    assert list(pairs.predict(points)) == list(model.fit(X, y).predict(new))
    assert set(np.flatnonzero(pairs.is_support)) == set(model.support_)
    theirs = OneVsRestClassifier(model).fit(X, y).decision_function(new)
    assert rest.decision_function(points) == pytest.approx(theirs, abs=1e-5)


def test_the_losses_side_by_side():
    X, y = CANCER.X, CANCER.y
    result = svmqp.compare_losses(svmqp.Classification(X[:300], y[:300]), X[300:], y[300:])
    rows = {row.loss: row for row in result.rows}
    assert result.verdict == "optimal"
    assert rows["logistic"].support_vectors == rows["least-squares"].support_vectors == 300
    with warnings.catch_warnings(action="ignore"):
        hinge = SVC(kernel="linear", tol=1e-8).fit(X[:300], y[:300])
    assert rows["hinge"].test_error == pytest.approx(1 - hinge.score(X[300:], y[300:]))
    assert rows["hinge"].support_vectors == len(hinge.support_)
    four = svmqp.compare_losses(svmqp.Multiclass(WINE.X, WINE.y))
    assert [row.training_error for row in four.rows] == [0, 0, 0, 0]
    assert "one-vs-rest" in repr(four)

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs
from scipy import sparse
from sklearn import datasets, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmqp

X, Y = blobs(90, 4, seed=3)
WINE, KINDS = datasets.load_wine(return_X_y=True)
TARGETS = X @ [1, -2, 0, 0.5] + np.random.default_rng(0).normal(size=90) / 2


@pytest.mark.slow
@parametrize_with_checks([svmqp.SVC(), svmqp.SVR()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def assert_same_fit(ours, theirs):
    assert ours.certificate_.verdict == "optimal"
    for name in ("support_", "n_support_", "support_vectors_", "shape_fit_", "fit_status_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ("dual_coef_", "intercept_", "coef_", "class_weight_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), atol=1e-3)


@pytest.mark.parametrize(("points", "labels"), [(X, Y), (scale(WINE), np.array([*"cab"])[KINDS])])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear", "C": 0.1, "decision_function_shape": "ovo"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto", "class_weight": "balanced"},
        {"kernel": rbf_kernel, "break_ties": True},
    ],
)
def test_svc_fits_as_scikit_learn_does(points, labels, settings):
    ours = svmqp.SVC(**settings).fit(points, labels)
    theirs = svm.SVC(tol=1e-10, **settings).fit(points, labels)
    assert_same_fit(ours, theirs)
    new = np.random.default_rng(1).normal(size=(50, points.shape[1]))
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(new), theirs.predict(new))


@pytest.mark.parametrize("settings", [{}, {"kernel": "linear", "epsilon": 0.5, "C": 3}])
def test_svr_fits_as_scikit_learn_does(settings):
    ours = svmqp.SVR(**settings).fit(X, TARGETS)
    theirs = svm.SVR(tol=1e-10, **settings).fit(X, TARGETS)
    assert_same_fit(ours, theirs)
    assert_allclose(ours.predict(sparse.csr_matrix(-X)), theirs.predict(-X), atol=1e-4)


def test_a_search_over_a_pipeline_scores_as_scikit_learn_does():
    grid = {"svc__C": [0.01, 1], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3).fit(X, Y)
        for model in (svmqp.SVC(), svm.SVC(tol=1e-10))
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.best_estimator_[-1].certificate_.gap <= 1e-9


def test_cross_validation_cuts_a_precomputed_kernel_both_ways():
    K = rbf_kernel(scale(WINE))
    ours, theirs = (
        cross_val_score(kind(kernel="precomputed"), K, KINDS) for kind in (svmqp.SVC, svm.SVC)
    )
    assert_allclose(ours, theirs)


def test_a_kernel_on_strings():
    model = svmqp.SVC(kernel=svmqp.Spectrum(2)).fit(["abab", "baba", "cdcd", "dcdc"], [0, 0, 1, 1])
    assert list(model.predict(["aba", "dcd"])) == [0, 1]


def test_many_classes_share_one_copy_of_the_data():
    points, labels = blobs(600, 200)[0], np.arange(600) % 12
    model = svmqp.SVC().fit(points, labels)
    # The data and `support_vectors_` are one copy each. A copy for each pair would make 11 more.
    assert len(pickle.dumps(model)) < 3 * points.nbytes
    again = pickle.loads(pickle.dumps(model))
    assert [one.verdict for one in again.certificates_] == ["optimal"] * 66
    assert len(pickle.dumps(again)) < 3 * points.nbytes


def test_fit_builds_no_certificate_until_one_is_read(monkeypatch):
    built, build = [], svmqp.Certificate.__init__

    def counted(*arguments, **settings):
        built.append(build(*arguments, **settings))

    monkeypatch.setattr(svmqp.Certificate, "__init__", counted)
    model = svmqp.SVC().fit(scale(WINE), KINDS)
    assert (model.fit_status_, len(built)) == (0, 0)
    assert len(model.certificates_) == len(model.certificates_) == len(built) == 3

"""The paths that only larger problems take: working sets, shrinking, the cache and merged rows."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs, gram
from scipy import sparse
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

import svmqp
from svmqp.kernels import cache


def libsvm_optimum(problem):
    """LIBSVM's dual value, which its float32 cache leaves good to about seven digits."""
    K = gram(problem.kernel, problem.X)
    model = SVC(C=problem.C, kernel="precomputed", tol=1e-6).fit(K, problem.y, problem.weights)
    c, rows = model.dual_coef_[0], model.support_
    return np.abs(c).sum() - c @ K[np.ix_(rows, rows)] @ c / 2


def sparse_data(rows, features, filled=8):
    rng = np.random.default_rng(0)
    X = sparse.random(rows, features, filled / features, "csr", random_state=rng)
    return X, np.where((X @ rng.normal(size=features) > 0) ^ (rng.random(rows) < 0.05), 1, -1)


def far_clusters():
    X, y = blobs(1500)
    X[::3] += 1e4
    return X, y


SHAPES = {
    "narrow": lambda: (*blobs(3000, 5), svmqp.RBF(gamma=0.3)),
    "many free": lambda: (*blobs(2000, 10), svmqp.RBF(gamma=1)),
    "wide": lambda: (*blobs(1500, 150), svmqp.RBF(gamma=0.005)),
    "sparse": lambda: (*sparse_data(1500, 400), svmqp.RBF(gamma=0.2)),
    "polynomial": lambda: (*blobs(1500, 4), svmqp.Polynomial(3, 0.25)),
    "far apart": lambda: (*far_clusters(), svmqp.RBF(gamma=0.5)),
    "duplicates": lambda: (np.round(blobs(2500, 3)[0]), blobs(2500)[1], svmqp.RBF(gamma=0.5)),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_smo_matches_libsvm_with_and_without_the_finish(shape):
    X, y, kernel = SHAPES[shape]()
    weights = 1 + np.arange(len(y)) % 3
    problem = svmqp.Classification(X, y, C=1.5, kernel=kernel, sample_weight=weights)
    expected = libsvm_optimum(problem)
    for settings in ({}, {"refine": False, "tol": 1e-7}):
        solution = svmqp.solve(problem, solver="smo", **settings)
        assert solution.objective == pytest.approx(expected, rel=1e-6)


def test_a_cache_that_must_evict_gives_the_same_answer(monkeypatch):
    problem = svmqp.Classification(*blobs(2500, 120), kernel=svmqp.RBF(gamma=0.01))
    monkeypatch.setattr(cache, "CACHE_BYTES", 8 * 2500 * 1100)
    solution = svmqp.solve(problem, refine=False, tol=1e-7)
    assert np.count_nonzero(solution.alpha) > 1100
    assert solution.objective == pytest.approx(libsvm_optimum(problem), rel=1e-6)


@pytest.mark.parametrize("C", [0.01, 100, math.inf])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_merged_rows_give_the_optimum_of_all_rows(C, is_sparse):
    X, y = sparse_data(30_000, 40, 2) if is_sparse else blobs(30_000, 4)
    if math.isinf(C):
        scores = X @ np.linspace(-1, 1.5, X.shape[1]) + 0.1
        X, y = X[np.abs(scores) > 0.01], np.sign(scores[np.abs(scores) > 0.01])
    solution = svmqp.solve(svmqp.Classification(X, y, C=C))
    assert solution.info.solver == "interior"
    # Strong duality, checked in plain NumPy.
    alpha, slacks = solution.alpha, np.maximum(0, 1 - y * (X @ solution.w + solution.b))
    v = X.T @ (alpha * y)
    assert 0 <= alpha.min() <= alpha.max() <= C
    assert abs(alpha @ y) <= 1e-12 * alpha.sum()
    primal = solution.w @ solution.w / 2 + min(C, 1e6) * slacks.sum()
    assert primal == pytest.approx(alpha.sum() - v @ v / 2, rel=1e-8)


def peak_bytes(work):
    work()  # Compiling allocates too.
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_sparse_wide_data_are_never_made_dense():
    problem = svmqp.Classification(*sparse_data(3000, 200_000, 40))
    certificate, peak = peak_bytes(lambda: svmqp.verify(svmqp.solve(problem)))
    assert certificate.solution.info.solver == "coordinate"
    assert certificate.solution.objective == pytest.approx(libsvm_optimum(problem), rel=1e-6)
    assert peak < 3000 * 200_000 * 8 / 10


def test_the_whole_gram_matrix_is_never_held():
    problem = svmqp.Classification(*blobs(12_000), kernel=svmqp.RBF(gamma=0.5))
    certificate, peak = peak_bytes(lambda: svmqp.verify(svmqp.solve(problem)))
    assert certificate.verdict == "optimal"
    assert peak < 12_000**2 * 8 / 10


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.1)], ids=repr)
def test_threads_change_nothing_and_are_restored(kernel):
    problem, answers = svmqp.Classification(*blobs(5000, 10), kernel=kernel), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            answers.append(svmqp.solve(problem).margins)
            assert threadpool_info() == before
    assert_allclose(*answers, atol=1e-9)


@pytest.mark.parametrize(
    ("solver", "make"),
    [
        ("smo", lambda: svmqp.Classification(*blobs(2000, 5), kernel=svmqp.RBF(gamma=0.3))),
        ("osqp", lambda: svmqp.Classification(*blobs(200, 5), kernel=svmqp.RBF(gamma=0.3))),
        ("interior", lambda: svmqp.Classification(*blobs(20_000, 5))),
        ("coordinate", lambda: svmqp.Classification(*sparse_data(2000, 5000, 20))),
    ],
)
def test_a_warm_start_saves_iterations_also_across_a_change_of_c(solver, make):
    problem, settings = make(), {"solver": solver, "refine": False, "tol": 1e-6}
    first = svmqp.solve(problem, solver=solver)
    for C in (1, 1.1, 0.9):
        cold = svmqp.solve(problem.with_C(C), **settings)
        warm = svmqp.solve(problem.with_C(C), start=first, **settings)
        assert warm.objective == pytest.approx(cold.objective, rel=1e-6)
        assert warm.info.iterations <= cold.info.iterations * (0.7 if C == 1 else 1), C


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(gamma=0.5)], ids=repr)
def test_any_start_leads_to_the_optimum(kernel):
    problem = svmqp.Classification(*blobs(80, apart=4), kernel=kernel)
    wild = svmqp.Solution(problem, alpha=1e6 * np.random.default_rng(0).normal(size=80))
    for C in (1e-4, 1, math.inf):
        target = problem.with_C(C)
        expected = svmqp.solve(target).objective
        for start in (wild, svmqp.solve(problem), svmqp.solve(problem.with_C(math.inf))):
            for solver in ("auto", "osqp", "smo"):
                found = svmqp.solve(target, solver=solver, start=start).objective
                assert found == pytest.approx(expected, rel=2e-9)

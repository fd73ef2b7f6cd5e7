"""Cached rows of a Gram matrix are the rows themselves, whatever was evicted on the way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs, gram

import svmqp
from svmqp.kernels import cache


@pytest.mark.parametrize("held", [3, 11, 40])
def test_blocks_and_sums_survive_eviction(held, monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 8 * 40 * held)
    rng = np.random.default_rng(0)
    K = rng.integers(-9, 9, size=(40, 40)).astype(float)
    K += K.T
    rows = cache.RowCache(40, lambda i, j, out: np.copyto(out, K[np.ix_(i, j)]))
    for _ in range(30):
        some = rng.permutation(40)[: rng.integers(1, 25)]
        weights = rng.integers(-5, 5, size=len(some)).astype(float)
        assert_array_equal(rows.square(some), K[np.ix_(some, some)])
        assert_array_equal(rows.sums(some, weights, np.zeros(0))[0, :40], weights @ K[some])


@pytest.mark.parametrize("kernel", [svmqp.RBF(gamma=0.01), svmqp.Polynomial(3, 0.01, 1)])
def test_a_cache_changes_no_enclosure_by_more_than_its_error(kernel):
    X, y = blobs(70, 120)
    matrix = svmqp.Classification(X, y, kernel=kernel).points.gram
    rows, columns = np.arange(70), np.arange(3, 60, 2)
    weights = np.random.default_rng(0).normal(size=len(columns))
    plain = matrix.enclose(rows, columns, weights)
    with matrix.caching():
        cached = matrix.enclose(rows, columns, weights)
    assert_allclose(cached[0], gram(kernel, X, X[columns]) @ weights, atol=1e-12)
    assert (np.abs((cached[0] - plain[0]) + (cached[1] - plain[1])) <= cached[2] + plain[2]).all()
    assert_allclose(cached[2], plain[2], rtol=0.5)

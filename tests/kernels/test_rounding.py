"""The error bounds on which every certificate rests, against exact and ball arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_poly, ctx, fmpq
from scipy import sparse

import svmqp
from svmqp._numerics.compensated import product
from svmqp._numerics.inputs import checked
from svmqp.kernels.families import gram_of
from svmqp.kernels.precise import enclose_precisely
from svmqp.kernels.tiles import EXP2_SERIES

UNIT = 2.0**-53


@pytest.fixture(autouse=True)
def _many_digits(monkeypatch):
    monkeypatch.setattr(ctx, "prec", 300)


def test_the_series_for_two_to_the_r_is_within_its_stated_error():
    """series(r)·2⁻ʳ − 1 is enclosed on each of 256 pieces of [−½, ½] by its Taylor expansion."""
    series, radius = arb_poly(list(EXP2_SERIES[::-1])), arb(1) / 512
    inverse = arb_poly([(-arb(2).log()) ** k / arb.fac_ui(k) for k in range(40)])  # Rest < 1e-60.
    for piece in range(256):
        centre = (2 * piece + 1) * radius - 0.5
        terms = (series * inverse - 1)(arb_poly([centre, radius])).coeffs()
        assert sum(map(abs, terms)) + 1e-50 < 5.5 * UNIT


def true_sums(kernel, X, weights):
    def value(x, z):
        if isinstance(kernel, svmqp.RBF):
            squares = sum((arb(a) - b) * (arb(a) - b) for a, b in zip(x, z, strict=True))
            return (-arb(fmpq(*kernel.gamma.as_integer_ratio())) * squares).exp()
        dot = sum(arb(a) * b for a, b in zip(x, z, strict=True))
        return (dot * kernel.gamma + kernel.coef0) ** kernel.degree

    rows = X.tolist()
    return [sum(value(x, z) * c for z, c in zip(rows, weights.tolist(), strict=True)) for x in rows]


@pytest.mark.parametrize(
    "kernel", [svmqp.RBF(gamma=0.03), svmqp.RBF(gamma="1/3"), svmqp.Polynomial(5, 0.3, 2)], ids=repr
)
@pytest.mark.parametrize("shape", ["narrow", "wide", "sparse", "shifted", "far apart"])
def test_kernel_sums_lie_within_their_bounds(kernel, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(37, 100)) / 5 if shape == "wide" else rng.normal(size=(37, 5))
    X[::2] += 1e5 * (shape == "far apart")
    X += 1e6 * (shape == "shifted")
    if shape == "sparse":
        X[rng.random(X.shape) < 0.5] = 0
    data, rows = checked(sparse.csr_matrix(X) if shape == "sparse" else X, "X"), np.arange(37)
    weights = rng.normal(size=37) * 10 ** rng.uniform(0, 6, 37)
    truths = true_sums(kernel, X, weights)
    size = float(max(true_sums(kernel, np.abs(X), np.abs(weights)), key=float))
    quick = gram_of(kernel, data.values).enclose(rows, rows, weights)
    for sums, width in ((quick, 1e-12), (enclose_precisely(kernel, data, rows, weights), 1e-22)):
        for truth, high, low, error in zip(truths, *(part.tolist() for part in sums), strict=True):
            assert abs(truth - high - low) <= error <= width * size


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_compensated_products_survive_cancellation(transposed, form):
    rng = np.random.default_rng(0)
    matrix, vector = rng.normal(size=(45, 70)) * 10 ** rng.uniform(-8, 8, 70), rng.normal(size=70)
    matrix[:, 0] = -(matrix[:, 1:] @ vector[1:]) / vector[0]
    sums = product(form(matrix.T.copy() if transposed else matrix), vector, transposed=transposed)
    for row, high, low, error in zip(matrix, *sums, strict=True):
        truth = sum(Fraction(a) * Fraction(b) for a, b in zip(row, vector, strict=True))
        assert abs(truth - Fraction(high) - Fraction(low)) <= error < 1e-18

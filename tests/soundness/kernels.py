"""Gram matrices in rationals. A kernel is a tuple of its name and its parameters."""

from collections import Counter

import numpy as np
from flint import arb, ctx, fmpq

from soundness.rationals import ZERO, each, exact, log2, pivots_of, rational


def _exponential(powers):
    """exp(−powers), so precisely that cᵀKc is good to 128 bits for every c."""
    distinct = sum(all(row[:i]) for i, row in enumerate(powers))
    bits = 160 + max([0, *(-log2(power) for power in powers.flat if power)])
    while True:
        with ctx.workprec(bits + 32):
            scale = fmpq(2) ** bits
            values = {
                power: rational((-arb(power)).exp() * scale).floor() / scale
                if power < bits
                else ZERO
                for power in set(powers.flat)
            }
        K = each(values.get, powers)
        pivots = pivots_of(K)
        if pivots and len(pivots) == distinct and log2(min(pivots)) > 150 - bits:
            return K
        bits *= 2


def _spectrum(strings, length):
    counts = [Counter(s[i : i + length] for i in range(len(s) - length + 1)) for s in strings]
    return exact([[sum(a[part] * b[part] for part in a) for b in counts] for a in counts])


def gram(kernel, X):
    """Exact, but for the exponential kernels."""
    if kernel[0] == "Spectrum":
        return _spectrum(X, kernel[1])
    X = exact(X)
    match kernel:
        case ("Precomputed",):
            return X
        case ("Linear",):
            return X @ X.T
        case ("Polynomial", degree, gamma, coef0):
            return (X @ X.T * rational(gamma) + rational(coef0)) ** degree
        case ("RBF", gamma):
            return _exponential(((X[:, np.newaxis] - X) ** 2).sum(axis=2) * rational(gamma))
        case ("Laplacian", gamma):
            return _exponential(abs(X[:, np.newaxis] - X).sum(axis=2) * rational(gamma))
        case ("Constant", value):
            return exact(np.full((len(X), len(X)), value))
        case ("Sum", first, second):
            return gram(first, X) + gram(second, X)
        case ("Product", first, second):
            return gram(first, X) * gram(second, X)
    raise ValueError(kernel)

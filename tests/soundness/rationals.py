"""Arrays of flint's rationals, and quadratic programs solved in them."""

import math

import numpy as np
from flint import arb, fmpq, fmpq_mat

# flint has no infinity. Floats end at 2¹⁰²⁴, so no product of a few of them comes near this.
INFINITY = fmpq(2) ** 20_000
ZERO, ONE = fmpq(0), fmpq(1)


def rational(value):
    """The exact value of a number, or the middle of a ball."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, arb):
        mantissa, exponent = value.mid().man_exp()
        return mantissa * fmpq(2) ** int(exponent) if exponent > -20_000 else ZERO
    value = value.item() if isinstance(value, np.generic) else value
    if abs(value) == math.inf:
        return INFINITY if value > 0 else -INFINITY
    return fmpq(*value.as_integer_ratio())


def rounded(value):
    """The nearest float."""
    try:
        return int(value.numerator) / int(value.denominator)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def each(function, values):
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, 1, 1)(np.asarray(values, dtype=object))


def exact(values):
    return each(rational, values)


def floats(values):
    return np.asarray(each(rounded, values), dtype=float)


def zeros(*shape):
    return np.full(shape, ZERO, dtype=object)


def identity(size):
    return np.where(np.eye(size, dtype=bool), ONE, ZERO)


def log2(value):
    """log₂|value|, to within 1."""
    return value.numerator.bit_length() - value.denominator.bit_length()


def _matrix(array):
    return fmpq_mat(*array.shape, array.ravel().tolist())


def _array(matrix):
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def congruent(S, K):
    """SKSᵀ."""
    S = _matrix(S)
    return _array(S * _matrix(K) * S.transpose())


def null_space(A):
    """A basis of the x with Ax = 0, as columns."""
    reduced, rank = _matrix(A).rref()
    reduced, basis = _array(reduced)[:rank], identity(A.shape[1])
    pivots = [np.flatnonzero(row)[0] for row in reduced]
    basis[pivots] = -reduced
    return np.delete(basis, pivots, axis=1)


def pivots_of(K):
    """The non-zero D of a symmetric K = LDLᵀ. None unless K is positive semidefinite."""
    pivots = []
    while len(K):
        pivot, column, K = K[0, 0], K[0, 1:], K[1:, 1:]
        if pivot > 0:
            K = K - np.outer(column, column / pivot)
            pivots.append(pivot)
        elif pivot < 0 or any(column):
            return None
    return pivots


def lemke(M, q):
    """z ≥ 0 with Mz + q ≥ 0 and zᵀ(Mz + q) = 0, for a semidefinite M. None if there is none."""
    n = len(q)
    if all(q >= 0):
        return zeros(n)
    # The columns are q, the slacks, z and the artificial variable. Ties are broken
    # lexicographically, so the method cannot cycle.
    table = np.column_stack([q, identity(n), -M, zeros(n) - 1]).tolist()
    basis, artificial = list(range(1, n + 1)), 2 * n + 1
    entering, row = artificial, min(range(n), key=lambda i: table[i][: n + 1])
    while True:
        pivot, scale = table[row], ONE / table[row][entering]
        terms = [(column, entry * scale) for column, entry in enumerate(pivot) if entry]
        for other in table:
            if other is not pivot and (factor := other[entering]):
                for column, entry in terms:
                    other[column] -= factor * entry
        for column, entry in terms:
            pivot[column] = entry
        leaving, basis[row] = basis[row], entering
        if leaving == artificial:
            break
        entering = leaving + n if leaving <= n else leaving - n
        rows = [i for i in range(n) if table[i][entering] > 0]
        if not rows:
            return None
        for column in range(n + 1):
            ratios = [table[i][column] / table[i][entering] for i in rows]
            least = min(ratios)
            rows = [i for i, ratio in zip(rows, ratios, strict=True) if ratio == least]
            if len(rows) == 1:
                break
        row = rows[0]
    values = zeros(2 * n + 1)
    values[basis] = [entries[0] for entries in table]
    return values[n + 1 :]


def minimise(P, q, A, b, lowest, highest):
    """x and the multipliers of Ax ≥ b, for ½xᵀPx + qᵀx in a box around 0. None if there is no x."""
    # x is split into its positive and negative parts z.
    room = np.append(highest, -lowest)
    kept = np.flatnonzero(room > 0)
    at, signs, room = kept % len(q), np.where(kept < len(q), ONE, -ONE), room[kept]
    is_limited = room < INFINITY
    rows = np.vstack([A[:, at] * signs, -identity(len(at))[is_limited]])
    P = P[np.ix_(at, at)] * np.outer(signs, signs)
    M = np.vstack([np.hstack([P, -rows.T]), np.hstack([rows, zeros(len(rows), len(rows))])])
    z = lemke(M, np.concatenate([q[at] * signs, -b, room[is_limited]]))
    if z is None:
        return None
    x = zeros(len(q))
    np.add.at(x, at, signs * z[: len(at)])
    return x, z[len(at) :][: len(b)]


def least(direction, A, b):
    """The least directionᵀx over a set Ax ≥ b that is not empty."""
    size = len(direction)
    if not any(direction):
        return ZERO
    if size == 1:
        slopes = A[:, 0] / direction[0]
        return max(b[slopes > 0] / slopes[slopes > 0], default=-INFINITY)
    free = zeros(size) + INFINITY
    found = minimise(zeros(size, size), direction, A, b, -free, free)
    return -INFINITY if found is None else direction @ found[0]

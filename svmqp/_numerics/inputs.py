"""Users' numbers, checked and copied: floats, integers, Fractions, and strings such as "1/3"."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.locks import Locked
from svmqp._numerics.types import Array, Matrix, Real
from svmqp.errors import InputError

_MOST_FRACTIONS = 10**6  # A sparse matrix has no room for them, and is made dense up to this size.
_HUGE_EXPONENT = re.compile(r"[eE][+-]?0*[1-9][\d_]{3,}")  # Fraction would expand it in full.


def to_float(value: Real) -> float:
    """The nearest float, except that a non-zero value never becomes zero."""
    try:
        rounded = float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    if rounded == 0 and value != 0:
        return math.ulp(0) if value > 0 else -math.ulp(0)
    return rounded


def to_floats(values: Array) -> Array:
    if values.dtype != object:
        return values
    return np.array([to_float(value) for value in values.flat]).reshape(values.shape)


def to_exact(values: Array) -> Array:
    """The exact value of every entry, as a Fraction."""
    exact = [Fraction(value) for value in values.ravel().tolist()]
    return np.array(exact, dtype=object).reshape(values.shape)


def scalar(value: Any, name: str) -> Real:
    """One number: a float stays a float, and anything else becomes a Fraction."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, np.longdouble) and np.isfinite(value) and value != float(value):
        return Fraction(*value.as_integer_ratio())
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, Integral | np.bool_):
        return Fraction(int(value))
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str | Decimal):
        text = str(value).strip()
        try:
            is_float = _HUGE_EXPONENT.search(text) or text.lstrip("+-").isalpha()
            return float(text) if is_float else Fraction(text)
        except (ValueError, ZeroDivisionError):
            value = text
    raise InputError(f"{name} is {value!r}, which is not a real number.")


def positive(value: Any, name: str) -> float:
    """A finite number above zero, such as a tolerance."""
    result = to_float(scalar(value, name))
    if not 0 < result < math.inf:
        raise InputError(f"{name} must be a finite number above 0, but it is {value}.")
    return result


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if not (isinstance(value, RealNumber) and least <= float(value) <= most and value % 1 == 0):
        raise InputError(
            f"{name} must be a whole number from {least} to {most}, but it is {value!r}."
        )
    return int(float(value))


@dataclass(frozen=True, eq=False)
class Numbers(Locked):
    """Checked numbers as float64, with their exact values where those were given. Read-only.

    `lost_digits` says that the floats differ from exact values that are no longer known.
    """

    values: Matrix
    given: Array | None = None
    lost_digits: bool = False

    @property
    def is_rounded(self) -> bool:
        """Whether `values` differ from what the user gave."""
        return self.lost_digits or self.residue is not None

    @property
    def as_given(self) -> Matrix:
        """Fractions where those were given, and otherwise the floats."""
        return self.values if self.given is None else self.given

    def exact(self, rows: Array | slice = slice(None)) -> Array:
        """The exact values of some rows, as Fractions."""
        return self.given[rows] if self.given is not None else to_exact(dense(self.values[rows]))

    @cached_property
    def residue(self) -> Array | None:
        """exact − values, rounded; None when float64 holds every entry exactly."""
        if self.given is None:
            return None
        residue = to_floats(self.given - to_exact(self.values))
        return residue if residue.any() else None


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def is_mostly_unused(matrix: Matrix) -> bool:
    """Whether it has far more columns than entries, as with hashed features."""
    return bool(sparse.issparse(matrix) and matrix.shape[-1] > max(10_000, 4 * matrix.nnz))


def used_columns(matrix: Matrix) -> tuple[Matrix, Any]:
    """A matrix that `is_mostly_unused` less its empty columns, and an index of the others."""
    if not is_mostly_unused(matrix):
        return matrix, slice(None)
    columns, places = np.unique(np.append(matrix.indices, 0), return_inverse=True)
    shape = matrix.shape[0], len(columns)
    return sparse.csr_matrix((matrix.data, places[:-1], matrix.indptr), shape), columns


def with_all_columns(values: Array, columns: Any, width: int) -> Array:
    """The reverse, for the last axis. Zeros that are never written take no memory."""
    if isinstance(columns, slice):
        return values
    result = np.zeros((*values.shape[:-1], width))
    result[..., columns] = values
    return result


def column_sizes(matrix: Matrix) -> Array:
    """The largest absolute value in each column."""
    return dense(abs(matrix).max(axis=0)).ravel()


def _place(name: str, index: tuple[int, ...]) -> str:
    axes = ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
    return f"{name} at {axes} (counting from 0)" if axes else name


def _not_finite(name: str, index: tuple[int, ...], value: float) -> InputError:
    kind = "NaN" if math.isnan(value) else "infinite"
    return InputError(f"{_place(name, index)} is {kind}. Every value must be a finite number.")


def _would_round(array: Array) -> bool:
    """For an array of NumPy's own numbers, such as int64 or longdouble."""
    if array.dtype.kind == "f":
        return array.itemsize > 8 and not np.array_equal(array, array.astype(float), equal_nan=True)
    large = array[np.abs(array.astype(float)) >= 2**53].tolist()
    return any(value != float(value) for value in large)


def _checked_sparse(data: Any, name: str) -> Numbers:
    if data.dtype.kind == "c" or data.ndim != 2:
        raise InputError(f"A sparse {name} must be a two-dimensional matrix of real numbers.")
    is_rounded = _would_round(sparse.coo_matrix(data).data) if data.dtype != float else False
    if is_rounded and math.prod(data.shape) <= _MOST_FRACTIONS:
        return checked(data.toarray(), name)
    matrix = sparse.csr_matrix(data, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for at in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        row = int(np.searchsorted(matrix.indptr, at, side="right")) - 1
        raise _not_finite(name, (row, matrix.indices[at]), matrix.data[at])
    return Numbers(matrix, lost_digits=is_rounded)


def _as_array(data: Any, name: str) -> Array:
    if np.ma.is_masked(data):
        raise InputError(f"{name} has masked entries. Fill them in, or leave their rows out.")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind not in "biufOU":
        raise InputError(f"{name} must hold real numbers, but it holds {array.dtype}.")
    # NumPy turns the floats of a mixed list into text, and rounds long integers.
    may_be_changed = array.dtype.kind == "U" or (
        array.dtype.kind in "iuf"
        and not (isinstance(data, np.ndarray) and array.dtype.kind == "f")
        and array.size > 0
        and max(-float(array.min()), float(array.max())) >= 2**53
    )
    if may_be_changed and hasattr(data, "iloc"):  # pandas would go through floats.
        data = data.astype(object)
    is_long = array.dtype == np.longdouble and _would_round(array)
    return np.array(data, dtype=object) if may_be_changed or is_long else array


def checked(data: Any, name: str) -> Numbers:
    """A read-only copy of an array of finite numbers."""
    if isinstance(data, Numbers):
        return data
    if sparse.issparse(data):
        return _checked_sparse(data, name)
    array = _as_array(data, name)
    entries = None
    if array.dtype == object and not all(isinstance(value, float | bool) for value in array.flat):
        entries = np.empty(array.shape, dtype=object)
        for index, value in np.ndenumerate(array):
            try:
                entries[index] = scalar(value, name)
            except InputError:
                scalar(value, _place(name, index))  # The same error, now with its place.
        array = to_floats(entries)
    values = np.array(array, dtype=float, order="C")
    if not np.isfinite(values).all():
        index = tuple(np.argwhere(~np.isfinite(values))[0])
        raise _not_finite(name, index, float(values[index]))
    return Numbers(values, None if entries is None else to_exact(entries))


def _checked_dense(data: Any, name: str) -> Numbers:
    if is_mostly_unused(data) and data.dtype == float:  # A copy would give its zeros memory.
        return Numbers(checked(data, name).values.toarray())
    return checked(dense(data), name)


def checked_vector(data: Any, name: str, length: int, per: str = "row") -> Numbers:
    """A vector of a known length. A single row or column counts as one."""
    result = _checked_dense(data, name)
    shape = result.values.shape
    if result.values.size != length or max(shape, default=1) != length:
        raise InputError(
            f"{name} needs one entry per {per}, {length} in all, but its shape is {shape}."
        )
    given = None if result.given is None else result.given.ravel()
    return replace(result, values=result.values.ravel(), given=given)


def with_lost_digits(values: Matrix, lost_digits: bool) -> Matrix:
    """Floats as an argument for a problem, which must know if they were rounded on the way."""
    return replace(checked(values, "X"), lost_digits=True) if lost_digits else values


def checked_array(data: Any, name: str, shape: tuple[int, ...], per: str) -> Numbers:
    """A vector or matrix of a known shape."""
    if len(shape) < 2:
        return checked_vector(data, name, math.prod(shape), per)
    result = _checked_dense(data, name)
    if result.values.shape != shape:
        raise InputError(f"{name} needs the shape {shape}, but it has {result.values.shape}.")
    return result


def checked_points(X: Any, name: str = "X") -> Numbers:
    """A matrix with one row per point. Sparse data that are small or full are made dense."""
    data = checked(X, name)
    shape = data.values.shape
    if shape and shape[0] == 0:
        raise InputError(f"{name} has no rows.")
    if len(shape) != 2:
        raise InputError(
            f"{name} must have one row per point and one column per feature, but its shape is "
            f"{shape}. Write one feature as [[1], [2]], and one point as [[1, 2]]."
        )
    if shape[1] == 0:
        raise InputError(f"{name} has no columns (features).")
    if sparse.issparse(data.values) and math.prod(shape) <= max(20_000, 10 * data.values.nnz):
        return replace(data, values=data.values.toarray())
    return data

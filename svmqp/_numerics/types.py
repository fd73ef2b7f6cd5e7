"""Type names shared by the whole package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# Holds float64, row numbers, or (in exact mode) Fractions.
Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR matrix.
Matrix: TypeAlias = Any
# A float, or a Fraction in exact mode. Not a union, since one calculation never mixes the two.
Real: TypeAlias = Any

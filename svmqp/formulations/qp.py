"""A quadratic program in OSQP's form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from svmqp._display.tables import Printable, Table, plain
from svmqp._numerics.types import Array, Matrix


def named_slices(**lengths: int) -> dict[str, slice]:
    """Consecutive slices of these lengths, leaving out the empty ones."""
    lengths = {name: length for name, length in lengths.items() if length}
    ends = accumulate(lengths.values())
    return {name: slice(end - lengths[name], end) for name, end in zip(lengths, ends, strict=True)}


@dataclass(frozen=True, eq=False, repr=False)
class QP(Printable):
    """Minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u.

    P (both triangles) and A are `scipy.sparse.csc_matrix`. `variables` and `constraints` map the
    name of each block to its slice of x, or of A's rows. Multipliers y have OSQP's sign:
    Px + q + Aᵀy = 0, negative at a lower bound and positive at an upper one.
    """

    P: Matrix
    q: Array
    A: Matrix
    l: Array
    u: Array
    variables: Mapping[str, slice]
    constraints: Mapping[str, slice]

    def to_dict(self) -> dict[str, Any]:
        """Matrices as coordinate lists, blocks as [start, stop], and None for infinite bounds."""
        result = {name: plain(getattr(self, name)) for name in ("q", "l", "u")}
        for name, matrix in (("P", self.P.tocoo()), ("A", self.A.tocoo())):
            parts = {"rows": matrix.row, "columns": matrix.col, "values": matrix.data}
            result[name] = plain({"shape": matrix.shape, **parts})
        for name, blocks in (("variables", self.variables), ("constraints", self.constraints)):
            result[name] = {block: [span.start, span.stop] for block, span in blocks.items()}
        return result

    def sections(self) -> Sequence[str | Table]:
        rows = [
            [kind, name, f"{span.start}:{span.stop}"]
            for kind, blocks in (("variable", self.variables), ("constraint", self.constraints))
            for name, span in blocks.items()
        ]
        summary = f"P has {self.P.nnz} non-zero entries, and A has {self.A.nnz}."
        return [f"minimise x'Px/2 + q'x subject to l <= Ax <= u. {summary}", Table(rows)]

"""A quadratic program in OSQP's form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from scipy import sparse

from svmqp._display.tables import plain
from svmqp._numerics.types import Array, Matrix
from svmqp.files.text import Source
from svmqp.formulations.qp_files import save_qp
from svmqp.formulations.tableau import DIGITS, Entry, Place, Tableau, shown_places, true_value


def named_slices(**lengths: int) -> dict[str, slice]:
    """Consecutive slices of these lengths, leaving out the empty ones."""
    lengths = {name: length for name, length in lengths.items() if length}
    ends = accumulate(lengths.values())
    return {name: slice(end - lengths[name], end) for name, end in zip(lengths, ends, strict=True)}


@dataclass(frozen=True, eq=False, repr=False)
class QP:
    """Minimise ½xᵀPx + qᵀx subject to l ≤ Ax ≤ u.

    P (both triangles) and A are `scipy.sparse.csc_matrix`. `variables` and `constraints` map the
    name of each block to its slice of x, or of A's rows. Multipliers y have OSQP's sign:
    Px + q + Aᵀy = 0, negative at a lower bound and positive at an upper one.

    It prints its matrices, abbreviated if they are large, and is typeset in Jupyter. `denominators`
    has a common denominator for each array whose true entries are known to be fractions.
    """

    P: Matrix
    q: Array
    A: Matrix
    l: Array
    u: Array
    variables: Mapping[str, slice]
    constraints: Mapping[str, slice]
    denominators: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """Matrices as coordinate lists, blocks as [start, stop], and None for infinite bounds."""
        result = {name: plain(getattr(self, name)) for name in ("q", "l", "u")}
        for name, matrix in (("P", self.P.tocoo()), ("A", self.A.tocoo())):
            parts = {"rows": matrix.row, "columns": matrix.col, "values": matrix.data}
            result[name] = plain({"shape": matrix.shape, **parts})
        for name, blocks in (("variables", self.variables), ("constraints", self.constraints)):
            result[name] = {block: [span.start, span.stop] for block, span in blocks.items()}
        return result

    def save(self, path: Source) -> None:
        """Write it for other solvers. The name ends in .qps or .mps for QPS, or in .mat."""
        save_qp(self, path)

    def _tableau(self, name: str, rows: list[Place], vectors: str) -> Tableau:
        """A matrix, with the vectors that have an entry for each of its rows."""
        columns = shown_places(self.variables, len(self.q), "x")
        matrix = sparse.csc_matrix(getattr(self, name))

        def entry(array: str, row: Place, column: Place) -> Entry:
            if row.position is None or column.position is None:
                return None
            if array == name:
                value = matrix[row.position, column.position]
            else:
                value = getattr(self, array)[row.position]
            return true_value(float(value), self.denominators.get(array, 0))

        beside = [Place("", 0, vector) for vector in vectors]
        entries = [
            [entry(name, row, column) for column in columns]
            + [entry(column.label, row, column) for column in beside]
            for row in rows
        ]
        return Tableau(name, rows, columns + beside, entries)

    def _tableaux(self) -> tuple[Tableau, Tableau]:
        return (
            self._tableau("P", shown_places(self.variables, len(self.q), "x"), "q"),
            self._tableau("A", shown_places(self.constraints, len(self.l), "row"), "lu"),
        )

    def _summary(self) -> str:
        return (
            f"A is {len(self.l):,} by {len(self.q):,}. P has {self.P.nnz:,} non-zero entries, and "
            f"A has {self.A.nnz:,}. Decimals are rounded to {DIGITS} digits."
        )

    def __repr__(self) -> str:
        statement = "minimise x'Px/2 + q'x subject to l <= Ax <= u"
        tableaux = (tableau.to_text() for tableau in self._tableaux())
        return "\n\n".join([statement, *tableaux, self._summary()])

    def _repr_latex_(self) -> str:
        statement = (
            r"\min_x \; \tfrac{1}{2} x^\top P x + q^\top x \quad \text{subject to} \quad "
            r"l \le A x \le u"
        )
        tableaux = (tableau.to_latex() for tableau in self._tableaux())
        body = " \\\\ \\\\\n".join([statement, *tableaux, rf"\text{{{self._summary()}}}"])
        return f"$$\\begin{{array}}{{l}}\n{body}\n\\end{{array}}$$"

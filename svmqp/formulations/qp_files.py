"""A quadratic program in the files that other solvers read: QPS and MATLAB's.

minimise ½xᵀPx + qᵀx   subject to   l ≤ Ax ≤ u
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.errors import InputError
from svmqp.files.text import Source, replacing, write_atomically

if TYPE_CHECKING:
    from svmqp.formulations.qp import QP


def _one_sided(qp: "QP") -> tuple[Array, Array, Array]:
    """For each equality (0), lower bound (−1) and upper bound (1): its row, its side and its value.

    A row with two bounds comes twice, since the width u − l that QPS has for it would be rounded.
    """
    is_equal = qp.l == qp.u
    kinds = np.column_stack([~is_equal & (qp.l > -np.inf), is_equal, ~is_equal & (qp.u < np.inf)])
    rows, sides = np.nonzero(kinds)
    return rows, sides - 1, np.where(sides == 2, qp.u[rows], qp.l[rows])


def _names(blocks: Mapping[str, slice], count: int, letter: str) -> list[str]:
    """The number alone makes a name unique, so a block's name can lose any character."""
    names = [f"{letter}{at}" for at in range(count)]
    for block, span in blocks.items():
        word = re.sub(r"[^A-Za-z0-9_]", "_", block)[:40]
        names[span] = [f"{name}_{word}" for name in names[span]]
    return names


def _column(matrix: Matrix, at: int) -> Iterator[tuple[int, float]]:
    span = slice(*matrix.indptr[at : at + 2])
    return zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)


def _qps_lines(qp: "QP") -> Iterator[str]:
    (rows, sides, bounds), columns = _one_sided(qp), _names(qp.variables, len(qp.q), "x")
    own, kinds = _names(qp.constraints, len(qp.l), "r"), ["GEL"[side + 1] for side in sides]
    names = [kind + own[row] for kind, row in zip(kinds, rows, strict=True)]
    A, P = sparse.csc_matrix(sparse.csr_matrix(qp.A)[rows]), sparse.tril(qp.P, format="csc")
    yield "NAME          svmqp\nROWS\n N  objective\n"
    yield from (f" {kind}  {name}\n" for kind, name in zip(kinds, names, strict=True))
    yield "COLUMNS\n"
    for at, (column, cost) in enumerate(zip(columns, qp.q.tolist(), strict=True)):
        yield f"    {column}  objective  {cost!r}\n"
        yield from (f"    {column}  {names[row]}  {entry!r}\n" for row, entry in _column(A, at))
    yield "RHS\n"
    yield from (f"    rhs  {name}  {b!r}\n" for name, b in zip(names, bounds.tolist(), strict=True))
    yield "BOUNDS\n"  # Unless it is declared free, a variable is not negative.
    yield from (f" FR bounds  {column}\n" for column in columns)
    if P.nnz:  # The lower triangle, for the objective ½xᵀPx.
        yield "QUADOBJ\n"
    for at, column in enumerate(columns):
        yield from (f"    {column}  {columns[row]}  {entry!r}\n" for row, entry in _column(P, at))
    yield "ENDATA\n"


def _save_matlab(qp: "QP", path: Source) -> None:
    from scipy.io import savemat

    (rows, sides, bounds), A = _one_sided(qp), sparse.csr_matrix(qp.A)
    signs, is_equal = np.where(sides < 0, -1.0, 1.0), sides == 0
    signed = sparse.csr_matrix(sparse.diags(signs, shape=(len(rows),) * 2) @ A[rows])
    arrays = {"P": qp.P, "q": qp.q, "r": 0.0, "A": qp.A, "l": qp.l, "u": qp.u}
    arrays |= {"n": float(len(qp.q)), "m": float(len(qp.l))}
    for name, kept in (("ineq", ~is_equal), ("eq", is_equal)):  # for quadprog
        arrays |= {f"A{name}": signed[kept], f"b{name}": (signs * bounds)[kept].reshape(-1, 1)}
    with replacing(path) as new, new.open("xb") as file:
        savemat(file, arrays, oned_as="column", do_compression=True)


def save_qp(qp: "QP", path: Source) -> None:
    name = Path(path).name.lower()
    if name.endswith(".mat"):
        _save_matlab(qp, path)
    elif name.removesuffix(".gz").endswith((".qps", ".mps")):
        write_atomically(path, _qps_lines(qp))
    else:
        raise InputError(f"{path}: the name must end in .qps, .mps or .mat, which sets the format.")

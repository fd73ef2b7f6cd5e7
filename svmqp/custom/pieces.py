"""One term or one constraint in conic form. cvxpy compiles each alone, so its rows keep a name."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy import constraints as kinds
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import Cones, Kind
from svmqp.custom.conic.program import Conic
from svmqp.custom.expressions import evaluate, require_curvature, with_checked_forms
from svmqp.errors import InputError


class Piece(NamedTuple):
    """`columns` gives each variable's first column, and `blocks` the lengths of the rows' groups.

    A constraint is g(x) ≤ 0, g(x) = 0, or −g(x) in a cone, where g has one or more `parts`. Its
    slack in the rows is −marks @ g, and its multipliers are marksᵀ @ z.
    """

    conic: Conic
    columns: list[tuple[Any, int]]
    blocks: list[int]
    parts: Sequence[Any] = ()
    marks: Matrix | None = None


def _cones(dims: Any) -> Iterator[Cones]:
    """In the order in which cvxpy lists them for Clarabel."""
    powers = [[share, 1 - share] for share in dims.p3d] + list(getattr(dims, "pnd", []))
    groups: list[tuple[Kind, int, int, Any]] = [
        (Kind.ZERO, dims.zero, 1, None),
        (Kind.NONNEGATIVE, dims.nonneg, 1, None),
        *((Kind.SECOND_ORDER, len(list(run)), size, None) for size, run in groupby(dims.soc)),
        *((Kind.SEMIDEFINITE, 1, order * (order + 1) // 2, None) for order in dims.psd),
        (Kind.EXPONENTIAL, dims.exp, 3, None),
    ]
    for size, run in groupby(powers, len):
        exponents = np.array(list(run), dtype=float)
        groups.append((Kind.POWER, len(exponents), size + 1, exponents))
    start = 0
    for kind, count, size, exponents in groups:
        if count:
            yield Cones(kind, start + np.arange(count * size).reshape(count, size), exponents)
        start += count * size


def _compiled(objective: Any, constraints: list[Any], where: str) -> Piece:
    try:
        data, _, inverse = cp.Problem(cp.Minimize(objective), constraints).get_problem_data(
            cp.CLARABEL
        )
    except (ValueError, cp.SolverError) as error:
        raise InputError(f"cvxpy cannot put {where} into conic form: {error}") from None
    program, q = data[cp.settings.PARAM_PROB], np.array(data["c"], dtype=float)
    P = sparse.csr_matrix(data.get("P", (len(q), len(q))))
    A, b, offset = sparse.csr_matrix(data["A"]), np.ravel(data["b"]), float(inverse[-1]["offset"])
    if not all(np.isfinite(values).all() for values in (P.data, q, A.data, b, offset)):
        raise InputError(f"A number in {where} is infinite or NaN. Leave those entries out.")
    conic = Conic((P + P.T) / 2, q, offset, A, b, tuple(_cones(data["dims"])))
    columns = [(variable, program.var_id_to_col[variable.id]) for variable in program.variables]
    is_flat = conic.is_quadratic
    return Piece(conic, columns, [one.size for one in program.constraints] if is_flat else [len(b)])


def term_piece(name: str, term: Any, sense: int) -> Piece:
    """`sense` is 1 to minimise and −1 to maximise. The piece's one part is the term itself."""
    where = f"the {name}"
    term = with_checked_forms(term, where)
    require_curvature(term, "convex" if sense > 0 else "concave", where)
    if not term.is_constant():
        return _compiled(sense * term, [], where)._replace(parts=[term])
    nothing, value = sparse.csr_matrix((0, 0)), sense * evaluate(term, {}).item()
    return Piece(Conic(nothing, np.zeros(0), value, nothing, np.zeros(0), ()), [], [], [term])


def constraint_piece(name: str, constraint: Any) -> Piece:
    """A marker variable is added to each part. Its columns show where that part's rows went."""
    where = f"the constraint {name!r}"
    is_equality = isinstance(constraint, kinds.Equality | kinds.Zero)
    is_inequality = isinstance(constraint, kinds.Inequality | kinds.NonPos | kinds.NonNeg)
    if is_equality or is_inequality:
        parts = [-constraint.expr if isinstance(constraint, kinds.NonNeg) else constraint.expr]
    elif isinstance(constraint, kinds.SOC | kinds.PSD | kinds.ExpCone | kinds.PowCone3D):
        parts = [-arg for arg in constraint.args]
    else:
        raise InputError(f"A {type(constraint).__name__}, as {where} is, is not supported.")
    parts = [with_checked_forms(part, where) for part in parts]
    for part in parts:
        side = f"in {where}, the smaller side less the larger" if is_inequality else where
        require_curvature(part, "convex" if is_inequality else "affine", side)
    markers = [cp.Variable(part.shape) for part in parts]
    sums = [part + marker for part, marker in zip(parts, markers, strict=True)]
    if is_equality or is_inequality:
        marked = sums[0] == 0 if is_equality else sums[0] <= 0
    else:
        marked = constraint.copy([-total for total in sums])
    piece = _compiled(0, [marked], where)
    starts = {variable.id: start for variable, start in piece.columns}
    spans: list[Array] = [starts.pop(one.id) + np.arange(one.size) for one in markers]
    columns = [(variable, start) for variable, start in piece.columns if variable.id in starts]
    return piece._replace(
        columns=columns, parts=parts, marks=piece.conic.A[:, np.concatenate(spans)]
    )

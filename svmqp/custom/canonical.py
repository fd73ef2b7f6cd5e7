"""Terms and constraints in conic form. cvxpy compiles each alone, so its rows keep a name."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy import constraints as kinds
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import Cones, Kind
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.expressions import evaluate, require_curvature, with_checked_forms
from svmqp.errors import InputError


class ConicForm(NamedTuple):
    """One term or one constraint, as a program of its own.

    A constraint is g(x) ≤ 0, g(x) = 0, or −g(x) in a cone, where g has one or more `parts`. Its
    slack in the rows is −placement @ g, and its multipliers are placementᵀ @ z.

    Attributes:
        columns: each variable, with its first column.
        blocks: the lengths of the groups of rows.
    """

    program: ConicProgram
    columns: list[tuple[Any, int]]
    blocks: list[int]
    parts: Sequence[Any] = ()
    placement: Matrix | None = None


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


def _canonicalised(objective: Any, constraints: list[Any], where: str) -> ConicForm:
    problem = cp.Problem(cp.Minimize(objective), constraints)
    try:
        data, _, inverse = problem.get_problem_data(cp.CLARABEL)
    except (ValueError, cp.SolverError) as error:
        raise InputError(f"cvxpy cannot put {where} into conic form: {error}") from None
    layout, q = data[cp.settings.PARAM_PROB], np.array(data["c"], dtype=float)
    P = sparse.csr_matrix(data.get("P", (len(q), len(q))))
    A, b, offset = sparse.csr_matrix(data["A"]), np.ravel(data["b"]), float(inverse[-1]["offset"])
    if not all(np.isfinite(values).all() for values in (P.data, q, A.data, b, offset)):
        raise InputError(f"A number in {where} is infinite or NaN. Leave those entries out.")
    program = ConicProgram((P + P.T) / 2, q, offset, A, b, tuple(_cones(data["dims"])))
    columns = [(variable, layout.var_id_to_col[variable.id]) for variable in layout.variables]
    blocks = [one.size for one in layout.constraints] if program.is_quadratic else [len(b)]
    return ConicForm(program, columns, blocks)


def term_form(name: str, term: Any, sense: int) -> ConicForm:
    """`sense` is 1 to minimise and −1 to maximise."""
    where = f"the {name}"
    term = with_checked_forms(term, where)
    require_curvature(term, "convex" if sense > 0 else "concave", where)
    if not term.is_constant():
        return _canonicalised(sense * term, [], where)
    empty, value = sparse.csr_matrix((0, 0)), sense * evaluate(term, {}).item()
    return ConicForm(ConicProgram(empty, np.zeros(0), value, empty, np.zeros(0), ()), [], [])


def constraint_form(name: str, constraint: Any) -> ConicForm:
    """g(x) + p is compiled in place of g(x). The columns of the perturbation p are `placement`."""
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
    perturbations = [cp.Variable(part.shape) for part in parts]
    sums = [part + p for part, p in zip(parts, perturbations, strict=True)]
    if is_equality or is_inequality:
        perturbed = sums[0] == 0 if is_equality else sums[0] <= 0
    else:
        perturbed = constraint.copy([-total for total in sums])
    program, columns, blocks, *_ = _canonicalised(0, [perturbed], where)
    starts = {variable.id: start for variable, start in columns}
    spans = [starts.pop(p.id) + np.arange(p.size) for p in perturbations]
    columns = [(variable, start) for variable, start in columns if variable.id in starts]
    return ConicForm(program, columns, blocks, parts, program.A[:, np.concatenate(spans)])


def affine_parts(expression: Any, variables: Sequence[Any]) -> tuple[Matrix, Array]:
    """G and h with expression = Gx + h, where x lists the variables, flattened by columns."""
    form = constraint_form("", expression == 0)
    ends = np.cumsum([0, *(one.size for one in variables)])
    program = stacked([form], dict(zip((v.id for v in variables), ends, strict=False)), ends[-1])
    assert form.placement is not None
    return sparse.csr_matrix(form.placement.T @ program.A), -(form.placement.T @ program.b)


def stacked(forms: Sequence[ConicForm], starts: Mapping[int, int], count: int) -> ConicProgram:
    """The forms' objectives added and their rows stacked, in `count` shared columns.

    `starts` gives each variable's first column there, by its id.
    """
    P, q = sparse.csr_matrix((count, count)), np.zeros(count)
    blocks, cones, top = [], [], 0
    for program, columns, *_ in forms:
        # The form's own x is embedding @ the shared x.
        sources = np.full(len(program.q), -1)
        for variable, start in columns:
            sources[start : start + variable.size] = starts[variable.id] + np.arange(variable.size)
        (kept,) = np.nonzero(sources >= 0)
        entries = np.ones(len(kept)), (kept, sources[kept])
        embedding = sparse.csr_matrix(entries, shape=(len(sources), count))
        P, q = P + embedding.T @ program.P @ embedding, q + embedding.T @ program.q
        blocks.append(program.A @ embedding)
        cones += [one.renumbered(top + np.arange(len(program.b))) for one in program.cones]
        top += len(program.b)
    A, P = sparse.vstack(blocks, format="csr"), sparse.csr_matrix(P)
    for matrix in (A, P):
        matrix.eliminate_zeros()
        matrix.sort_indices()
    b = np.concatenate([form.program.b for form in forms])
    return ConicProgram(P, q, sum(form.program.offset for form in forms), A, b, tuple(cones))

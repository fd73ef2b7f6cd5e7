"""The audit of an SVMlight ranking model.

Its file holds Sᵀα, with an entry for each row, and not the α of the pairs. So only its w is judged.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import dense, to_floats
from svmqp._numerics.types import Matrix
from svmqp.auditing.models.model import Model, unsupported
from svmqp.auditing.report import Audit, AuditPart, Cause, CauseKind
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset
from svmqp.files.reading import aligned
from svmqp.kernels.base import Kernel
from svmqp.problems.ranking import Ranking
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.solvers.limits import witness_tolerance
from svmqp.studies.verify import certificate_of, solve_for_witness
from svmqp.verification.assessment import Verdict, assess


def _claim(model: Model, X: Matrix, data: Dataset, y: Any, kernel: Kernel, C: Any) -> Solution:
    """With a kernel, the model's own vectors follow the rows, as a group that has no pairs."""
    (f,), problem = model.functions, Ranking(X, y, C=C, groups=data.groups, kernel=kernel)
    assert model.vectors is not None
    assert problem.groups is not None
    vectors, coefficients = model.vectors[f.support], np.asarray(f.coefficients)
    if problem.is_linear:
        return Solution(problem, w=vectors.T @ coefficients)
    both = sparse.vstack([X, vectors]) if sparse.issparse(X) else np.vstack([X, dense(vectors)])
    y, groups = (np.append(one, np.full(len(coefficients), -1)) for one in (y, problem.groups))
    problem = Ranking(both, y, C=C, groups=groups, kernel=kernel)
    return Solution(problem, coefficients=np.append(np.zeros(X.shape[0]), coefficients))


def _default_C(problem: Ranking, model: Model) -> float:
    """SVMlight's: 1/(the mean length of φ(xᵢ) − φ(xⱼ))², if the coefficients show it as a bound."""
    gram, (higher, lower) = problem.gram, problem.pairs.T
    rows, starts = np.unique(higher, return_index=True)
    others = zip(rows, np.split(lower, starts[1:]), strict=True)
    products = np.concatenate([gram.block(np.array([row]), some)[0] for row, some in others])
    lengths = np.sqrt(np.maximum(gram.diagonal[higher] + gram.diagonal[lower] - 2 * products, 0))
    multiples = np.abs(np.asarray(model.functions[0].coefficients)) * lengths.mean() ** 2
    if not np.isclose(multiples, np.maximum(np.round(multiples), 1), rtol=1e-6, atol=0).any():
        raise InputError(
            "The model does not store C, and no coefficient shows SVMlight's default. Give it with "
            "C=... (--C)."
        )
    return float(1 / lengths.mean() ** 2)


def audit_ranking(
    model: Model, data: Dataset, y: Any, kernel: Kernel, C: Any, tol: float, seconds: float | None
) -> Audit:
    if data.sample_weight is not None:
        raise unsupported("An SVMlight ranking model on data with cost entries")
    assert model.vectors is not None
    X, vectors = aligned(data.X, data.index_base, model.vectors, model.index_base)
    model = replace(model, vectors=vectors)
    notes = ["The data have query ids and the model has no b, so it is taken for a ranking."]
    if C is None:
        C = _default_C(Ranking(X, y, groups=data.groups, kernel=kernel), model)
        notes.append(f"C = {C:.8g} is SVMlight's default, and the coefficients show it as a bound.")
    claim = _claim(model, X, data, y, kernel, C)
    optimum = solve_for_witness(claim.problem, "auto", witness_tolerance(tol), seconds)
    assessment = assess(claim.answer, tol).with_witness(optimum.assessment if optimum else None)
    certificate, changed, largest = certificate_of(claim, assessment), None, None
    if optimum and optimum.status is Status.OPTIMAL:
        best = optimum.solution
        changed = int(np.sum((claim.margins > 0) != (best.margins > 0)))
        largest = float(np.abs(claim.training_values - best.training_values)[: len(y)].max())
    assert isinstance(claim.problem, Ranking)
    pairs = claim.problem.pairs
    shares = np.abs(to_floats(certificate.gap_share)) * len(pairs) / (tol * certificate.upper)
    by_row = np.zeros(len(y))
    np.maximum.at(by_row, pairs, shares[:, np.newaxis] * (not certificate))
    cause = Cause(CauseKind.UNCLEAR, "No cause was sought. Check C and the data first.")
    return Audit(
        tool=model.tool,
        verdict=certificate.verdict,
        met_own_tolerance=None,
        gap=certificate.gap,
        certificate=certificate,
        causes=(cause,) if certificate.verdict is Verdict.NOT_OPTIMAL else (),
        violating_rows=np.argsort(-by_row, kind="stable")[: np.count_nonzero(by_row > 1)],
        changed_predictions=changed,
        largest_change=largest,
        differences=("It ranks the rows of each query, so the predictions counted are pairs.",),
        notes=(*notes, *certificate.assumptions),
        parts=(AuditPart("the whole model", np.arange(len(y)), certificate),),
    )

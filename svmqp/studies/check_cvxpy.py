"""`check_qp` for a cvxpy problem: by its matrices if they can be read, or else by its optimum."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from svmqp._display.tables import number
from svmqp._numerics.quiet import ignoring_warnings
from svmqp._numerics.types import Array
from svmqp.errors import InputError, NotSeparableError
from svmqp.formulations.checking.findings import QPCheck
from svmqp.formulations.checking.program import read_program
from svmqp.formulations.checking.search import judge
from svmqp.problems.problem import Problem
from svmqp.problems.record import Status
from svmqp.problems.solution import Solution
from svmqp.studies.verify import solve_for_witness
from svmqp.verification.assessment import Assessment, Verdict, assess
from svmqp.verification.mistake import Mistake

_TOL = 1e-6  # The gap at which Clarabel's answer passes.
_LIMIT = "That holds for these data only: a slip that leaves their optimum in place would not show."


def _by_structure(problem: Problem, model: cp.Problem) -> QPCheck | None:
    if not (problem.form.loss.is_quadratic and model.is_qp()):
        return None
    data = model.get_problem_data(cp.OSQP)[0]  # It has Ax = b and Fx ≤ G.
    program = read_program(
        data["P"], q=data["q"], G=data["F"], h=data["G"], A=data["A"], b=data["b"]
    )
    names = dict.fromkeys(program.names, "the constraints") | dict.fromkeys("Pq", "the objective")
    check = judge(problem, replace(program, names=names))
    if check.formulation == "soft margin" and not model.constraints:
        return replace(
            check, formulation="hinge loss" if problem.form.loss.is_hinge else "loss form"
        )
    return check


class _Solved(NamedTuple):
    """A model's optimal value and its variables' values by id. The model is left as it was."""

    status: str
    value: float
    values: dict[int, Array]


def _solved(model: cp.Problem) -> _Solved:
    with ignoring_warnings():
        try:
            data, chain, inverse = model.get_problem_data(cp.CLARABEL, solver_opts={})
            found = chain.invert(chain.solve_via_data(model, data), inverse)
        except cp.SolverError:
            return _Solved("failed", math.nan, {})
    return _Solved(found.status, found.opt_val, found.primal_vars)


class _Meaning(NamedTuple):
    """What a variable may stand for: the name of a part of a solution, and its entries."""

    variable: Any
    name: str
    entries: slice
    sign: Array | float = 1.0


def _meanings(problem: Problem, model: cp.Problem) -> Iterator[_Meaning]:
    form, n, d = problem.form, problem.n_samples, problem.n_features
    for variable in model.variables() if not form.outputs else ():
        if problem.is_linear and variable.size in (d, d + 1):
            ends = [slice(d)] if variable.size == d else [slice(d), slice(1, None)]
            yield from (_Meaning(variable, "w", entries) for entries in ends)
        if variable.size == n:
            yield _Meaning(variable, "coefficients", slice(n))
            if form.signs is not None and len(form.signs) == n:  # α, whose coefficients are αy
                yield _Meaning(variable, "coefficients", slice(n), form.signs)


def _assessed(problem: Problem, meaning: _Meaning, solved: _Solved, best: Assessment) -> Assessment:
    """The variable's w, with the best b. An optimal w is unique, where α and b need not be."""
    values = meaning.sign * np.ravel(solved.values[meaning.variable.id])[meaning.entries]
    answer = Solution(problem, **{meaning.name: values}).answer.with_derived_offsets()
    return assess(answer, _TOL).with_witness(best)


def _is_plain(problem: Problem, model: cp.Problem, solved: _Solved, meaning: _Meaning) -> bool:
    """Whether the variable can stand for nothing else. One of α's size may be ξ, or w."""
    if meaning.name == "w":
        return bool(meaning.variable.size != problem.n_samples)
    values = solved.values[meaning.variable.id]
    is_alone = sum(variable.size > 1 for variable in model.variables()) == 1
    return bool(is_alone and np.ndim(meaning.sign) and values.min() >= -_TOL * values.max())


def _prefers_its_own(model: cp.Problem, solved: _Solved, meaning: _Meaning, best: Solution) -> bool:
    """Whether the model does worse at the true optimum, so that its solver is not to blame."""
    optimum = getattr(best, meaning.name)
    pinned = cp.vec(meaning.variable, order="C")[meaning.entries] == meaning.sign * optimum
    other = _solved(cp.Problem(model.objective, [*model.constraints, pinned]))
    loss = (other.value - solved.value) * (1 if isinstance(model.objective, cp.Minimize) else -1)
    return other.status in (cp.OPTIMAL, cp.INFEASIBLE) and loss > 1e-7 * abs(solved.value)


def _by_optimum(problem: Problem, model: cp.Problem) -> QPCheck:
    def undecided(why: str) -> QPCheck:
        return QPCheck(verdict="undecided", judged_by="optimum", notes=(why,))

    def matches(why: str) -> QPCheck:
        return QPCheck(verdict="matches", judged_by="optimum", notes=(f"{why} {_LIMIT}",))

    try:
        best = solve_for_witness(problem, "auto", 1e-9, None)
    except NotSeparableError:
        return undecided("The problem has no optimum, since its classes are not separable.")
    if best is None or best.status is not Status.OPTIMAL:
        return undecided("The problem's own optimum could not be certified.")
    if (solved := _solved(model)).status not in cp.settings.SOLUTION_PRESENT:
        return undecided(f'Clarabel found no optimum of the model. It says "{solved.status}".')
    optimum, plain = best.solution.objective, []
    for meaning in _meanings(problem, model):
        found, name = _assessed(problem, meaning, solved, best.assessment), meaning.variable.name()
        if found.verdict is Verdict.OPTIMAL:
            return matches(f"Its variable {name} gives the optimal w, to a gap of {found.gap:.0e}.")
        plain += [(found, meaning)] if _is_plain(problem, model, solved, meaning) else []
    factors = [1, 1 / (problem.n_samples * problem.C)] if problem.takes("C") else [1]
    has_value = any(
        math.isclose(abs(solved.value), abs(optimum) * k, rel_tol=1e-7) for k in factors
    )
    # A solver's α gives a far less accurate w than it does a value.
    if has_value and (not plain or any(found.gap < _TOL**0.5 for found, _ in plain)):
        return matches("Its optimal value is the problem's.")
    if not plain:
        return undecided("It is not clear which of its variables is w or alpha.")

    found, meaning = min(plain, key=lambda pair: pair[0].gap)
    message = (
        f"The w that its variable {meaning.variable.name()} gives is not optimal. It has the "
        f"objective {number(found.upper, 6)}, and the problem's optimum is {number(optimum, 6)}."
    )
    is_far = found.verdict is Verdict.NOT_OPTIMAL and solved.status == cp.OPTIMAL and not has_value
    if not (is_far and _prefers_its_own(model, solved, meaning, best.solution)):
        return undecided(f"{message} An inexact solve, or variables on another scale, may be why.")
    mistake = Mistake("the optimum", message, "wrong_optimum")
    return QPCheck(verdict="wrong", judged_by="optimum", mistakes=(mistake,))


def check_cvxpy(problem: Problem, model: cp.Problem) -> QPCheck:
    if not model.is_dcp() or model.is_mixed_integer():
        raise InputError("The cvxpy problem must be convex, by cvxpy's rules (DCP).")
    if any(parameter.value is None for parameter in model.parameters()):
        raise InputError("Every parameter of the cvxpy problem needs a value.")
    check = _by_structure(problem, model)
    if check is not None and check.verdict != "undecided":
        return check
    by_optimum = _by_optimum(problem, model)
    if check is None or check.formulation is None:
        return by_optimum
    # It is one of ours with a doubtful difference, which the right optimum would not clear.
    return by_optimum if by_optimum.verdict == "wrong" else check

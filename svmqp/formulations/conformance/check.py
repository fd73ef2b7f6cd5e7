"""Test a formulation's QP and cvxpy model, with no solver, and name what is wrong in them.

The certified optimum must meet the model's own optimality conditions. That alone would pass a slip
that leaves the optimum of these data where it is, such as a wrong bound that is not active. So the
objective, each constraint and the way back are also held to the standard form at random points,
where only rounding is allowed. Those tests need no optimum, and they say which block is at fault.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from svmqp._numerics.types import Array
from svmqp.errors import TooLargeError
from svmqp.formulations.base import Formulation, PrimalBase
from svmqp.formulations.conformance.expected import Expected, expected_of
from svmqp.formulations.conformance.matching import Matching
from svmqp.formulations.conformance.models import CvxpyModel, Model, QPModel, WrongShape
from svmqp.formulations.conformance.optimality import conditions
from svmqp.problems.answer import Answer
from svmqp.problems.solution import Solution
from svmqp.verification.certificate import Certificate
from svmqp.verification.comparison import Finding, ModelCheck
from svmqp.verification.mistake import Mistake

_SMALL, _LARGE = 1e-30, 1e30  # At these, the linear and the curved part each stand out.
# A factor of K is no better than K, and a stored K may have been written with only a few digits.
_FACTOR_TOL, _STORED_FACTOR_TOL = 1e-6, 1e-2


def _feature_mistakes(formulation: Formulation, rng: Generator) -> Iterator[Mistake]:
    """The other tests take a primal's features Φ as given, so ΦΦᵀ must be K."""
    if not isinstance(formulation, PrimalBase):
        return
    points, Phi = formulation.problem.points, formulation.features
    c, lengths = rng.normal(size=points.count), points.lengths()
    if points.is_linear:
        wanted = points.X @ (points.X.T @ c)
    else:
        wanted = points.gram.square(np.arange(points.count)) @ c
    tol = _STORED_FACTOR_TOL if points.is_stored else _FACTOR_TOL
    if np.abs(Phi @ (Phi.T @ c) - wanted).max() > tol * lengths.max() ** 2 * np.linalg.norm(c):
        yield Mistake("features", "The inner products of the features are not the kernel's values.")


def _objective_mistakes(expected: Expected, model: Model, rng: Generator) -> Iterator[Mistake]:
    """Each block of variables alone, so that no other term hides it, and then all together."""
    noise = rng.normal(size=len(expected.scales))
    typical, probes = noise * expected.scales * expected.form.unit, {}
    for name, span in expected.variables.items() if len(expected.variables) > 1 else ():
        probes[f"where only {name} is not 0"] = alone = np.zeros(len(noise))
        alone[span] = typical[span]
    probes |= {"near 0": _SMALL * noise, "far from 0": -_LARGE * noise, "at random": typical}
    faults: dict[str, str] = {}
    for where, probe in probes.items():
        x = expected.in_domain(probe)
        values, errors = (
            np.reshape(p, (len(model.parts), -1)).sum(1) for p in expected.objective(x)
        )
        for part, own, value, error in zip(
            model.parts, model.objective(x), values, errors, strict=True
        ):
            if np.isfinite(value + error) and not abs(own - value) <= error:
                faults.setdefault(part, f"{_discrepancy(own, value)}, at a test point {where}")
    for part, words in faults.items():
        subject = {"P": "P is wrong: x'Px/2", "q": "q is wrong: q'x"}.get(part, "The objective")
        yield Mistake(part, f"{subject} {words}.")


def _discrepancy(own: float, value: float) -> str:
    if not value:
        return f"is {own:.6g} and should be 0"
    if abs(own / value - 1) < 1e-3:
        return f"is off by {abs(own / value - 1):.1e} of its true value"
    return f"is {own / value + 0:.6g} times its true value"


def _constraint_mistakes(expected: Expected, matching: Matching) -> Iterator[Mistake]:
    for name, span in expected.constraints.items():
        sides = np.arange(2 * span.start, 2 * span.stop).reshape(2, -1)  # lower, then upper
        needed, missing, shifted = (
            np.isin(sides, places)
            for places in (matching.needed, matching.missing, matching.shifted)
        )
        if not missing.any():
            continue
        bounds = " and ".join(np.array(["lower", "upper"])[missing.any(axis=1)])
        if np.array_equal(missing, shifted):
            words = f"The constraint '{name}' has the wrong {bounds} bound"
        elif np.array_equal(missing.any(axis=1), needed.any(axis=1)):
            words = f"The constraint '{name}' is missing or wrong"
        else:
            words = f"The {bounds} bound of the constraint '{name}' is missing or wrong"
        if len(rows := np.flatnonzero(missing.any(axis=0))) < needed.any(axis=0).sum():
            words += f" in {len(rows)} of its rows, starting with row {rows[0]}"
        yield Mistake(name, f"{words}.")


def _way_back_mistakes(
    expected: Expected, model: Model, matching: Matching, rng: Generator
) -> Iterator[Mistake]:
    """A random answer must come back as it went in. At the optimum, b = 0 could hide a sign."""
    formulation, form, method = expected.formulation, expected.form, model.way_back
    alpha = rng.uniform(*np.clip(form.box, -1, 1)) / form.per_row
    is_used = np.ravel(abs(form.B).sum(axis=0)) > 0  # An offset in no constraint may be anything.
    offsets = np.where(is_used, form.unit * rng.normal(size=form.n_offsets), 0)
    sent = Solution.of(formulation.problem, Answer(form, alpha=alpha, offsets=offsets))
    x, multipliers = expected.point(sent)
    try:
        back = model.back(x, matching.multipliers(multipliers))
    except Exception as error:  # It is the code under test, and may fail in any way.
        yield Mistake(method, f"{method} cannot take the model's own answer: {_words(error)}")
        return

    def part(solution: Solution, name: str) -> Array:
        if name == "coefficients":  # Many stand for the same w.
            return expected.point(solution)[0][expected.variables["w"]]
        return np.ravel(getattr(solution, name))

    for name in back.parts:
        found, wanted = part(back, name), part(sent, name)
        if not np.abs(found - wanted).max(initial=0) <= 1e-6 * np.abs(wanted).max(initial=0):
            yield Mistake(method, f"{method} returns the wrong {name}.")
            return


def _words(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).rstrip('.')}."


def _check(formulation: Formulation, kind: type[Model], optimum: Certificate | None) -> ModelCheck:
    result = ModelCheck(formulation=formulation.name, model=kind.name, verdict=Finding.WRONG)
    expected, rng = expected_of(formulation, kind is QPModel), np.random.default_rng(0)
    try:
        model = kind(expected)
    except WrongShape as error:
        return replace(result, mistakes=(Mistake(*error.args),))
    except (MemoryError, TooLargeError):
        raise
    except Exception as error:  # It is the code under test, and may fail in any way.
        mistake = Mistake(kind.way_there, f"{kind.way_there} fails: {_words(error)}")
        return replace(result, mistakes=(mistake,))
    if model.unknown:
        note = f"The value of its variable '{model.unknown[0]}' at the optimum is not known."
        return replace(result, verdict=Finding.UNDECIDED, note=note)

    matching = Matching(expected, model, rng)
    mistakes = [*_feature_mistakes(formulation, rng), *_objective_mistakes(expected, model, rng)]
    failed, residual = (
        conditions(expected, model, matching, optimum, rng) if optimum else ((), None)
    )
    doubt = ""
    if not model.is_affine:  # Such a constraint may stand for the missing ones, multipliers too.
        doubt = (
            "It has a constraint that is not affine, and so cannot be matched with the problem's."
        )
        failed = tuple(name for name in failed if name in ("feasibility", "value"))
    elif len(matching.missing):
        mistakes += _constraint_mistakes(expected, matching)
    elif len(matching.extra):
        extra = f"The problem does not have {model.name_of(matching.extra[0])}"
        doubt = f"{extra}, which may be redundant."
        if "feasibility" in failed:
            mistakes.append(Mistake("extra constraint", f"{extra}."))
    elif not mistakes:
        mistakes += _way_back_mistakes(expected, model, matching, rng)
    result = replace(result, mistakes=tuple(mistakes), failed=failed, residual=residual)
    if mistakes or failed:
        return result
    return replace(result, verdict=Finding.UNDECIDED if doubt else Finding.MATCHES, note=doubt)


def check_formulation(
    formulation: Formulation, optimum: Certificate | None = None, *, has_time: bool = True
) -> Iterator[ModelCheck]:
    """A check of its QP, if the loss has one, and of its cvxpy model."""
    kinds: list[type[Model]] = [QPModel, CvxpyModel]
    for kind in kinds if formulation.problem.form.loss.is_quadratic else kinds[1:]:
        result = ModelCheck(formulation=formulation.name, model=kind.name, verdict=Finding.UNTESTED)
        try:
            formulation.check_size()
            with np.errstate(all="ignore"):  # A probe may overflow, and is then passed over.
                late = replace(result, note="Time ran out.")
                result = _check(formulation, kind, optimum) if has_time else late
        except TooLargeError:
            result = replace(result, note="It is too large to write down.")
        yield result

"""One seed's problem: solve it, verify a few answers, and check all that is said."""

import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

import svmqp
from soundness import sentences
from soundness.answers import Facts, near_optimum
from soundness.cases import random_case
from soundness.data import EXTREME, PLAIN, STORED, Draw
from soundness.fields import FIELDS
from soundness.forms import form_of, largest_nu
from soundness.logistic import NoTruthError
from soundness.optima import optima_of
from soundness.rationals import exact, pivots_of, rational

TOL = 1e-6
NO_TRUTH = "the oracle gave up"
# Whatever a solve finds in this time must be judged truly too.
_SECONDS = 0.05


class Truth:
    """The optima of a case, with `shift` added to the diagonal of its Gram matrix."""

    def __init__(self, case, shift=0):
        self.case = case
        self.K = case.K + np.diag(exact(np.broadcast_to(shift, len(case.K))))

    @cached_property
    def form(self):
        return form_of(self.case.kind, self.K, self.case.arguments)

    @cached_property
    def optima(self):
        return optima_of(self.form)


def statements_of(certificate, facts):
    """Yield the name of each statement, its words, and whether it is true."""
    for name, check in FIELDS.items():
        is_true = check(certificate, facts)
        yield name, "" if is_true else repr(getattr(certificate, name, "")), is_true
    sections = certificate.sections()
    text = " ".join(part for part in sections if isinstance(part, str) and part)
    yield from sentences.judged(text, sentences.CERTIFICATE, certificate, facts)
    table = next(part for part in sections if not isinstance(part, str))
    printed = {row[2]: sentences.at_face_value(row[3]) for row in table.rows}
    are_bounds = printed["lower bound"] <= facts.optimum <= printed["upper bound"]
    yield "the printed bounds", str(table.rows), are_bounds


@dataclass
class Trial:
    """Each of `faults` is a kind, a name and a description. `counts` is by heading and entry."""

    seed: int
    faults: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    certificates: list = field(default_factory=list)

    def _record(self, *statements):
        for name, words, is_true in statements:
            self.counts["statements", name] += 1
            if not is_true:
                self.faults.append(("false statements", name, words))

    def run(self):
        self.draw = Draw(self.seed)
        self.case = random_case(self.draw)
        self.counts["problems by kind", self.case.name] += 1
        self.counts["problems by kernel", self.case.kernel[0]] += 1
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", RuntimeWarning)
            try:
                outcome = self._outcome()
            except NoTruthError:
                outcome = NO_TRUTH
            except Exception as error:
                outcome, places = "crashed", traceback.extract_tb(error.__traceback__)[-3:]
                where = " > ".join(f"{Path(at.filename).name}:{at.lineno}" for at in places)
                self.faults.append(("crashes", where, repr(error)))
        self.counts["problems by outcome", outcome] += 1
        return self

    def _refused(self, error):
        self._record(*sentences.judged(str(error), sentences.REFUSAL, error, Truth(self.case)))
        return "inseparable" if isinstance(error, svmqp.NotSeparableError) else "refused"

    def _outcome(self):
        case = self.case
        try:
            problem = case.problem()
        except svmqp.InputError as error:
            return self._refused(error)
        # The statements are about K if it is semidefinite, and otherwise about K + diag(shift).
        shift = problem.points.diagonal_shift * case.is_indefinite
        truth = Truth(case, shift)
        if case.is_indefinite and pivots_of(truth.K) is None:
            self._record(("diagonal_shift", f"K + diag({shift}) is still indefinite", False))
            return "refused"
        try:
            if truth.optima is None:
                return self._without_optimum(problem)
            return self._with_optimum(problem, truth.optima)
        except svmqp.NotSeparableError as error:
            return self._refused(error)

    @cached_property
    def _must_solve(self):
        """Whether the problem is one of those on which `solve` has no excuse."""
        case = self.case
        is_rational = case.kernel[0] in ("Linear", "Polynomial", "Precomputed")
        if case.is_textbook:
            is_rounded = case.kernel == STORED and case.is_indefinite
            return is_rational and case.level < EXTREME and not is_rounded
        if case.kind == "NuClassification":  # Floats cannot tell such a ν from its limit.
            room = largest_nu(case.arguments) - rational(case.arguments["nu"])
            is_rational = is_rational and not 0 < room < rational(1e-15)
        is_classic = case.kind not in ("MarginProblem", "OneClass", "NuRegression")
        return is_rational and case.level == PLAIN and is_classic and case.has_named_loss

    @property
    def _time_limit(self):
        return None if self._must_solve else _SECONDS

    def _without_optimum(self, problem):
        if self.case.kind == "MarginProblem":
            self._record(("possible", "an impossible B'alpha = g was accepted", False))
            return "refused"
        solver = "exact" if self._must_solve and self.draw.chance(0.5) else "auto"
        found = svmqp.solve(problem, solver=solver, time_limit=self._time_limit)
        certificate = svmqp.verify(found, time_limit=self._time_limit)
        is_claimed = found.status == "optimal" or certificate or certificate.upper < np.inf
        is_true = not (is_claimed and certificate.rigorous)
        self._record(("separable", "inseparable classes got a finite upper bound", is_true))
        if self._must_solve:
            self.faults.append(("unsolved", "inseparable", "the classes were not found to be so"))
        return "inseparable, but not shown to be"

    def _with_optimum(self, problem, optima):
        draw, case = self.draw, self.case
        way = draw.choices(["auto", "exact", "none"], [5, 2, 5])[0]
        if way == "exact" and not (
            case.is_textbook and problem.is_rational and not case.is_indefinite
        ):
            way = "none"
        answers = [near_optimum(draw, case, problem, optima) for _ in range(1 + (way == "none"))]
        outcome = "not solved" if way == "none" else self._solve(problem, optima, way)
        for answer in filter(None, answers):
            self._verify(answer, optima)
        return outcome

    def _solve(self, problem, optima, solver):
        tol = 1e-9 if self.case.is_textbook else TOL / 10
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", svmqp.ConvergenceWarning)
            found = svmqp.solve(problem, solver=solver, tol=tol, time_limit=self._time_limit)
        certificate, facts = self._verify(found, optima)
        texts = [str(one.message) for one in caught if one.category is svmqp.ConvergenceWarning]
        is_true = len(texts) == (found.status != "optimal")
        self._record(("warning", f"{len(texts)} came with the status {found.status}", is_true))
        for text in texts if facts else ():
            self._record(*sentences.judged(text, sentences.WARNING, found, facts))
        is_solved = found.status == "optimal" if self.case.is_textbook else certificate
        is_too_small = 0 < abs(optima.value) < rational(1e-25)  # as for a ν of the float 1/3
        if self._must_solve and not (is_solved or is_too_small):
            self.faults.append(("unsolved", str(found.status), certificate.reason))
        return f"solved: {found.status}"

    def _verify(self, solution, optima):
        certificate = svmqp.verify(solution, tol=TOL, time_limit=self._time_limit)
        if not certificate.rigorous and self.case.has_long_numbers:
            self.counts["certificates by verdict", "not checked: about rounded input"] += 1
            return certificate, None
        facts = Facts(self.case, optima, solution)
        self.counts["certificates by verdict", certificate.verdict.value] += 1
        self.certificates.append((certificate, facts))
        self._record(*statements_of(certificate, facts))
        return certificate, facts

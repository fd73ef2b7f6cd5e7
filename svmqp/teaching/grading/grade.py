"""`grade`: an answer is right if it is an optimum, whichever one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.arithmetic.inputs import to_floats
from svmqp.errors import InputError
from svmqp.kernels.base import whole_number
from svmqp.problems.classification import Classification
from svmqp.problems.solution import Solution
from svmqp.studies.verify import verify
from svmqp.tables import Printable, Table, plain
from svmqp.teaching.grading import mistakes
from svmqp.teaching.grading.key import TOL, AnswerKey
from svmqp.teaching.grading.mistakes import Mistake, MistakeKind
from svmqp.teaching.textbook import checked_standard
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate

MOST_ROWS, _MOST_DECIMALS = 1000, 6


@dataclass(frozen=True, eq=False, repr=False)
class Grade(Printable):
    """What `grade` found. Printing it shows the mistakes, but not the optimum.

    Attributes:
        correct: True, False, or None where float64 cannot tell. Only True is truthy as a grade.
        mistakes: each has a `kind`, a `message` and the `rows` at fault.
        certificate: `verify`'s view of the answer, which makes no allowance for rounding.
    """

    correct: bool | None
    mistakes: tuple[Mistake, ...]
    certificate: Certificate

    def __bool__(self) -> bool:
        return self.correct is True

    def to_dict(self) -> dict[str, Any]:
        parts = {"correct": self.correct, "mistakes": plain(self.mistakes)}
        return parts | {"certificate": self.certificate.to_dict()}

    def _sections(self) -> Sequence[str | Table]:
        if self.correct is None:
            return [f"UNDECIDED. {self.certificate.reason}"]
        if not self.correct:
            return ["NOT CORRECT.", *(mistake.message for mistake in self.mistakes)]
        given = [name for name in ("alpha", "w", "b") if name in self.certificate.solution.given]
        return [f"CORRECT. What was given ({', '.join(given)}) belongs to an optimum."]


def _places_shown(answer: Solution) -> int | None:
    """The decimal places of an answer, if it has enough digits to be a rounded one."""
    values = np.concatenate([to_floats(part) for part in answer._parts.values()])
    places = next((k for k in range(_MOST_DECIMALS + 1) if (values.round(k) == values).all()), 0)
    least = min(np.abs(to_floats(part)).max() or np.inf for part in answer._parts.values())
    return places if places and 10 <= least * 10**places < np.inf else None


def _mistakes(key: AnswerKey, answer: Solution) -> list[Mistake]:
    places = _places_shown(answer)
    if places is not None and key.is_rounded(answer, places):
        message = (
            f"This is an optimum rounded to {places} decimal place{'s' * (places > 1)}. Give more "
            'digits, or fractions such as "1/3".'
        )
        return [Mistake(MistakeKind.ROUNDED, message)]
    alpha, w, b = map(answer._parts.get, ("alpha", "w", "b"))
    found: list[Mistake] = []
    if alpha is not None and key.passes(alpha=alpha) is False:
        found += mistakes.mistakes_in_alpha(key, key.answer(alpha=alpha))
    elif alpha is not None and w is None and b is not None:
        found.append(mistakes.wrong_intercept(key, answer.b, alpha=alpha))
    if w is not None and key.passes(w=w, b=b) is False:
        found += mistakes.mistakes_in_hyperplane(key, key.answer(w=w, b=b))
    if alpha is not None and w is not None:
        found += mistakes.mismatch(answer)
    return found or [Mistake(MistakeKind.NOT_OPTIMAL, verify(answer, tol=TOL).reason)]


def grade(
    problem: Classification,
    *,
    alpha: Any = None,
    w: Any = None,
    b: Any = None,
    decimals: int | None = None,
) -> Grade:
    """Judge α, or (w, b), or both, by the optimality conditions, and name what is wrong.

    Any optimum passes, also where b or α is not unique. An answer in fractions, such as
    `["1/4", 0, "1/4"]`, is judged exactly. One in floats is judged as by `verify`, to 1e-6.

    Args:
        problem: the hinge loss and a free intercept, with at most 1,000 rows.
        decimals: also accept an optimum that was rounded to this many places, from 1 to 6.

    Raises:
        NotSeparableError: no hard margin exists, so no answer is right.
    """
    checked_standard(problem, "grade", MOST_ROWS)
    if decimals is not None:
        decimals = whole_number(decimals, "decimals", 1, _MOST_DECIMALS)
    if alpha is None and w is None:
        raise InputError("grade needs alpha, or w and b, or all three.")
    if w is not None and not problem.is_linear:
        raise InputError(f"w has no explicit form with the kernel {problem.kernel}. Give alpha.")
    given = Solution(problem, alpha=alpha, w=w, b=b)
    if given.is_exact and (certificate := verify(given)).verdict is Verdict.OPTIMAL:
        return Grade(True, (), certificate)
    key = AnswerKey(problem, decimals)
    answer = key.answer(alpha=alpha, w=w, b=b)
    correct = key.passes(**answer._parts)
    found = _mistakes(key, answer) if correct is False else []
    return Grade(correct, tuple(found), verify(answer, tol=TOL))

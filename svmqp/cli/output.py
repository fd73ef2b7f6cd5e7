"""Results and notes, and the exit code that goes with a verdict."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from svmqp.errors import ConvergenceWarning
from svmqp.verification.assessment import Verdict
from svmqp.verification.certificate import Certificate
from svmqp.verification.comparison import Agreement

_EXIT_CODES = {
    Verdict.OPTIMAL: 0,
    Agreement.AGREE: 0,
    Verdict.NOT_OPTIMAL: 1,
    Agreement.DISAGREE: 1,
    Agreement.NO_SOLUTION: 1,
    Verdict.UNDECIDED: 3,  # It equals `Agreement.UNDECIDED`.
}


def tell(*notes: object) -> None:
    for note in notes:
        print(f"svmqp: {note}", file=sys.stderr)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield
    tell(*dict.fromkeys(str(warning.message) for warning in caught))


def show(result: Any, options: Namespace) -> None:
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif isinstance(result, Certificate):
        print(f"{result.solution!r}\n\n{result!r}")
    else:
        print(repr(result))


def report(result: Any, options: Namespace) -> int:
    """Print a result, and return its exit code."""
    show(result, options)
    return _EXIT_CODES[result.verdict]

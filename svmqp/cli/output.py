"""What a command puts out: notes, its result, the files of --html and --plot, an exit code."""

import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svmqp.errors import ConvergenceWarning, InputError, NotSeparableError
from svmqp.files.text import replacing
from svmqp.problems.problem import Problem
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
def _warnings_as_notes() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield
    tell(*dict.fromkeys(str(warning.message) for warning in caught))


def exit_code(result: Any) -> int:
    return _EXIT_CODES[result.verdict]


@dataclass(frozen=True)
class Output:
    """The output of one command. matplotlib is loaded only if a picture or a page is asked for."""

    options: Namespace
    feature_names: Sequence[str] | None
    notes: Sequence[str] = ()

    @contextmanager
    def solving(self, problem: Problem | None = None) -> Iterator[None]:
        """Warnings become notes. "No solution" is a verdict too, and replaces an earlier page."""
        try:
            with _warnings_as_notes():
                yield
        except NotSeparableError as error:
            self._save_page(error, problem)
            raise

    def show(self, result: Any) -> None:
        if self.options.json:
            print(json.dumps(result.to_dict(), allow_nan=False))
        elif isinstance(result, Certificate):
            print(f"{result.solution!r}\n\n{result!r}")
        else:
            print(repr(result))
        self._save_page(result)

    def _save_page(self, result: Any, problem: Problem | None = None) -> None:
        if path := self.options.html:
            from svmqp.report.contents import contents_of
            from svmqp.report.page import write_page

            contents, command = contents_of(result, problem), self.options.command_line
            with _warnings_as_notes():
                write_page(path, contents, command, self.notes, self.feature_names)

    def plot(self, certificate: Certificate | None) -> None:
        if not self.options.plot:
            return
        if certificate is None:
            tell("No row is certified, so there is nothing to plot.")
        else:
            from svmqp.report.pictures import of_certificate

            with _warnings_as_notes():
                self.save_figure(of_certificate(certificate)[0].figure(self.feature_names))

    def save_figure(self, figure: Any) -> None:
        path = self.options.plot
        try:
            with replacing(path) as new:
                figure.savefig(new, dpi=150, format=Path(path).suffix[1:].lower())
        except RuntimeError as error:
            raise InputError(f"The plot {path} cannot be saved: {error}") from None

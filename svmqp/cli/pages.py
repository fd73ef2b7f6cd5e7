"""The files of `--plot` and `--html`. matplotlib is loaded only when one is asked for."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from svmqp.cli.output import warnings_as_notes
from svmqp.errors import InputError, NotSeparableError
from svmqp.files.dataset import Dataset
from svmqp.problems.problem import Problem
from svmqp.verification.certificate import Certificate

Names = Sequence[str] | None


def save_figure(figure: Any, path: Path) -> None:
    try:
        figure.savefig(path, dpi=150)
    except (OSError, RuntimeError) as error:
        raise InputError(f"The plot {path} cannot be saved: {error}") from None


def save_plot(certificate: Certificate, names: Names, path: Path) -> None:
    from svmqp.report.pictures import of_certificate

    with warnings_as_notes():
        save_figure(of_certificate(certificate)[0].figure(names), path)


class Page:
    """The page of one command. Without `--html` it does nothing."""

    def __init__(self, options: Namespace, names: Names, notes: Sequence[str] = ()) -> None:
        self._path = options.html
        self._about = {"command": options.command_line, "feature_names": names, "notes": notes}

    @staticmethod
    def about(data: Dataset, options: Namespace) -> "Page":
        return Page(options, data.feature_names, data.notes)

    def _write(self, contents: Any) -> None:
        from svmqp.report.page import write_page

        with warnings_as_notes():
            write_page(self._path, contents, **self._about)

    def save(self, result: Any) -> None:
        if self._path:
            from svmqp.report.contents import contents_of

            self._write(contents_of(result))

    @contextmanager
    def if_no_solution(self, problem: Problem | None = None) -> Iterator[None]:
        """That there is none is a verdict too, and must replace the page of an earlier run."""
        try:
            yield
        except NotSeparableError as error:
            if self._path:
                from svmqp.report.contents import of_no_solution

                self._write(of_no_solution(error, problem))
            raise

"""What a page says about each kind of result, with the verdict first."""

from collections.abc import Sequence
from typing import NamedTuple

from svmqp._display.tables import Table
from svmqp.auditing.report import Audit
from svmqp.errors import NotSeparableError
from svmqp.problems.problem import Problem
from svmqp.report import pictures
from svmqp.report.pictures import Picture
from svmqp.studies.solution_path import SolutionPath
from svmqp.verification.certificate import Certificate
from svmqp.verification.comparison import Agreement, Comparison


class Contents(NamedTuple):
    """`verdict` is a word or two, and `headline` says it in full. `parts` go by their headings."""

    verdict: str
    headline: str
    parts: dict[str, Sequence[str | Table]]
    pictures: Sequence[Picture]


def _of_certificate(certificate: Certificate) -> Contents:
    headline, *rest = certificate.sections()
    parts = {"Answer": certificate.solution.sections(), "Certificate": rest}
    return Contents(certificate.verdict, str(headline), parts, pictures.of_certificate(certificate))


def _of_comparison(comparison: Comparison) -> Contents:
    parts: dict[str, Sequence[str | Table]] = {"Comparison": comparison.sections()[1:-1]}
    shown = pictures.of_comparison(comparison)
    if (best := comparison.reference) and best.certificate is not None:
        parts[f"Certificate of the {best.label}"] = best.certificate.sections()[:-1]
    if comparison.verdict is Agreement.NO_SOLUTION:
        shown += pictures.of_inseparable(comparison.problem)
    return Contents(comparison.verdict, comparison.summary, parts, shown)


def _of_audit(audit: Audit) -> Contents:
    (headline, *rest), certificate = audit.sections(), audit.certificate
    heading, prefix = "Certificate", ""
    if len(audit.parts) > 1:
        name = audit.worst_part.name
        heading, prefix = f"Certificate of the worst part: {name}", f"For the worst part, {name}. "
    parts = {"Audit": rest, heading: certificate.sections()[1:]}
    shown = pictures.of_certificate(certificate, prefix)
    return Contents(audit.verdict, str(headline), parts, shown)


def _of_path(path: SolutionPath) -> Contents:
    summary, table, *ending = path.sections()
    headline = " ".join(map(str, [summary, *ending]))
    return Contents(path.status, headline, {"Breakpoints": [table]}, pictures.of_path(path))


def _of_no_solution(error: NotSeparableError, problem: Problem | None) -> Contents:
    parts: dict[str, Sequence[str | Table]] = {"Problem": [repr(problem)]} if problem else {}
    headline = f"NO SOLUTION. {error}"
    return Contents(Agreement.NO_SOLUTION, headline, parts, pictures.of_inseparable(problem))


def contents_of(
    result: Certificate | Comparison | Audit | SolutionPath | NotSeparableError,
    problem: Problem | None = None,
) -> Contents:
    """`problem` is needed only with an error, which does not hold its own."""
    if isinstance(result, NotSeparableError):
        return _of_no_solution(result, problem)
    if isinstance(result, Certificate):
        return _of_certificate(result)
    if isinstance(result, Comparison):
        return _of_comparison(result)
    return _of_audit(result) if isinstance(result, Audit) else _of_path(result)

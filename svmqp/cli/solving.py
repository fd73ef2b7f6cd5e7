"""The commands `compare`, `solve` and `losses`."""

from argparse import Namespace
from typing import Any

from svmqp.cli import output
from svmqp.cli.pages import Page, save_plot
from svmqp.cli.problems import problem_from
from svmqp.errors import InputError
from svmqp.files.saved import save_with_reading
from svmqp.formulations.names import BY_NAME
from svmqp.studies.compare import compare
from svmqp.studies.losses import compare_losses
from svmqp.studies.solve import solve
from svmqp.studies.verify import verify
from svmqp.verification.certificate import Certificate


def _result(options: Namespace, problem: Any) -> tuple[Any, Certificate | None]:
    """What the command found, and the certificate to plot."""
    settings = {
        "tol": options.tol,
        "time_limit": options.time_limit,
        "refine": not options.no_refine,
    }
    if options.command == "losses":
        return compare_losses(problem, **settings), None
    if options.command == "compare":
        comparison = compare(problem, solvers=options.solver, **settings)
        return comparison, comparison.reference.certificate if comparison.reference else None
    what = BY_NAME[options.formulation](problem) if options.formulation else problem
    solution = solve(what, solver=options.solver, **settings)
    certificate = verify(solution, tol=options.tol, time_limit=options.time_limit)
    return certificate, certificate


def run(options: Namespace) -> int:
    if options.save and options.repair_kernel:
        raise InputError("A repaired kernel has no values for new points, so --save is of no use.")
    problem, data = problem_from(options)
    page = Page.about(data, options)
    with page.if_no_solution(problem), output.warnings_as_notes():
        result, certificate = _result(options, problem)
    if options.save:
        save_with_reading(result.solution, options.save, data._reading)
    code = output.report(result, options)
    page.save(result)
    if options.plot and certificate is not None:
        save_plot(certificate, data.feature_names, options.plot)
    elif options.plot:
        output.tell("No row is certified, so there is nothing to plot.")
    return code

"""The commands `compare`, `solve` and `losses`."""

from argparse import Namespace
from typing import Any

from svmqp.cli.output import Output, exit_code
from svmqp.cli.problems import problem_from
from svmqp.errors import InputError
from svmqp.files.saved import save_with_reading
from svmqp.formulations.names import BY_NAME
from svmqp.studies.compare import compare
from svmqp.studies.losses import compare_losses
from svmqp.studies.solve import solve
from svmqp.studies.verify import verify


def _settings(options: Namespace) -> dict[str, Any]:
    return {"tol": options.tol, "time_limit": options.time_limit, "refine": not options.no_refine}


def run_solve(options: Namespace) -> int:
    if options.save and options.repair_kernel:
        raise InputError("A repaired kernel has no values for new points, so --save is of no use.")
    problem, data = problem_from(options)
    output = Output(options, data.feature_names, data.notes)
    with output.solving(problem):
        what = BY_NAME[options.formulation](problem) if options.formulation else problem
        solution = solve(what, solver=options.solver, **_settings(options))
        certificate = verify(solution, tol=options.tol, time_limit=options.time_limit)
    if options.save:
        save_with_reading(certificate.solution, options.save, data.reading)
    output.show(certificate)
    output.plot(certificate)
    return exit_code(certificate)


def run_compare(options: Namespace) -> int:
    problem, data = problem_from(options)
    output = Output(options, data.feature_names, data.notes)
    with output.solving(problem):
        comparison = compare(problem, solvers=options.solver, **_settings(options))
    output.show(comparison)
    output.plot(comparison.reference.certificate if comparison.reference else None)
    return exit_code(comparison)


def run_losses(options: Namespace) -> int:
    problem, data = problem_from(options)
    output = Output(options, data.feature_names)
    with output.solving(problem):
        table = compare_losses(problem, **_settings(options))
    output.show(table)
    return exit_code(table)

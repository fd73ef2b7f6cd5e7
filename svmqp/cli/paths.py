"""The command `path`."""

from argparse import Namespace
from typing import Any

from svmqp.cli import output
from svmqp.cli.data import dialect_from
from svmqp.cli.pages import Page, save_figure
from svmqp.cli.problems import problem_from
from svmqp.errors import InputError
from svmqp.files.dataset import Dataset
from svmqp.files.loading import load_train_test
from svmqp.problems.record import Status
from svmqp.studies.path import path
from svmqp.studies.solution_path import SolutionPath


def _with_validation(options: Namespace) -> tuple[Dataset, Dataset]:
    if not options.plot:
        raise InputError("--validation adds a panel to the picture, so it needs --plot.")
    if options.repair_kernel or options.kernel == "precomputed":
        raise InputError("--validation needs a kernel that has values for new points.")
    data, held_out = load_train_test(
        options.data,
        options.validation,
        positive=options.positive,
        standardize=options.standardize,
        **vars(dialect_from(options)),
    )
    if not len(held_out.y):
        raise InputError(f"{options.validation} has no labels to measure an error against.")
    output.tell(*data.notes, *held_out.notes)
    return data, held_out


def _draw(result: SolutionPath, held_out: Dataset | None) -> Any:
    from matplotlib.figure import Figure

    from svmqp.plots import paths

    panels = 3 + (held_out is not None)
    figure = Figure(figsize=(8, 2.8 * panels), layout="constrained")
    axes = figure.subplots(panels)
    for draw, ax in zip(
        (paths.path_alpha, paths.path_margin, paths.path_counts), axes, strict=False
    ):
        draw(result, ax=ax)
    if held_out is not None:
        paths.path_error(result, held_out.X, held_out.y, ax=axes[-1])
    return figure


def run(options: Namespace) -> int:
    data, held_out = _with_validation(options) if options.validation else (None, None)
    problem: Any
    problem, data = problem_from(options, data)
    page = Page.about(data, options)
    with page.if_no_solution(problem), output.warnings_as_notes():
        result = path(problem, options.range, tol=options.tol, time_limit=options.time_limit)
    output.show(result, options)
    page.save(result)
    if options.plot and result.C[0] < result.C[1]:
        save_figure(_draw(result, held_out), options.plot)
    return 0 if result.status is Status.OPTIMAL else 3

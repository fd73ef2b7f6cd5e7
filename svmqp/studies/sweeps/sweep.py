"""`sweep`: data sets × formulations × solvers × parameters, as one table."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from joblib import cpu_count
from tqdm import tqdm

from svmqp._numerics.inputs import whole_number
from svmqp.errors import InputError
from svmqp.files.text import Source
from svmqp.solvers.limits import checked_time_limit, checked_tolerance
from svmqp.studies.sweeps.cells import Axes, Cell, Options, chains_of, plan
from svmqp.studies.sweeps.columns import Failure, table_of
from svmqp.studies.sweeps.grid import grid_points, several
from svmqp.studies.sweeps.measuring import Result
from svmqp.studies.sweeps.methods import named_formulations, named_solvers, taken_by
from svmqp.studies.sweeps.results import Record, ResultsFile, results_file
from svmqp.studies.sweeps.runners import DaskRunner, LocalRunner, Runner
from svmqp.studies.sweeps.sources import named_sources
from svmqp.verification.assessment import Verdict

if TYPE_CHECKING:
    import pandas

# These may come from the machine and not the cell, so a later run tries them again.
_RETRIED = (Failure.ERROR, Failure.CRASHED)


def _is_done(row: dict[str, Any]) -> bool:
    """Version 0.1.0 scored custom models that were not certified, and some had diverged."""
    is_doubtful = str(row.get("route")).startswith("custom") and row["verdict"] != Verdict.OPTIMAL
    return row["status"] not in _RETRIED and not (is_doubtful and "n_train" in row)


class _Chain(NamedTuple):
    """The cells that are left, in order of C, and the nearest optimal answer below them."""

    cells: deque[Cell]
    start: str | None


def _run(
    cells: list[Cell], done: dict[str, Record], runner: Runner
) -> Iterator[tuple[Cell, Result]]:
    """Each cell that is not done, as it ends. A chain's cells run in turn."""
    waiting = deque(_Chain(deque(chain), None) for chain in chains_of(cells))
    running: dict[str, tuple[Any, _Chain]] = {}
    while waiting or running:
        while waiting and len(running) < runner.capacity:
            chain, start = waiting.popleft()
            while chain and chain[0].key in done:
                start = done[chain.popleft().key].start or start
            if chain:
                running[chain[0].key] = runner.submit(chain[0], start), _Chain(chain, start)
        count = len(running)
        for key, (future, (chain, start)) in list(running.items()):
            if result := runner.result(future):
                del running[key]
                yield chain.popleft(), result
                waiting.appendleft(_Chain(chain, result.start or start))
        if len(running) == count:
            runner.pause()


def _rows(
    cells: list[Cell], runner: Runner, results: ResultsFile, progress: bool | None
) -> list[dict[str, Any]]:
    found = results.read({cell.key for cell in cells})
    done = {key: record for key, record in found.items() if _is_done(record.row)}
    rows = {key: record.row for key, record in done.items()}
    # tqdm takes None to mean: only in a terminal.
    is_hidden = None if progress is None and "ipykernel" not in sys.modules else progress is False
    with tqdm(total=len(cells), initial=len(done), unit="cell", disable=is_hidden) as bar:
        for cell, result in _run(cells, done, runner):
            rows[cell.key] = results.append(cell.key, cell.labels | result.figures, result.start)
            bar.update()
    return [rows[cell.key] | cell.labels for cell in cells]


def _runner(sources: Any, workers: Any, client: Any) -> Runner:
    if client is None:
        count = cpu_count() if workers is None else whole_number(workers, "workers", 0, 10_000)
        return LocalRunner(sources, count) if count else Runner(sources)
    if workers is not None:
        raise InputError("Give workers or client, not both. A cluster has its own workers.")
    if getattr(client, "status", None) != "running" or not hasattr(client, "nthreads"):
        raise InputError(f"client must be a running distributed.Client, not {client!r}.")
    return DaskRunner(sources, client)


def sweep(
    data: Any,
    *,
    formulations: Any = "auto",
    solvers: Any = "auto",
    parameters: Any = None,
    folds: int | None = None,
    seed: Any = 0,
    tol: Any = 1e-6,
    refine: bool = True,
    warm_start: bool = True,
    time_limit: float | None = None,
    file: Source | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> "pandas.DataFrame":
    """Solve and verify every combination, and return a row for each. A failure is a row too.

    Args:
        data: a `Dataset`, a pair (X, y), a built-in name, a path or a problem; or a dict of them.
        formulations: names such as "dual", classes, or functions from a problem to a formulation.
            A dict names them. "auto" leaves the choice to `solve`.
        solvers: names or functions, as for `solve`. A dict names them.
        parameters: a grid such as {"C": [1, 10], "kernel": RBF(gamma=1)}, or a list of grids. It
            takes the problems' arguments, "standardize", and the arguments of your own functions.
        folds: the number of folds for cross-validation, stratified unless it is regression.
        seed: for drawing the folds. Several seeds repeat the cross-validation.
        tol: the relative gap to reach and to certify, or several.
        refine: whether the active-set refinement follows each solver.
        warm_start: whether each C starts from the answer for the one below it.
        time_limit: seconds for each solve.
        file: where each row is written as it arrives. Cells that are already there are not run.
        workers: the number of local processes; by default one a core. 0 uses this process.
        client: a `distributed.Client`, to run on its cluster.
        progress: whether to show a bar. By default there is one in a terminal or notebook.
    """
    formulations, solvers = named_formulations(formulations), named_solvers(solvers)
    functions = [*formulations.values(), *solvers.values()]
    axes = Axes(
        points=grid_points(parameters, lambda name: any(taken_by(f, [name]) for f in functions)),
        formulations=formulations,
        solvers=solvers,
        tols=[checked_tolerance(value) for value in several(tol, "tol")],
        seeds=[whole_number(value, "seed", 0, 2**32 - 1) for value in several(seed, "seed")],
    )
    if folds is None and len(axes.seeds) > 1:
        raise InputError("The seed only draws the folds, so several seeds need folds.")
    if not isinstance(file, str | os.PathLike | None):
        raise InputError(f"file must be a path, not {type(file).__name__}.")
    count = None if folds is None else whole_number(folds, "folds", 2, 1_000_000)
    options = Options(count, bool(refine), bool(warm_start), checked_time_limit(time_limit))
    sources, cells = plan(named_sources(data), axes, options)
    runner = _runner(sources, workers, client)
    with results_file(file) as results, closing(runner):
        return table_of(_rows(cells, runner, results, progress))

"""The plan of a sweep: its cells, what identifies each, and their chains along C."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from textwrap import shorten
from typing import Any, NamedTuple

from svmqp._numerics.inputs import to_float
from svmqp._numerics.types import Array
from svmqp.errors import InputError
from svmqp.files.text import about
from svmqp.solvers.registry import Choice
from svmqp.studies.sweeps.columns import OWN
from svmqp.studies.sweeps.fingerprints import fingerprint
from svmqp.studies.sweeps.grid import Setup, setups_for
from svmqp.studies.sweeps.methods import Formulate, taken_by
from svmqp.studies.sweeps.sources import (
    PARAMETERS,
    Source,
    checked_source,
    has_classes,
    held_out_rows,
)

# Part of every cell's key. Set it to the current version when a release changes what a row means or
# mends a wrong verdict, so that the rows of earlier releases are computed again.
_ROWS_VALID_SINCE = "0.1.0"


class Options(NamedTuple):
    """What all the cells of a sweep share."""

    folds: int | None
    refine: bool
    warm_start: bool
    time_limit: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Cell:
    """One solve. `key` covers all that its result depends on, and `chain` all of that but C.

    `labels` are the columns that say which cell it is.
    """

    key: str
    chain: str
    labels: dict[str, Any]
    setup: Setup
    test_rows: Array | None
    formulate: Formulate
    solver: Choice
    own: dict[str, Any]  # The user's own parameters, as far as those two take them.
    tol: float
    options: Options


@dataclass(frozen=True, kw_only=True)
class Axes:
    points: list[dict[str, Any]]
    formulations: dict[str, Formulate]
    solvers: dict[str, Choice]
    tols: list[float]
    seeds: list[int]


class _Fold(NamedTuple):
    seed: int
    number: int | None
    test_rows: Array | None
    digest: str


def _label(value: Any, text: str, about: str, seen: dict[str, list[str]]) -> str:
    """Values that print alike, as lambdas do, are numbered. `seen` holds their digests."""
    digest, alike = fingerprint(value, f"{about} {text}"), seen.setdefault(text, [])
    if digest not in alike:
        alike.append(digest)
    return f"{text} #{alike.index(digest) + 1}".removesuffix(" #1")


def _own_label(name: str, value: Any, seen: dict[str, list[str]]) -> Any:
    if isinstance(value, Real) and not isinstance(value, int):
        return float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, int | str):
        return value
    text = getattr(value, "__name__", None) or shorten(str(value), 80)
    return _label(value, text, f"The parameter {name},", seen)


def _setup_labels(setup: Setup, kernels_seen: dict[str, list[str]]) -> dict[str, Any]:
    labels, kernel = dict(setup.settings), setup.settings["kernel"]
    labels["problem"] = setup.kind.__name__
    labels["kernel"] = _label(kernel, str(kernel), "The kernel", kernels_seen)
    if "loss" in labels:
        labels["loss"] = str(labels["loss"])
    labels["gamma"] = getattr(kernel, "gamma", None)
    for name in ("C", "nu", "epsilon", "intercept_scaling", "gamma"):
        labels[name] = None if labels.get(name) is None else to_float(labels[name])
    if isinstance(weights := labels.get("class_weight"), Mapping):
        labels["class_weight"] = ", ".join(f"{label}: {weights[label]}" for label in weights)
    return labels


def _folds(source: Source, kind: Any, count: int | None, seeds: list[int]) -> Iterator[_Fold]:
    for seed in seeds:
        if count is None:
            yield _Fold(seed, None, None, "")
            continue
        tests = held_out_rows(source.y, count, seed, is_stratified=has_classes(kind))
        yield from (_Fold(seed, k, rows, fingerprint(rows)) for k, rows in enumerate(tests))


def _cells_of(
    name: str, source: Source, setups: list[Setup], axes: Axes, options: Options, seen: Any
) -> Iterator[Cell]:
    content = fingerprint([source.X, source.y, source.sample_weight], "It")
    kinds = {setup.kind for setup in setups}
    folds = {kind: list(_folds(source, kind, options.folds, axes.seeds)) for kind in kinds}
    described = [
        (point, setup, _setup_labels(setup, seen), fingerprint(setup.settings | {"C": None}))
        for point, setup in zip(axes.points, setups, strict=True)
    ]
    for (formulation, formulate), (title, solver) in product(
        axes.formulations.items(), axes.solvers.items()
    ):
        code = [fingerprint(formulate, f"The formulation {formulation!r}")]
        # A bundled solver under its own name adds nothing, as in the results files of 0.1.0.
        code += [] if solver == title else [fingerprint(solver, f"The solver {title!r}")]
        for tol, (point, setup, labels, settings) in product(axes.tols, described):
            shared = {"data": name, "formulation": formulation, "solver": title, "tol": tol}
            shared |= options._asdict() | {"data_digest": content}
            names = [key for key in point if key not in PARAMETERS]
            own = {key: point[key] for one in (formulate, solver) for key in taken_by(one, names)}
            identity = [_ROWS_VALID_SINCE, shared, *code, labels["problem"], settings]
            method = fingerprint([*identity, own] if own else identity, "A parameter")
            if own:
                shared[OWN] = {key: _own_label(key, value, seen) for key, value in own.items()}
            for fold in folds[setup.kind]:
                chain = fingerprint([method, fold.seed, fold.number, fold.digest])
                yield Cell(
                    key=fingerprint([chain, setup.settings.get("C")]),
                    chain=chain,
                    labels=shared | labels | {"seed": fold.seed, "fold": fold.number},
                    setup=setup,
                    test_rows=fold.test_rows,
                    formulate=formulate,
                    solver=solver,
                    own=own,
                    tol=tol,
                    options=options,
                )


def plan(
    sources: dict[str, Source], axes: Axes, options: Options
) -> tuple[dict[str, Source], list[Cell]]:
    """The checked data, and the cells in the order of the table. No cell comes twice."""
    checked, cells = {}, {}
    kernels_seen: dict[str, list[str]] = {}
    unused = {name for point in axes.points for name in point if name in PARAMETERS}
    for name, source in sources.items():
        with about(name):
            setups, used = setups_for(source, axes.points)
            kernels = [setup.settings["kernel"] for setup in setups]
            has_targets = not any(has_classes(setup.kind) for setup in setups)
            checked[name] = checked_source(source, kernels, has_targets)
            for cell in _cells_of(name, checked[name], setups, axes, options, kernels_seen):
                cells[cell.key] = cell
        unused -= used
    if unused:
        kinds = ", ".join(sorted({cell.labels["problem"] for cell in cells.values()}))
        raise InputError(
            f"The parameter {min(unused)} applies to none of these problems ({kinds})."
        )
    return checked, list(cells.values())


def chains_of(cells: Sequence[Cell]) -> list[list[Cell]]:
    """The cells that must run in turn, from the least C up."""
    chains: dict[str, list[Cell]] = {}
    for cell in cells:
        chains.setdefault(cell.chain if cell.options.warm_start else cell.key, []).append(cell)
    return [sorted(chain, key=lambda c: c.setup.settings.get("C", 0)) for chain in chains.values()]

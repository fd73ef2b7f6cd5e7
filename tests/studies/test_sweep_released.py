"""Results files of version 0.1.0 still resume, and what differs still gets another key."""

import json
import pkgutil
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property

import pytest
from released_sweeps import FOLDER, SWEEPS, X, y

import svmqp
from svmqp.kernels.base import Kernel
from svmqp.studies.sweeps.fingerprints import fingerprint


@pytest.mark.parametrize("name", SWEEPS)
def test_every_released_row_is_reused(name, tmp_path):
    if name in ("functions", "own-kernels") and sys.version_info[:2] != (3, 11):
        pytest.skip("a function counts by its bytecode, and Python 3.11 wrote this file")
    released = FOLDER / f"{name}.jsonl"
    file = shutil.copyfile(released, tmp_path / "results.jsonl")
    frame = svmqp.sweep(**SWEEPS[name], workers=0, file=file)
    assert frame[frame.svmqp_version != "0.1.0"].to_dict("records") == []
    assert len(frame) == len(released.read_text().splitlines()) - 1
    assert file.read_bytes() == released.read_bytes()


@pytest.mark.parametrize("name", SWEEPS)
def test_load_sweep_reads_a_released_file_whole(name):
    lines = (FOLDER / f"{name}.jsonl").read_text().splitlines()[1:]
    frame = svmqp.load_sweep(FOLDER / f"{name}.jsonl")
    assert len(frame) == len(lines)
    for line, row in zip(lines, frame.to_dict("records"), strict=True):
        for column, value in json.loads(line)["row"].items():
            assert value is None or row[column] == (float(value) if value == "inf" else value)


def test_a_new_cell_starts_from_a_released_one(tmp_path):
    file = shutil.copyfile(FOLDER / "kernels.jsonl", tmp_path / "results.jsonl")
    frame = svmqp.sweep((X, y), parameters={"C": [1, 2]}, workers=0, file=file)
    assert frame.svmqp_version.tolist() == ["0.1.0", svmqp.__version__]
    assert (frame.start_C[1], frame.verdict[1]) == (1, "optimal")


def test_every_released_name_keeps_its_fingerprint():
    released = json.loads((FOLDER / "names.json").read_text())
    assert {name: fingerprint(pkgutil.resolve_name(name)) for name in released} == released


def new_class(module):
    """A frozen dataclass as a later version of svmqp might define it."""

    @dataclass(frozen=True)
    class Band:
        lower: float
        upper: float

        @cached_property
        def width(self):
            return self.upper - self.lower

    Band.__module__ = module
    return Band


def test_a_new_class_counts_by_its_arguments_wherever_it_is_defined():
    here, moved = new_class("svmqp.problems.losses"), new_class("svmqp.kernels.base")
    used = moved(0, 1)
    assert used.width == 1
    assert fingerprint(here(0, 1)) == fingerprint(used)
    assert fingerprint(here(0, 1)) != fingerprint(here(-1, 1))


def test_a_problem_counts_by_its_content_and_not_by_what_it_has_cached():
    problem = svmqp.Classification(X, y)
    before = fingerprint(problem)
    svmqp.verify(svmqp.solve(problem))
    assert fingerprint(problem) == before
    others = [problem.with_C(2), problem.with_loss("logistic"), svmqp.Classification(X, -y)]
    assert len({before, *map(fingerprint, others)}) == 4


@pytest.mark.parametrize("decorator", ["", "@dataclass(frozen=True)"])
def test_a_users_kernel_counts_by_its_code_and_its_attributes(decorator):
    def kernel(power, scale):
        notebook = {"__name__": "__main__", "Kernel": Kernel, "dataclass": dataclass}
        code = f"{decorator}\nclass Mine(Kernel):\n    def power(self): return {power}"
        exec(code, notebook)
        mine = notebook["Mine"]()
        vars(mine)["_scale"] = scale
        return mine

    assert fingerprint(kernel(2, 1)) == fingerprint(kernel(2, 1))
    assert len({fingerprint(kernel(*pair)) for pair in [(2, 1), (3, 1), (2, 5)]}) == 3

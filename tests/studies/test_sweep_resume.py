"""A sweep that is cut short goes on where it stopped, and ends as an unbroken one does."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import svmqp
from svmqp.studies.sweeps.results import results_file

POINTS = np.array([[3.0, 3], [4, 3], [1, 1], [0, 1]]), np.array([1, 1, -1, -1])
GRID = {"C": [0.1, 1, 10, 100], "kernel": svmqp.RBF(gamma=1)}

# It has no __main__ guard. While HOLD is set, it stops for good in the middle of every chain.
SCRIPT = """
import os, signal, sys, time
import svmqp

signal.signal(signal.SIGINT, signal.default_int_handler)

def wait_at(C):
    if "HOLD" in os.environ and C in {10, 100} and "a" in {"a", "b", "c"}:
        time.sleep(600)

svmqp.sweep(
    "moons",
    formulations={"mine": lambda problem: wait_at(problem.C) or svmqp.Dual(problem)},
    solvers="smo",
    parameters={"C": [0.1, 1, 10, 100], "kernel": svmqp.RBF(gamma=1)},
    folds=2,
    refine=False,
    workers=2,
    file=sys.argv[1],
).to_pickle(sys.argv[1] + ".pickle")
"""


def sweep(data=POINTS, **settings):
    return svmqp.sweep(data, **{"workers": 0} | settings)


def assert_same_but_for_timings(first, second):
    assert_frame_equal(*(f.drop(columns="seconds") for f in (first, second)), check_exact=True)


def cells_in(file):
    return file.read_bytes().count(b"\n") - 1 if file.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_script_resumes_to_the_unbroken_result(name, tmp_path):
    script, file = tmp_path / "script.py", tmp_path / "results.jsonl"
    script.write_text(SCRIPT)
    command = [sys.executable, script, file]
    held = os.environ | {"HOLD": "1", "PYTHONHASHSEED": "1"}
    with subprocess.Popen(command, env=held, start_new_session=True) as process:
        try:
            wait_until(lambda: cells_in(file) == 4 or process.poll() is not None)
            with pytest.raises(svmqp.InputError, match="Another sweep"):
                sweep(file=file)
        finally:
            # Ctrl-C reaches the workers too. A kill reaches only the script.
            (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
    before = file.read_bytes()
    assert cells_in(file) == 4
    script.write_text(f"# The lines have moved.\n{SCRIPT}")
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "2"}, check=True)
    assert file.read_bytes().startswith(before)
    assert cells_in(file) == 8
    unbroken = sweep(
        "moons",
        formulations={"mine": "dual"},
        solvers="smo",
        parameters=GRID,
        folds=2,
        refine=False,
    )
    assert unbroken.start_C.fillna(0).tolist() == [0, 0, 0.1, 0.1, 1, 1, 10, 10]
    assert_same_but_for_timings(pd.read_pickle(f"{file}.pickle"), unbroken)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["smo", "osqp", "interior"])
def test_a_file_cut_anywhere_resumes_to_the_unbroken_result(solver, tmp_path):
    file = tmp_path / "results.jsonl"
    settings = {"solvers": solver, "parameters": {"C": [0.1, 1, 10]}, "refine": False}
    unbroken = sweep("moons", file=file, **settings)
    whole = file.read_bytes()
    ends = [match.end() for match in re.finditer(b"\n", whole)]
    for size in [0, *(end + step for end in ends for step in (-1, 0, 3, 500))]:
        file.write_bytes(whole[:size])
        resumed = sweep("moons", file=file, **settings)
        assert_same_but_for_timings(resumed, unbroken)
        kept = sum(end - 1 <= size for end in ends[1:])
        assert resumed.seconds[:kept].equals(unbroken.seconds[:kept])
        assert len([json.loads(line) for line in file.read_text().splitlines()]) == 4


def test_the_start_changes_the_work_but_not_the_optimum():
    settings = {"solvers": "smo", "parameters": GRID, "refine": False}
    warm, cold = sweep("moons", **settings), sweep("moons", warm_start=False, **settings)
    assert cold.start_C.isna().all()
    assert (warm.iterations != cold.iterations).tolist() == [False, True, True, True]
    assert (warm.lower <= cold.upper).all()
    assert (cold.lower <= warm.upper).all()


def test_a_wider_grid_reuses_what_is_there(tmp_path):
    file = tmp_path / "results.jsonl"
    first = sweep(file=file, parameters={"C": [1, 2]})
    wider = sweep(file=file, parameters={"C": [1.0, 2.0, 3.0]}, solvers=["auto", "smo"])
    assert cells_in(file) == 6
    assert_frame_equal(wider[:2], first, check_exact=True)
    assert_same_but_for_timings(wider, sweep(parameters={"C": [1, 2, 3]}, solvers=["auto", "smo"]))
    assert_frame_equal(sweep(file=file, parameters={"C": [1, 2]}), first, check_exact=True)


def scaling(factor):
    return {"mine": lambda problem: problem.with_C(factor * problem.C)}


@pytest.mark.slow
def test_any_change_makes_another_cell(tmp_path):
    file, (X, y) = tmp_path / "results.jsonl", POINTS
    changes = [
        {},
        {"data": (np.nextafter(X, 9), y)},
        {"data": (X, -y)},
        {"data": svmqp.Dataset(X, y, sample_weight=np.array([1, 2, 1, 1]))},
        {"data": svmqp.Classification(X, y, class_weight={1: 2})},
        {"data": svmqp.Classification(X, y, intercept="absent")},
        {"parameters": {"C": np.nextafter(1, 2)}},
        {"parameters": {"kernel": svmqp.Linear() * 1.00000001}},
        {"parameters": {"kernel": svmqp.Linear() * 1.00000002}},
        {"parameters": {"kernel": lambda x, z: x @ z}},
        {"parameters": {"kernel": lambda x, z: x @ z + 1}},
        {"parameters": {"standardize": True}},
        {"formulations": scaling(2)},
        {"formulations": scaling(3)},
        {"formulations": {"mine": lambda problem: svmqp.Dual(problem)}},
        {"formulations": {"mine": lambda problem: svmqp.SoftMargin(problem)}},
        {"folds": 2},
        {"folds": 2, "seed": 1},
        {"solvers": "smo"},
        {"tol": 1e-7},
        {"refine": False},
        {"warm_start": False},
        {"time_limit": 100},
    ]
    for change in changes:
        before = cells_in(file)
        frame = sweep(file=file, **change)
        assert cells_in(file) == before + len(frame), change
    whole = file.read_bytes()
    for change in changes:
        sweep(file=file, **change)
    assert file.read_bytes() == whole


@pytest.mark.parametrize(
    "code",
    [
        "FACTOR = {}\ndef mine(p): return p.with_C(FACTOR)",
        "def factor(): return {}\ndef mine(p): return p.with_C(factor())",
        "class Model:\n    def __call__(self, p): return p.with_C({})\nmine = Model()",
        "from functools import partial\nmine = partial(lambda C, p: p.with_C(C), {})",
        "from functools import cache\nclass Model:\n    @cache\n    def at(self, p):\n"
        "        return p.with_C(self.C)\nmodel = Model()\nmodel.C = {}\nmine = model.at",
        "import functools, svmqp\nmine = functools.wraps(svmqp.solve)(lambda p: p.with_C({}))",
        "from functools import cache\nC = cache(lambda: {})\nmine = lambda p: p.with_C(C())",
    ],
)
def test_what_a_function_refers_to_is_part_of_its_identity(code, tmp_path):
    file, objectives = tmp_path / "results.jsonl", []
    for C in (1, 0.125, 1):
        exec(code.format(C), notebook := {"__name__": "__main__"})
        frame = sweep("three-points", formulations={"mine": notebook["mine"]}, file=file)
        objectives.append(frame.objective[0])
    assert objectives == pytest.approx([1 / 4, 3 / 16, 1 / 4])
    assert cells_in(file) == 2


def test_errors_are_tried_again_and_refusals_are_not(tmp_path, monkeypatch):
    def mine(problem):
        return svmqp.SoftMargin(problem.with_C(os.environ["SWEEP_TEST_C"]))

    settings = {"formulations": mine, "solvers": ["osqp", "smo"], "file": tmp_path / "r.jsonl"}
    assert sweep(**settings).status.tolist() == ["error", "error"]
    monkeypatch.setenv("SWEEP_TEST_C", "1")
    for _ in range(2):
        assert sweep(**settings).status.tolist() == ["optimal", "refused"]
        assert cells_in(settings["file"]) == 4


def test_ctrl_c_without_a_file_says_where_the_finished_cells_are(tmp_path, monkeypatch):
    def mine(problem):
        if problem.C == 3 and "SWEEP_TEST_STOP" in os.environ:
            raise KeyboardInterrupt
        return problem

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    settings = {"formulations": mine, "parameters": {"C": [1, 2, 3]}}
    unbroken = sweep(**settings)
    assert list(tmp_path.iterdir()) == []
    monkeypatch.setenv("SWEEP_TEST_STOP", "1")
    with pytest.raises(KeyboardInterrupt) as caught:
        sweep(**settings)
    monkeypatch.delenv("SWEEP_TEST_STOP")
    file = Path(re.search("file='(.*)'", caught.value.__notes__[0])[1])
    assert cells_in(file) == 2
    assert_same_but_for_timings(sweep(file=file, **settings), unbroken)


def test_an_edited_verdict_is_not_believed(tmp_path):
    file = tmp_path / "results.jsonl"
    settings = {"data": "breast-cancer", "solvers": "smo", "time_limit": 1e-9, "file": file}
    verdict = sweep(**settings).verdict[0]
    file.write_text(file.read_text().replace(f'"verdict": "{verdict}"', '"verdict": "optimal"'))
    with pytest.warns(UserWarning, match="line 2"):
        assert sweep(**settings).verdict[0] == verdict != "optimal"


def test_infinite_figures_survive_in_strict_json(tmp_path):
    file = tmp_path / "results.jsonl"
    for _ in range(2):
        frame = sweep(([[0], [0]], [0, 1]), parameters={"C": [1, np.inf]}, file=file)
        assert (frame.margin_width[0], frame.C[1]) == (np.inf, np.inf)
    for line in file.read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


def test_a_file_saved_on_windows_is_read(tmp_path):
    file = tmp_path / "results.jsonl"
    first = sweep(file=file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert_frame_equal(sweep(file=file), first, check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n1,2", "left alone"),
        (b"{", "left alone"),
        (b'{"format": "other", "version": 1}\n', "left alone"),
        (b"\x89PNG\xff\x00", "left alone"),
        (b'{"format": "svmqp sweep", "version": 2}\n{"cell": "', "version 2"),
    ],
)
def test_another_file_is_left_alone(content, message, tmp_path):
    file = tmp_path / "precious"
    file.write_bytes(content)
    with pytest.raises(svmqp.InputError, match=message):
        sweep(file=file)
    assert file.read_bytes() == content
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("name", "message"),
    [(".", "not a regular file"), ("no/folder", "cannot be opened"), ("new.csv", "JSON Lines")],
)
def test_an_unusable_path_is_refused(name, message, tmp_path):
    with pytest.raises(svmqp.InputError, match=message):
        sweep(file=tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_a_file_in_use_is_refused_under_any_name(tmp_path):
    file, link = tmp_path / "results.jsonl", tmp_path / "link.jsonl"
    link.symlink_to(file)
    with results_file(file), pytest.raises(svmqp.InputError, match="Another sweep"):
        sweep(file=link)
    assert sweep(file=link).verdict.tolist() == ["optimal"]

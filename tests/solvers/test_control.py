"""Time limits, Ctrl-C, the progress bar, and silence."""

import os
import signal
import subprocess
import sys

import pytest
from samples import blobs

import svmqp
from svmqp.solvers import osqp
from svmqp.solvers.sessions import OSQPSession

RBF = svmqp.RBF(gamma=1)


@pytest.mark.parametrize("solver", ["auto", "smo", "osqp", "interior", "coordinate", "cvxpy:SCS"])
def test_a_solve_that_runs_out_of_time_says_so_and_its_bounds_hold(solver):
    problem = svmqp.Classification(*blobs(2000, 8), C=100)
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit"):
        solution = svmqp.solve(problem, solver=solver, time_limit=1e-6)
    assert solution.status == "time_limit"
    certificate = svmqp.verify(solution)
    assert certificate.verdict == "not_optimal"
    assert certificate.lower <= svmqp.solve(problem).objective <= certificate.upper


def test_a_solver_in_a_child_process_gives_the_same_answer(monkeypatch, capfd):
    problem = svmqp.Classification(*blobs(), kernel=RBF)
    expected = svmqp.solve(problem).objective
    monkeypatch.setattr(osqp, "_SEPARATE_ABOVE", 0)
    found = svmqp.solve(problem, solver="osqp", refine=False, tol=1e-7)
    assert found.objective == pytest.approx(expected, rel=1e-7)
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit"):
        svmqp.solve(problem, solver="osqp", time_limit=0.01)
    assert capfd.readouterr().out == ""


def test_the_bar_shows_the_gap_and_only_when_asked(capfd):
    problem = svmqp.Classification(*blobs(), kernel=RBF)
    svmqp.solve(problem, progress=True)
    assert "gap " in capfd.readouterr().err
    svmqp.solve(problem)
    assert capfd.readouterr() == ("", "")


LONG_SOLVE = """
import numpy as np, svmqp
rng = np.random.default_rng(0)
X, y = rng.normal(size=({rows}, 10)), rng.integers(2, size={rows})
problem = svmqp.Classification(X, y, C=1e4, kernel=svmqp.RBF(gamma=0.1))
try:
    svmqp.solve(problem, solver="{solver}", progress=True)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize(("solver", "rows"), [("smo", 60_000), ("osqp", 2500)])
def test_ctrl_c_stops_a_long_solve(solver, rows):
    command = [sys.executable, "-c", LONG_SOLVE.format(solver=solver, rows=rows)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            seen = b""
            while seen.count(b"gap") < 3 and child.poll() is None:  # The bar shows it is at work.
                seen += child.stderr.read1()
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == b"interrupted\n"
        finally:
            child.kill()


def test_importing_loads_nothing_heavy():
    code = "import sys, svmqp; print({'numba', 'scipy', 'cvxpy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(getattr(svmqp, name).__name__ == name for name in svmqp.__all__)


def test_osqp_does_not_go_on_saying_solved():
    qp = svmqp.Dual(svmqp.Classification(*blobs(), C=100)).to_qp()
    session = OSQPSession(qp, None)
    assert session({"eps_abs": 1e-2, "eps_rel": 1e-2, "max_iter": 10**5}).words == "solved"
    for steps in (1, 25, 30):
        reply = session({"eps_abs": 1e-14, "eps_rel": 1e-14, "max_iter": steps})
        assert reply.words == "maximum iterations reached"

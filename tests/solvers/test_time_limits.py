"""What keeps each kind of solve to its time limit. The benchmark's `limits` job times them."""

import time

import numba
import numpy as np
import pytest
from numba.core import event
from samples import blobs

import svmqp
from svmqp._numerics import rational
from svmqp.custom.conic import backends
from svmqp.solvers import clock, worker
from svmqp.studies import solve_parts

RBF = svmqp.RBF(gamma=0.5)


def forbid(*_arguments, **_settings):
    raise AssertionError("This cannot be cut short, so it must run in a child process.")


@pytest.fixture
def children(monkeypatch):
    """The child processes that are started."""
    started, popen = [], worker.subprocess.Popen

    def start(*arguments, **settings):
        started.append(popen(*arguments, **settings))
        return started[-1]

    monkeypatch.setattr(worker.subprocess, "Popen", start)
    return started


@pytest.fixture
def now(monkeypatch):
    """A clock that moves only when a test sets `now[0]`."""
    seconds = [0.0]
    monkeypatch.setattr(clock, "working_time", lambda: seconds[0])
    return seconds


def test_the_clock_stands_still_while_numba_compiles():
    with clock.Clock(0.5, 1e-9, progress=False) as ticking:
        with event.trigger_event("numba:compiler_lock"):
            before = ticking.remaining
            time.sleep(0.01)
            assert ticking.remaining == before
        time.sleep(0.01)
        assert ticking.remaining < before


def test_numba_still_reports_its_compiling_by_that_event():
    with event.install_recorder("numba:compiler_lock") as recorder:
        numba.njit(lambda x: x + 1)(1)
    assert recorder.buffer


def test_a_long_exact_elimination_is_ended_from_outside(monkeypatch, children):
    monkeypatch.setattr(rational, "echelon", forbid)
    X, y = blobs(768, 8, apart=0.5)
    problem = svmqp.Classification(np.round(30 * X + 100), y, kernel=svmqp.Polynomial(3, 0.125, 1))
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit"):
        assert svmqp.solve(problem, solver="exact", time_limit=1).status == "time_limit"
    assert children
    assert all(child.poll() is not None for child in children)


def test_a_factorisation_that_would_overrun_the_limit_is_not_begun(monkeypatch):
    problem = svmqp.Classification(*blobs(1200, 8), kernel=RBF, loss="logistic")
    monkeypatch.setattr(clock, "_operations_per_second", lambda: 1.0)
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit"):
        solution = svmqp.solve(problem, time_limit=600)
    assert (solution.info.iterations, solution.info.refinement_steps) == (0, 0)


@pytest.mark.slow
def test_a_large_custom_model_is_solved_in_a_child_that_can_be_ended(monkeypatch, children, now):
    monkeypatch.setattr(backends, "OSQPSession", forbid)
    monkeypatch.setattr(clock.Clock, "tick", lambda self, gap=None: bool(children))
    monkeypatch.setattr(clock, "_operations_per_second", lambda: 1e12)
    model = svmqp.Custom(svmqp.Classification(*blobs(1000, 8), kernel=RBF))
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit"):
        assert svmqp.solve(model, time_limit=600).status == "time_limit"
    assert [child.poll() is None for child in children] == [False]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_pairs_of_an_svc_share_one_limit(monkeypatch, now, kernel):
    def use_all_the_time(problem, time_limit, **settings):
        now[0] += time_limit
        return svmqp.solve(problem, **settings | {"max_iter": 1, "refine": False})

    monkeypatch.setattr(solve_parts, "solve", use_all_the_time)
    X, _ = blobs(100, 4)
    with pytest.warns(svmqp.ConvergenceWarning, match="10 of the 10 binary problems"):
        model = svmqp.SVC(kernel=kernel, solver="smo", time_limit=7).fit(X, np.arange(100) % 5)
    assert now[0] == pytest.approx(7)
    assert (model.fit_status_, model.certificate_.verdict) == (1, "not_optimal")


def test_an_svc_that_runs_out_of_time_warns_once_and_still_predicts():
    X, y = blobs(600, 4)[0], np.arange(600) % 6
    with pytest.warns(svmqp.ConvergenceWarning, match="time_limit") as caught:
        model = svmqp.SVC(C=100, time_limit=1e-6).fit(X, y)
    assert (len(caught), model.fit_status_) == (1, 1)
    assert not any(model.certificates_)
    assert set(model.predict(X)) <= set(y)

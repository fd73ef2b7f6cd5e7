"""A call leaves the process as it found it, and survives a bad compile cache."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import blobs, kinds
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info

import svmqp
from svmqp._numerics.quiet import ignoring_warnings, muted_output

PROBLEM = svmqp.Classification(*blobs(), kernel=svmqp.RBF(gamma=1))
CALLS = {
    "osqp": lambda: svmqp.solve(PROBLEM, solver="osqp"),
    "cvxpy": lambda: svmqp.solve(PROBLEM, solver="cvxpy:SCS"),
    "smo": lambda: svmqp.solve(PROBLEM),
    "custom": lambda: svmqp.solve(svmqp.Custom(svmqp.Classification(*blobs()))),
    "SVC": lambda: svmqp.SVC().fit(blobs()[0], np.arange(60) % 3),
    "sweep": lambda: svmqp.sweep(blobs(), parameters={"C": [1, 2]}, workers=0, progress=False),
}


def state():
    return {
        "streams": (sys.stdout, sys.stderr),
        "warnings": (list(warnings.filters), warnings.showwarning, warnings._showwarnmsg_impl),
        "Ctrl-C": signal.getsignal(signal.SIGINT),
        "NumPy": (np.geterr(), pickle.dumps(np.random.get_state())),  # noqa: NPY002
        "threads": [pool["num_threads"] for pool in threadpool_info()],
        "environment": dict(os.environ),
    }


@pytest.mark.parametrize("name", CALLS)
def test_calls_from_several_threads_change_nothing(name):
    CALLS[name]()  # Importing a library may add to the warnings' filters.
    before = state()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: CALLS[name](), range(12)))
    assert state() == before


def test_silence_is_for_one_thread(capsys):
    def speak():
        print("heard")
        warnings.warn("heard", stacklevel=1)

    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        muted_output(),
        ignoring_warnings(),
    ):
        speak()
        (other := threading.Thread(target=speak)).start()
        other.join()
    assert (len(caught), capsys.readouterr().out) == (1, "heard\n")


def test_an_audit_that_refits_draws_no_global_random_numbers():
    X, y = blobs()
    model = LinearSVC(loss="hinge", dual=True, tol=0.1, C=10).fit(X, y)
    svmqp.audit(model, X, y)
    before = state()
    assert kinds(svmqp.audit(model, X, y, tol=1e-9)) == ["early_stop"]
    assert state() == before


SMALL_SOLVES = """
import os, signal, sys, threading, numpy as np, svmqp
rng = np.random.default_rng(0)
X, y = rng.normal(size=(150, 5)), rng.integers(2, size=150)
problem = svmqp.Classification(X, y, C=1e4, kernel=svmqp.RBF(gamma=0.05))
svmqp.solve(problem, solver=sys.argv[1])
for delay in np.linspace(0.02, 0.3, 8):
    (timer := threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT])).start()
    try:
        while timer.is_alive():
            svmqp.solve(problem, solver=sys.argv[1])
        timer.join()
        print("swallowed")
    except KeyboardInterrupt:
        print("stopped")
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("solver", ["osqp", "cvxpy:OSQP", "cvxpy:SCS"])
def test_ctrl_c_gets_through_a_small_solve(solver):
    printed = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", SMALL_SOLVES, solver],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
    )
    assert (printed.count("stopped"), printed.count("swallowed")) == (8, 0)


COMPILED_CALL = """
import numpy as np
from svmqp.kernels.cache import add_rows
add_rows(np.eye(2), np.arange(2), np.array([3.0, 4.0]), total := np.zeros(2))
print(total)
"""


@pytest.mark.slow
def test_a_damaged_or_unwritable_compile_cache_costs_only_time(tmp_path):
    def compiles():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", COMPILED_CALL]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (0, "[3. 4.]\n")
        assert len(result.stderr.splitlines()) <= 1
        return "compiling" in result.stderr

    assert [compiles(), compiles()] == [True, False]
    for pattern in ("*.nbc", "*.nbi"):  # The machine code, and its index.
        (file,) = tmp_path.rglob(pattern)
        content = file.read_bytes()
        for damaged in (content[:-40], content[:-900] + bytes(8) + content[-892:]):
            file.write_bytes(damaged)
            compiles()
    assert not compiles()
    file.unlink()
    file.mkdir()
    assert compiles()

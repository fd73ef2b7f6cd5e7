"""A fault of the machine gets exit code 4 and one line, and destroys nothing."""

import errno
import os
import subprocess
import sys

import pytest
from matplotlib.figure import Figure

import svmqp
from svmqp import referee
from svmqp.cli.main import main


def test_a_full_disk_keeps_the_old_picture(tmp_path, monkeypatch, capsys):
    def write_half(_figure, path, **_settings):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Figure, "savefig", write_half)
    (picture := tmp_path / "fit.png").write_bytes(b"old")
    assert main(["solve", "three-points", "--plot", str(picture)]) == 4
    assert capsys.readouterr().err.endswith("cannot be written: No space left on device.\n")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("program", [["-m", "svmqp", "verify"], [referee.__file__]])
@pytest.mark.parametrize("buffering", [[], ["-u"]])
def test_a_full_standard_output_is_no_verdict(program, buffering, three_points, tmp_path):
    svmqp.save_solution(svmqp.solve(three_points), tmp_path / "fit.json")
    command = [sys.executable, *buffering, *program, tmp_path / "fit.json"]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (4, 1)
    assert "No space left on device" in result.stderr


@pytest.mark.parametrize(("error", "code"), [(MemoryError, 4), (ZeroDivisionError, 5)])
def test_no_exception_passes_for_not_optimal(error, code, monkeypatch):
    def fail(*_arguments, **_settings):
        raise error

    monkeypatch.setattr(svmqp.Classification, "__init__", fail)
    assert main(["solve", "three-points"]) == code

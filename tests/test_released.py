"""The names, flags and files of the last release still work."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "shared" / "released" / "check.py"


@pytest.mark.slow
@pytest.mark.skipif(not CHECK.exists(), reason="needs the release's record in ../shared/released")
def test_nothing_released_is_broken():
    check = subprocess.run([sys.executable, CHECK], capture_output=True, text=True)
    assert (check.returncode, check.stdout) == (0, "nothing released is broken\n"), check.stderr

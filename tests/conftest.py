import os
from pathlib import Path

import pytest

import svmqp

DATA = Path(os.environ.get("SVMQP_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data_folder():
    if not DATA.is_dir():
        pytest.skip("needs the public data sets: set SVMQP_DATA to their folder")
    return DATA


@pytest.fixture
def three_points():
    """w = (1/2, 1/2), b = -2 and alpha = (1/4, 0, 1/4), with the objective 1/4."""
    return svmqp.Classification([[3, 3], [4, 3], [1, 1]], [1, 1, -1])

"""Built-in examples. The real data sets are those that scikit-learn ships."""

from collections.abc import Callable

import numpy as np

from svmqp.files.dataset import Dataset, with_note, with_rows


def _from_scikit_learn(name: str) -> Dataset:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    return Dataset(
        bunch.data, bunch.target_names[bunch.target], tuple(map(str, bunch.feature_names))
    )


def _three_points() -> Dataset:
    return Dataset(np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1]))


def _diabetes() -> Dataset:
    from sklearn.datasets import load_diabetes

    bunch = load_diabetes(scaled=False)
    return Dataset(bunch.data, bunch.target, tuple(bunch.feature_names))


def _moons() -> Dataset:
    from sklearn.datasets import make_moons

    return Dataset(*make_moons(200, noise=0.2, random_state=0))


EXAMPLES: dict[str, Callable[[], Dataset]] = {
    "breast-cancer": lambda: _from_scikit_learn("breast_cancer"),
    "diabetes": _diabetes,
    "digits": lambda: _from_scikit_learn("digits"),
    "iris": lambda: _from_scikit_learn("iris"),
    "moons": _moons,
    "three-points": _three_points,
    "wine": lambda: _from_scikit_learn("wine"),
}


def without_first_class(data: Dataset) -> Dataset:
    """Two of an example's three classes."""
    first = data.y[0].item()
    note = f"The class {first!r} is left out. Keep it with --multiclass or --positive."
    return with_note(with_rows(data, data.y != first), note)

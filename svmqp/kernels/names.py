"""Kernels by the names that other tools give them."""

from typing import Any

from svmqp.errors import InputError
from svmqp.kernels.base import Kernel, Precomputed
from svmqp.kernels.functions import RBF, Linear, Polynomial, Sigmoid


def kernel_named(name: Any, *, gamma: Any = None, degree: Any = 3, coef0: Any = 0) -> Kernel:
    """One of the five kernels that LIBSVM and its descendants share."""
    name = str(name).strip().lower()
    if name in ("linear", "precomputed"):
        return Linear() if name == "linear" else Precomputed()
    if name not in ("rbf", "radial", "gaussian", "poly", "polynomial", "sigmoid"):
        raise InputError(
            f"The kernel {name[:40]!r} is not supported. The known names are linear, polynomial, "
            "rbf, sigmoid and precomputed."
        )
    if gamma is None:
        raise InputError(f"The {name} kernel needs its gamma.")
    if name.startswith("poly"):
        return Polynomial(degree, gamma, coef0)
    return Sigmoid(gamma, coef0) if name == "sigmoid" else RBF(gamma=gamma)

"""The kernel functions k(x, z) = φ(x)·φ(z)."""

from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Integral
from typing import Any

from svmqp.arithmetic.inputs import scalar, to_float
from svmqp.arithmetic.types import Real
from svmqp.errors import InputError
from svmqp.tables import number

_HIGHEST_DEGREE = 100


def _parameter(value: Any, name: str, *, may_be_zero: bool = False) -> Real:
    """A float, or a Fraction where no float has the value that was given."""
    exact = scalar(value, name)
    rounded = to_float(exact)
    if not (1e-100 <= rounded <= 1e100 or (may_be_zero and rounded == 0)):
        allowed = "0 or positive" if may_be_zero else "positive"
        raise InputError(
            f"{name} must be {allowed} (from 1e-100 to 1e100), but it is {number(exact)}. "
            "A negative value does not give a positive semidefinite kernel."
        )
    return rounded if rounded == exact else exact


class Kernel:
    """The base of the built-in kernels."""

    def to_latex(self) -> str:
        """The right-hand side of k(x, z) = …"""
        raise NotImplementedError


@dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x·z."""

    def to_latex(self) -> str:
        return r"x^\top z"


@dataclass(frozen=True)
class Polynomial(Kernel):
    """k(x, z) = (gamma·x·z + coef0)^degree."""

    degree: int
    gamma: Real = 1
    coef0: Real = 1

    def __post_init__(self) -> None:
        degree = self.degree
        is_whole = isinstance(degree, Integral) or (isinstance(degree, float) and degree % 1 == 0)
        if not (is_whole and 1 <= degree <= _HIGHEST_DEGREE):
            raise InputError(
                f"degree must be a whole number from 1 to {_HIGHEST_DEGREE}, but it is {degree!r}."
            )
        object.__setattr__(self, "degree", int(degree))
        object.__setattr__(self, "gamma", _parameter(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", _parameter(self.coef0, "coef0", may_be_zero=True))

    def to_latex(self) -> str:
        return rf"({latex(self.gamma)}\, x^\top z + {latex(self.coef0)})^{{{self.degree}}}"


@dataclass(frozen=True, kw_only=True)
class RBF(Kernel):
    """k(x, z) = exp(−gamma·‖x − z‖²). Give `gamma`, or `sigma` for gamma = 1/(2·sigma²)."""

    gamma: Real = None
    sigma: Real = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if (self.gamma is None) == (self.sigma is None):
            raise InputError("RBF needs either gamma or sigma, and not both: RBF(gamma=0.5).")
        gamma = self.gamma
        if gamma is None:
            sigma = _parameter(self.sigma, "sigma")
            gamma = 1 / (2 * sigma**2)
        object.__setattr__(self, "gamma", _parameter(gamma, "gamma"))
        if self.sigma is None:
            object.__setattr__(self, "sigma", (2 * float(self.gamma)) ** -0.5)

    def to_latex(self) -> str:
        return rf"\exp(-{latex(self.gamma)}\, \lVert x - z \rVert^2)"


@dataclass(frozen=True)
class Precomputed(Kernel):
    """X is the Gram matrix itself. A new point is a row of kernel values against the old ones."""

    def to_latex(self) -> str:
        return r"\text{given as a matrix}"


def latex(value: Real) -> str:
    """A parameter as LaTeX."""
    if isinstance(value, Fraction) and "/" in (text := number(value)):
        return r"\tfrac{{{}}}{{{}}}".format(*text.split("/"))
    mantissa, _, exponent = f"{float(value):.6g}".partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa

"""Sums of terms whose signs and scalar factors are kept apart, so that they print simply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression

from svmqp.custom.expressions import uniform_value


def flat(node: Any) -> Any:
    return node if node.ndim < 2 else cp.vec(node, order="F")


class Term(NamedTuple):
    """number × the scalars × the vector. Without a vector, all its entries are equal."""

    number: float = 1.0
    scalars: tuple[Any, ...] = ()
    vector: Any = None

    def times(self, factor: Any) -> "Term":
        """Entry by entry."""
        if isinstance(factor, NegExpression):
            return self._replace(number=-self.number).times(factor.args[0])
        if isinstance(factor, Promote):
            return self.times(factor.args[0])
        if (value := uniform_value(factor)) is not None:
            return self._replace(number=self.number * value)
        if type(factor) is cp.multiply and factor.is_constant():
            return self.times(factor.args[0]).times(factor.args[1])
        if isinstance(factor, DivExpression) and (divisor := uniform_value(factor.args[1])):
            return self._replace(number=self.number / divisor).times(factor.args[0])
        if factor.size == 1:
            return self._replace(scalars=(*self.scalars, factor))
        vector = flat(factor) if self.vector is None else cp.multiply(flat(factor), self.vector)
        return self._replace(vector=vector)

    @property
    def factors(self) -> list[Any]:
        """The constant ones first."""
        scalars = sorted(self.scalars, key=lambda one: not one.is_constant())
        return scalars if self.vector is None else [*scalars, self.vector]

    def size_of(self) -> Any:
        """The expression without its sign."""
        size, factors = abs(self.number), self.factors
        if not factors:
            return cp.Constant(size)
        if 1 / size in (2, 4):
            return reduce(cp.multiply, factors) / (1 / size)
        return reduce(cp.multiply, factors if size == 1 else [cp.Constant(size), *factors])


@dataclass(frozen=True)
class Sum:
    """A vector of `size` entries."""

    size: int = 1
    terms: tuple[Term, ...] = ()

    @staticmethod
    def of(expression: Any, number: float = 1.0) -> "Sum":
        return Sum(expression.size, (Term(number),)).times(expression)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.size, self.terms + other.terms)

    def __neg__(self) -> "Sum":
        return self.scaled(-1)

    def _each(self, change: Callable[[Term], Term], size: int) -> "Sum":
        return Sum(size, tuple(term for term in map(change, self.terms) if term.number))

    def scaled(self, number: float) -> "Sum":
        return self._each(lambda term: term._replace(number=number * term.number), self.size)

    def times(self, factor: Any) -> "Sum":
        return self._each(lambda term: term.times(factor), self.size)

    def spread(self, size: int) -> "Sum":
        """One number, repeated."""
        return Sum(size, self.terms)

    def total(self) -> "Sum":
        def summed(term: Term) -> Term:
            if term.vector is None:
                return term._replace(number=term.number * self.size)
            return Term(term.number, (*term.scalars, cp.sum(term.vector)))

        return self._each(summed, 1)

    def mapped(self, linear: Callable[[Any], Any], size: int) -> "Sum":
        """A linear map, applied to each term's vector."""

        def image(term: Term) -> Term:
            vector = cp.Constant(np.ones(self.size)) if term.vector is None else term.vector
            return term._replace(vector=None).times(linear(vector))

        return self._each(image, size)

    def without(self, term: Term) -> "Sum":
        return Sum(self.size, tuple(one for one in self.terms if one is not term))

    def side(self, sign: int) -> "Sum":
        """The terms of one sign, made positive."""
        return Sum(self.size, tuple(t for t in self.terms if t.number * sign > 0)).scaled(sign)

    def up_to_sign(self) -> "Sum":
        """It or its negative, whichever has fewer minus signs."""
        return -self if len(self.side(-1).terms) > len(self.side(1).terms) else self

    def factored(self) -> tuple[float, "Sum"]:
        """A number, and the simplest sum of which this is that multiple."""
        if len(self.terms) == 1:
            return self.terms[0].number, Sum(self.size, (self.terms[0]._replace(number=1.0),))
        return (1, self) if self.up_to_sign() is self else (-1, -self)

    @property
    def expression(self) -> Any:
        """The positive terms come first."""
        ordered = sorted(self.terms, key=lambda term: term.number < 0)
        parts = [term.size_of() if term.number > 0 else -term.size_of() for term in ordered]
        total = sum(parts[1:], parts[0]) if parts else cp.Constant(0)
        return total if total.size == self.size else Promote(total, (self.size,))

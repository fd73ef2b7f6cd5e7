"""An expression tree as a formula. The tree that is printed is the tree that is solved."""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy import constraints as kinds
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap

from svmqp._display.tables import numbers
from svmqp.custom.expressions import Symbol, exponent_of, nodes_of, uniform_value
from svmqp.custom.printing.labels import Labelled
from svmqp.custom.printing.notation import TEXT, Notation
from svmqp.custom.printing.symbols import Symbols
from svmqp.custom.products import FeatureMatrix, is_product


class Level(IntEnum):
    """How tightly a formula binds. It needs brackets wherever a higher level is called for."""

    SUM = 0
    ENTRYWISE = 1
    PRODUCT = 2
    POWER = 3
    ATOM = 4


class Formula(NamedTuple):
    text: str
    level: Level = Level.ATOM

    def at(self, level: Level) -> str:
        return self.text if self.level >= level else f"({self.text})"


def _is_vector(node: Any) -> bool:
    return bool(node.ndim < 2 or node.shape[1:] == (1,))


def _bare(node: Any) -> Any:
    """Without the atoms that change nothing that a formula shows."""
    while node.args and (
        isinstance(node, Wrap)
        or (isinstance(node, cp.reshape) and node.shape == node.args[0].shape)
        or (isinstance(node, cp.reshape) and _is_vector(node) and _is_vector(node.args[0]))
        or (type(node).__name__ in ("Sum", "Promote") and node.size == node.args[0].size)
    ):
        node = node.args[0]
    return node


def _scalar_in(node: Any) -> Any:
    """The one number that all entries are, or None."""
    if isinstance(node := _bare(node), Promote):
        return node.args[0]
    if (value := uniform_value(node)) is not None:
        return cp.Constant(value)
    return node if node.size == 1 else None


def _summands(node: Any, sign: int = 1) -> Iterator[tuple[int, Any]]:
    scalar = _scalar_in(node := _bare(node))
    value = None if scalar is None else uniform_value(scalar)
    if isinstance(node, AddExpression | NegExpression):
        for arg in node.args:
            yield from _summands(arg, -sign if isinstance(node, NegExpression) else sign)
    elif isinstance(node, Promote) and isinstance(scalar, NegExpression):
        yield -sign, Promote(scalar.args[0], node.shape)
    elif value is None or value > 0:
        yield sign, node
    elif value:
        yield -sign, cp.Constant(-node.value)


def _factors(node: Any) -> list[Any]:
    node = _bare(node)
    return [f for arg in node.args for f in _factors(arg)] if type(node) is cp.multiply else [node]


def _prominence(side: Any) -> tuple[bool, int]:
    """cvxpy turns ≥ round. The side with the data, or else with more variables, goes first."""
    has_data = any(isinstance(node, FeatureMatrix) for node in nodes_of([side]))
    return has_data, len(side.variables())


class Printer:
    """The model's variables and the user's constants keep their names, and all else gives way.

    `letters` has other names for some variables.
    """

    def __init__(
        self, notation: Notation, model: Labelled, letters: Mapping[Any, str] | None = None
    ) -> None:
        self.notation, self.symbols = notation, Symbols(notation, model.renamed)
        self.problem = model.problem
        for variable in model.variables.values():
            self.symbols.of_variable(variable)
        for node in nodes_of([*model.terms.values(), *model.constraints.values()]):
            if isinstance(node, Symbol) and node.meaning is None:
                self.symbols.reserve(node)
        for variable, letter in (letters or {}).items():
            self.symbols.of_variable(variable, letter)

    def __call__(self, node: Any) -> str:
        return self._formula(node).text if isinstance(node, cp.Expression) else self._relation(node)

    def _form(self, name: str, *parts: str, level: Level = Level.ATOM) -> Formula:
        return Formula(self.notation.forms[name].format(*parts), level)

    def _relation(self, constraint: Any) -> str:
        if isinstance(constraint, cp.SOC):
            t, v = constraint.args
            return self(cp.norm(v, axis=None if t.size == 1 else constraint.axis) <= t)
        signs = {kinds.Inequality: "<=", kinds.NonPos: "<=", kinds.NonNeg: ">="}
        sign = (signs | {kinds.Equality: "=", kinds.Zero: "="}).get(type(constraint))
        if sign is None:
            return self._function(type(constraint).__name__, constraint.args).text
        sides = [*constraint.args, cp.Constant(0)][:2]
        if _prominence(sides[0]) < _prominence(sides[1]):
            sides, sign = sides[::-1], {"<=": ">=", ">=": "<="}.get(sign, sign)
        return self._form(sign, *map(self._operand, sides)).text

    def _operand(self, node: Any) -> str:
        """Where it is plain that a number stands for each entry."""
        return self(node if (scalar := _scalar_in(node)) is None else scalar)

    def _formula(self, node: Any) -> Formula:
        if isinstance(node := _bare(node), cp.Variable):
            return Formula(self.symbols.of_variable(node))
        if node.size > 1 and (scalar := _scalar_in(node)) is not None:
            if uniform_value(scalar) in (0, 1):
                return self._form("ones") if uniform_value(scalar) else Formula("0")
            inner = self._formula(scalar)
            level = inner.level if self.notation is TEXT else Level.PRODUCT
            return self._form("repeated", inner.at(Level.PRODUCT), level=level)
        if isinstance(node, cp.Constant):
            return self._constant(node)
        if (exponent := exponent_of(node)) is not None:
            return self._power(self._formula(node.args[0]), exponent)
        kind = type(node).__name__.removesuffix("Approx").removesuffix("Expression").lower()
        formula = getattr(self, f"_write_{kind}", lambda _: None)(node)
        settings = [x for x in node.get_data() or () if x is not None and x is not False]
        return formula or self._function(kind.removesuffix("atom"), node.args, settings)

    def _function(self, name: str, arguments: list[Any], settings: Iterable[Any] = ()) -> Formula:
        words = self.notation.words
        others = (self(x) if isinstance(x, cp.Expression) else words(str(x)) for x in settings)
        inside = "; ".join(filter(None, [", ".join(map(self, arguments)), ", ".join(others)]))
        return self._form("function", words(name), inside)

    def _constant(self, node: Any) -> Formula:
        if (value := uniform_value(node)) is not None:
            text = self.notation.number(value)
            level = Level.PRODUCT if " " in text or "frac" in text else Level.ATOM
            return Formula(text, Level.SUM if value < 0 else level)
        symbol = Formula(self.symbols.of_constant(node))
        return self._transposed(symbol) if getattr(node, "is_transposed", False) else symbol

    def _transposed(self, formula: Formula) -> Formula:
        return self._form("transpose", formula.at(Level.ATOM), level=Level.POWER)

    def _power(self, base: Formula, exponent: float) -> Formula:
        if exponent == 0.5:
            return self._form("root", base.text)
        number = self.notation.number(exponent)
        return self._form("power", base.at(Level.ATOM), number, level=Level.POWER)

    def _product(self, left: Formula, right: Formula, level: Level = Level.POWER) -> Formula:
        """`level` is what the right factor needs."""
        second = right.at(level)
        is_transposed = left.text.endswith(self._form("transpose", "").text)
        form = "after a transpose" if is_transposed else "product"
        form = "before a digit" if second[0].isdigit() else form
        return self._form(form, left.at(Level.PRODUCT), second, level=Level.PRODUCT)

    def _dot(self, first: Any, second: Any) -> Formula:
        if (scalar := _scalar_in(first)) is not None and first.size > 1:
            return self._formula(cp.multiply(scalar, cp.sum(second)))
        return self._product(self._transposed(self._formula(first)), self._formula(second))

    def _quadratic(self, x: Any, matrix: Formula) -> Formula:
        vector = self._formula(x)
        return self._product(self._product(self._transposed(vector), matrix), vector)

    def _by_gram(self, node: Any) -> Formula | None:
        """‖Φᵀu‖² as uᵀKu."""
        if is_product(node := _bare(node)) and node.args[0].is_transposed and node.ndim == 1:
            matrix: FeatureMatrix = node.args[0]
            return self._quadratic(node.args[1], Formula(self.symbols.of_gram(matrix)))
        return None

    # One method for each of cvxpy's atoms. If it gives None, the atom is written as a function.

    def _write_add(self, node: Any) -> Formula:
        terms = [(sign, self._formula(one)) for sign, one in _summands(node)]
        if len(terms) == 1 and terms[0][0] > 0:
            return terms[0][1]
        text = " ".join(f"{'+' if s > 0 else '-'} {one.at(Level.ENTRYWISE)}" for s, one in terms)
        return Formula(text.removeprefix("+ "), Level.SUM) if terms else Formula("0")

    _write_neg = _write_add

    def _write_multiply(self, node: Any) -> Formula:
        factors = [(one, _scalar_in(one)) for one in _factors(node)]
        parts = [self._formula(x) for _, x in factors if x is not None and uniform_value(x) != 1]
        vectors = [self._formula(one) for one, scalar in factors if scalar is None]
        if len(vectors) > 1:
            texts = (one.at(Level.POWER) for one in vectors)
            entrywise = reduce(self.notation.forms["entrywise"].format, texts)
            vectors = [Formula(entrywise, Level.ENTRYWISE)]
        elif not vectors and node.size > 1 and self.notation is not TEXT:
            vectors = [self._form("ones")]
        *others, result = [*parts, *vectors] or [Formula("1")]
        for factor in reversed(others):
            result = self._product(Formula(factor.at(Level.POWER)), result, Level.PRODUCT)
        return result

    def _write_mul(self, node: Any) -> Formula:
        left, right = node.args
        if left.ndim == 1 and right.ndim == 1:
            return self._dot(*((right, left) if right.is_constant() else (left, right)))
        if left.ndim == 1:  # xᵀM, as a column
            return self._product(self._transposed(self._formula(right)), self._formula(left))
        return self._product(self._formula(left), self._formula(right))

    def _write_div(self, node: Any) -> Formula:
        top, scalar = self._formula(node.args[0]), _scalar_in(node.args[1])
        bottom = self._formula(node.args[1] if scalar is None else scalar)
        if self.notation is TEXT:
            parts = top.at(Level.ENTRYWISE), bottom.at(Level.ATOM)
            return self._form("quotient", *parts, level=Level.ENTRYWISE)
        if scalar is None or top.level >= Level.ATOM or not scalar.is_constant():
            return self._form("quotient", top.text, bottom.text, level=Level.PRODUCT)
        return self._form("share", top.at(Level.PRODUCT), bottom.text, level=Level.PRODUCT)

    def _write_sum(self, node: Any) -> Formula | None:
        if not _is_vector(inner := _bare(node.args[0])):
            return None
        if type(inner) is cp.multiply and all(_scalar_in(arg) is None for arg in inner.args):
            return self._dot(*inner.args)
        x, level = self._formula(inner), Level.ATOM if self.notation is TEXT else Level.PRODUCT
        return self._form("sum", x.text, x.at(Level.ATOM), level=level)

    def _write_transpose(self, node: Any) -> Formula:
        inner = node.args[0]
        if type(inner) is type(node):
            return self._formula(inner.args[0])
        return self._transposed(self._formula(inner))

    def _write_reshape(self, node: Any) -> Formula | None:
        if not _is_vector(node):
            return None
        return self._function("vec", [node.args[0] if node.order == "F" else node.args[0].T])

    def _write_index(self, node: Any) -> Formula:
        """Text counts from 0, as Python does, and LaTeX from 1, with both ends included."""
        if any(span.step != 1 for span in node.key):
            return self._write_special_index(node)
        first, spans = int(self.notation is not TEXT), []
        for span in node.key:
            is_one = span.stop == span.start + 1
            spans.append(f"{span.start + first}" + ("" if is_one else f":{span.stop}"))
        whole = self._formula(node.args[0]).at(Level.ATOM)
        return self._form("entries", whole, ", ".join(spans), level=Level.POWER)

    def _write_special_index(self, node: Any) -> Formula:
        places = np.arange(node.args[0].size).reshape(node.args[0].shape)
        if np.array_equal(taken := places[node.key], places):
            return self._formula(node.args[0])
        meaning = f"the places {numbers(taken.ravel() + 1, most=4)}, counted from 1"
        subset = self.symbols.of_constant(Symbol(taken + 1, "I", meaning))
        whole = self._formula(node.args[0]).at(Level.ATOM)
        return self._form("entries", whole, subset, level=Level.POWER)

    def _write_abs(self, node: Any) -> Formula:
        return self._form("abs", self(node.args[0]))

    def _write_maximum(self, node: Any) -> Formula:
        return self._form(type(node).__name__, ", ".join(map(self._operand, node.args)))

    _write_minimum = _write_maximum

    def _write_pnorm(self, node: Any) -> Formula | None:
        x, kind = node.args[0], type(node).__name__
        if node.size > 1:
            return None
        if kind == "norm_inf":
            return self._form("p-norm", self(x), self._form("infinity").text)
        if (p := 1 if kind == "norm1" else float(node.p)) != 2:
            return self._form("p-norm", self(x), self.notation.number(p))
        by_gram = self._by_gram(x)
        return self._form("root", by_gram.text) if by_gram else self._form("norm", self(x))

    _write_norm1 = _write_norm_inf = _write_pnorm

    def _write_quad_over_lin(self, node: Any) -> Formula | None:
        x, divisor = node.args
        if node.size > 1:
            return None
        if uniform_value(divisor) != 1:
            return self._formula(cp.sum_squares(x) / divisor)
        if x.size == 1:
            return self._power(self._formula(x), 2)
        return self._by_gram(x) or self._power(self._form("norm", self(x)), 2)

    def _write_quadform(self, node: Any) -> Formula:
        return self._quadratic(node.args[0], self._formula(node.args[1]))

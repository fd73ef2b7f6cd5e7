"""The symbols of one formula. Two things never get the same one."""

from collections.abc import Hashable, Mapping
from itertools import chain, count
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.custom.expressions import Symbol
from svmqp.custom.printing.notation import Notation
from svmqp.custom.products import FeatureMatrix


def _key(constant: Any) -> Hashable:
    """Copies of one constant share a symbol."""
    if isinstance(constant, FeatureMatrix):
        return id(constant.features)
    label, value = constant.label if isinstance(constant, Symbol) else None, constant.value
    arrays = sparse.find(value) if sparse.issparse(value) else [np.asarray(value)]
    return label, constant.shape, *(array.tobytes() for array in arrays)


class Symbols:
    """Whatever asks first for a name gets it. `constants` and `grams` list what needs defining."""

    def __init__(self, notation: Notation, renamed: Mapping[str, str]) -> None:
        self._notation, self.renamed = notation, renamed
        self._written: dict[Hashable, str] = {}
        self.asked: set[str] = set()
        self.constants: dict[str, Any] = {}
        self.grams: dict[str, FeatureMatrix] = {}

    def of(self, key: Hashable, name: str, other_name: str | None = None) -> str:
        """`other_name` is one by which the user may also rename it."""
        if key not in self._written:
            self.asked |= {name, other_name or name}
            name = self.renamed.get(other_name or name, self.renamed.get(name, name))
            numbered = (f"{name}_{number}" for number in count(2))
            candidates = map(self._notation.name, chain([name], numbered))
            taken = set(self._written.values())
            self._written[key] = next(one for one in candidates if one not in taken)
        return self._written[key]

    def place(self, symbol: str) -> int:
        """In the order in which they were asked for."""
        return list(self._written.values()).index(symbol)

    def of_variable(self, variable: Any, name: str | None = None) -> str:
        return self.of(("variable", variable.id), name or variable.name(), variable.name())

    def share(self, variable: Any, copy: Any) -> None:
        self._written["variable", copy.id] = self.of_variable(variable)

    def reserve(self, constant: Any) -> str:
        unnamed = "A" if constant.ndim > 1 else "a"
        return self.of(_key(constant), constant.label if isinstance(constant, Symbol) else unnamed)

    def of_constant(self, constant: Any) -> str:
        self.constants.setdefault(symbol := self.reserve(constant), constant)
        return symbol

    def of_gram(self, matrix: FeatureMatrix) -> str:
        name = f"K_{matrix.owner}" if matrix.owner else "K"
        self.grams.setdefault(symbol := self.of(("gram", id(matrix.features)), name), matrix)
        return symbol

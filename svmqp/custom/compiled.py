"""A custom model as it stood at one moment: its conic program, and the way back to its names."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.canonical import ConicForm, constraint_form, stacked, term_form
from svmqp.custom.conic.assessment import Point
from svmqp.custom.conic.program import ConicProgram, Uncertainty
from svmqp.custom.expressions import (
    PlainVariable,
    declared_constraints,
    evaluate,
    present_value,
    square_hint,
    substituted,
)
from svmqp.custom.features import Features, InexactProduct
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import MOST_ENTRIES
from svmqp.problems.problem import Problem


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _joined(arrays: Any) -> Array:
    return np.concatenate([array.ravel(order="F") for array in arrays])


class PlacedConstraint(NamedTuple):
    """A constraint's `ConicForm`, cut down to the rows of the whole program that hold g itself."""

    parts: Any
    rows: Array
    placement: Matrix


class CompiledModel:
    """Later changes to the model, or to its parameters, do not reach it.

    Attributes:
        sense: 1 to minimise, or −1 to maximise. The program always minimises.
        columns, rows: named slices of the program. The model's own variables come first, each
            flattened by columns. The auxiliary ones stand for kinks, and are named after them.
        curved: the terms and constraints that need a cone other than linear rows.
        problem, features: if it started from a primal, that one's problem and kernel features.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        terms: Mapping[str, Any],
        constraints: Mapping[str, Any],
        sense: int,
        problem: Problem | None = None,
        features: Features | None = None,
        product: InexactProduct | None = None,
    ) -> None:
        self.sense, self.problem, self.features = sense, problem, features
        self.names = {variable.id: name for name, variable in variables.items()}
        self.variables = {name: PlainVariable(one, name) for name, one in variables.items()}
        self.own_count = sum(one.size for one in variables.values())
        constraints = dict(constraints)
        for name, variable in variables.items():
            for key, declared in declared_constraints(variable, name).items():
                constraints[unused_name(key, constraints)] = declared
        trees = [*terms.values(), *constraints.values()]
        self.parameters = {one.id: present_value(one) for t in trees for one in t.parameters()}
        plain = {key: self.variables[name] for key, name in self.names.items()}
        self.constraints = {name: substituted(one, plain) for name, one in constraints.items()}
        self.terms = {name: substituted(term, plain) for name, term in terms.items()}

        # The product's error e is compiled as a variable, so that its columns show where it acts.
        self._error = cp.Variable(product.size if product else 1)

        def with_error(tree: Any) -> Any:
            return substituted(product.with_error(tree, self._error) if product else tree, plain)

        forms = [(name, term_form(name, with_error(one), sense)) for name, one in terms.items()]
        forms += [(k, constraint_form(k, with_error(one))) for k, one in constraints.items()]
        if (entries := sum(f.program.A.nnz + f.program.P.nnz for _, f in forms)) > MOST_ENTRIES:
            raise TooLargeError(
                f"The model has {entries:,} matrix entries, past the limit of {MOST_ENTRIES:,}."
            )
        self.curved = [name for name, form in forms if not form.program.is_quadratic]
        self.columns: dict[str, slice] = {}
        self.rows: dict[str, slice] = {}
        self.placed: dict[str, PlacedConstraint] = {}
        starts = self._name_columns(forms)
        self._name_rows(forms)
        whole = stacked(
            [form for _, form in forms], starts, starts[self._error.id] + self._error.size
        )
        self.program = self._without_error(whole, product)

    def _name_columns(self, forms: list[tuple[str, ConicForm]]) -> dict[int, int]:
        """Returns each variable's first column, by id. The error's columns come last."""
        named = dict(self.variables)
        known = {self._error.id, *(one.id for one in named.values())}
        for name, form in forms:
            auxiliary = [one for one, _ in form.columns if one.id not in known]
            for at, one in enumerate(sorted(auxiliary, key=lambda one: one.id), start=1):
                key = f"{name}_t{at}" if len(auxiliary) > 1 else f"{name}_t"
                named[unused_name(key, named)] = one
                known.add(one.id)
        starts, start = {}, 0
        for name, one in named.items():
            starts[one.id], self.columns[name] = start, slice(start, start + one.size)
            start += one.size
        return starts | {self._error.id: start}

    def _name_rows(self, forms: list[tuple[str, ConicForm]]) -> None:
        """A constraint's own block gets its name, and the blocks for kinks get a number too."""
        top = 0
        for name, form in forms:
            own = np.zeros(0, int)
            if form.placement is not None:
                own = top + np.unique(form.placement.nonzero()[0])
                self.placed[name] = PlacedConstraint(form.parts, own, form.placement[own - top])
            kinks = 0
            for size in form.blocks:
                key = name
                if top not in own:
                    kinks += 1
                    key = unused_name(f"{name}_{kinks}", {*self.rows, *self.constraints})
                self.rows[key] = slice(top, top + size)
                top += size

    def _without_error(self, whole: ConicProgram, product: InexactProduct | None) -> ConicProgram:
        """The program in x alone. The columns of e become its uncertainty."""
        n = len(whole.q) - self._error.size
        program = replace(whole, P=whole.P[:n, :n], q=whole.q[:n], A=whole.A[:, :n])
        if product is None:
            return program
        G, identity = sparse.csr_matrix((len(product.offset), n)), sparse.eye(n, format="csr")
        for variable, block in product.G:
            if variable.id in self.names:
                G += block @ identity[self.columns[self.names[variable.id]]]
        E, weights = whole.A[:, n:], whole.q[n:]
        uncertainty = Uncertainty(E, weights, G, product.offset, product.errors, product.slopes)
        return replace(program, uncertainty=uncertainty)

    def values_of(self, x: Array) -> dict[str, Array]:
        return {
            name: x[self.columns[name]].reshape(variable.shape, order="F")
            for name, variable in self.variables.items()
        }

    def x_of(self, values: Mapping[str, Array]) -> Array:
        x = np.zeros(len(self.program.q))
        for name, value in values.items():
            x[self.columns[name]] = value.ravel(order="F")
        return x

    def measure(self, x: Array) -> Point:
        """The objective and the slacks from the model's own expressions, kinks and all."""
        values = {self.variables[name].id: value for name, value in self.values_of(x).items()}
        values[self._error.id] = np.zeros(self._error.size)
        slack = np.zeros(len(self.program.b))
        for parts, rows, placement in self.placed.values():
            slack[rows] = -(placement @ _joined(evaluate(part, values) for part in parts))
        value = sum(evaluate(term, values).item() for term in self.terms.values())
        return Point(x, self.sense * value, slack)

    def multipliers_of(self, z: Array) -> dict[str, Any]:
        """Each has its constraint's shape. A cone has one array for each of its arguments."""
        result: dict[str, Any] = {}
        for name, (parts, rows, placement) in self.placed.items():
            flat = np.split(placement.T @ z[rows], np.cumsum([part.size for part in parts])[:-1])
            shaped = [a.reshape(g.shape, order="F") + 0 for a, g in zip(flat, parts, strict=True)]
            result[name] = shaped[0] if len(shaped) == 1 else tuple(shaped)
        return result

    def z_of(self, multipliers: Mapping[str, Any]) -> tuple[Array, Array]:
        """The reverse, for some of the constraints, and whether each row is among theirs."""
        z, is_given = np.zeros(len(self.program.b)), np.zeros(len(self.program.b), dtype=bool)
        for name, value in multipliers.items():
            _, rows, placement = self.placed[name]
            flat = _joined(value if isinstance(value, tuple) else [value])
            z[rows] = placement @ flat / np.ravel(placement.power(2).sum(axis=1))
            is_given[rows] = True
        return z, is_given

    def require_quadratic(self, purpose: str) -> None:
        if self.curved:
            name = self.curved[0]
            hint = square_hint(self.terms[name]) if name in self.terms else ""
            raise InputError(
                f"{purpose} needs a quadratic program, but {name!r} takes a curved cone. solve and "
                f"verify still work, with Clarabel.{hint}"
            )

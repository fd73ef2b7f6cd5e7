"""A custom model as it stood at one moment: private copies of its trees, and their conic form."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.canonical import ConicForm, affine_parts, constraint_form, stacked, term_form
from svmqp.custom.conic.assessment import Point
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic_model import ConicModel, PlacedConstraint, Rule, joined
from svmqp.custom.entrywise import uses_entries
from svmqp.custom.expressions import (
    PlainVariable,
    copier,
    declared_constraints,
    evaluate,
    present_value,
    square_hint,
    substituter,
    unused_name,
)
from svmqp.custom.features import Factored
from svmqp.custom.functions import FunctionWeights, NewValues
from svmqp.custom.products import Product, Skeleton, products_in
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import MOST_ENTRIES
from svmqp.problems.problem import Problem

Forms = list[tuple[str, ConicForm]]


def _parameter_values(trees: list[Any]) -> dict[int, Any]:
    parameters = [one for tree in trees for one in tree.parameters()]
    for one in parameters:
        if isinstance(one, NewValues):
            raise InputError(
                f"{one.name()} is for predictions. In the model, use the function's values, and "
                "declare it on all the points that the model needs."
            )
    return {one.id: present_value(one) for one in parameters}


def _product_of(node: Any) -> Product:
    matrix, argument = node.args
    return Product(matrix.features, matrix.is_transposed, argument.size // matrix.shape[1])


def _check_size(skeleton: Skeleton) -> None:
    """Each use of an entry of a product becomes a row of its matrix."""
    program, products = skeleton.program, skeleton.products
    widths = [np.full(one.shape[0], one.shape[1] // one.outputs) for one in products]
    widths.insert(0, np.ones(skeleton.G.shape[1], dtype=int))
    if (entries := program.P.nnz + np.concatenate(widths)[program.A.indices].sum()) > MOST_ENTRIES:
        raise TooLargeError(
            f"The model has {entries:,} matrix entries, past the limit of {MOST_ENTRIES:,}."
        )


class CompiledModel(ConicModel):
    """Later changes to the model, or to its parameters, do not reach it.

    Attributes:
        columns, rows: named slices of the program. Those for kinks are named after their term or
            constraint.
        curved: the terms and constraints that need a cone other than linear rows.
        start: the point to fall back on.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        terms: Mapping[str, Any],
        constraints: Mapping[str, Any],
        sense: int,
        problem: Problem | None = None,
        rule: Rule | None = None,
        start: Mapping[str, Array] | None = None,
    ) -> None:
        self.names = {variable.id: name for name, variable in variables.items()}
        self.variables = {name: PlainVariable(one, name) for name, one in variables.items()}
        constraints = dict(constraints)
        for name, variable in variables.items():
            for key, declared in declared_constraints(variable, name).items():
                constraints[unused_name(key, constraints)] = declared
        self.parameters = _parameter_values([*terms.values(), *constraints.values()])
        copy = substituter({key: self.variables[name] for key, name in self.names.items()})
        self.constraints = {name: copy(one) for name, one in constraints.items()}
        self.terms = {name: copy(term) for name, term in terms.items()}
        trees = [*self.terms.values(), *self.constraints.values()]

        self._products = {cp.Variable(node.size): node for node in products_in(trees)}
        forms = self._forms(sense)
        self.curved = [name for name, form in forms if not form.program.is_quadratic]
        self.columns: dict[str, slice] = {}
        self.rows: dict[str, slice] = {}
        self._parts: dict[str, Any] = {}
        functions = {k: v.features for k, v in variables.items() if isinstance(v, FunctionWeights)}
        super().__init__(
            sense=sense,
            skeleton=(skeleton := self._skeleton(forms)),
            shapes={name: one.shape for name, one in variables.items()},
            placed=self._name_rows(forms),
            auxiliary=np.zeros(skeleton.G.shape[1] - sum(one.size for one in variables.values())),
            functions=functions,
            entrywise=tuple(
                name
                for name, features in functions.items()
                if isinstance(features, Factored)
                and any(uses_entries(tree, self.variables[name]) for tree in trees)
            ),
            problem=problem,
            rule=rule,
        )
        _check_size(skeleton)
        self.start = self.x_of(start or {})

    def _forms(self, sense: int) -> Forms:
        """With a variable for each product. Reshaped, it is never squared as it stands."""
        pairs = self._products.items()
        stand_ins = {id(node): cp.reshape(p, node.shape, order="F") for p, node in pairs}
        copy = copier(lambda part: part, stand_ins)
        forms = [(name, term_form(name, copy(one), sense)) for name, one in self.terms.items()]
        return forms + [(k, constraint_form(k, copy(one))) for k, one in self.constraints.items()]

    def _skeleton(self, forms: Forms) -> Skeleton:
        """It names the columns too."""
        named = dict(self.variables)
        known = {one.id for one in [*named.values(), *self._products]}
        for name, form in forms:
            auxiliary = [one for one, _ in form.columns if one.id not in known]
            for at, one in enumerate(sorted(auxiliary, key=lambda one: one.id), start=1):
                key = f"{name}_t{at}" if len(auxiliary) > 1 else f"{name}_t"
                named[unused_name(key, named)] = one
                known.add(one.id)
        starts, end = {}, 0
        for one in [*named.values(), *self._products]:
            starts[one.id], end = end, end + one.size
        self.columns = {k: slice(starts[v.id], starts[v.id] + v.size) for k, v in named.items()}
        nodes, count = self._products.values(), sum(one.size for one in named.values())
        arguments = [affine_parts(node.args[1], list(named.values())) for node in nodes]
        G, offsets = zip((sparse.csr_matrix((0, count)), np.zeros(0)), *arguments, strict=True)
        program = stacked([form for _, form in forms], starts, end)
        products = tuple(map(_product_of, nodes))
        return Skeleton(program, products, sparse.vstack(G, "csr"), np.concatenate(offsets))

    def _name_rows(self, forms: Forms) -> dict[str, PlacedConstraint]:
        """A constraint's own block gets its name, and the blocks for kinks get a number too."""
        placed, top = {}, 0
        restored = substituter({p.id: cp.vec(node, "F") for p, node in self._products.items()})
        for name, form in forms:
            own = np.zeros(0, int)
            if form.placement is not None:
                own = top + np.unique(form.placement.nonzero()[0])
                shapes = [part.shape for part in form.parts]
                placed[name] = PlacedConstraint(shapes, own, form.placement[own - top])
                self._parts[name] = [restored(part) for part in form.parts]
            kinks = 0
            for size in form.blocks:
                key = name
                if top not in own:
                    kinks += 1
                    key = unused_name(f"{name}_{kinks}", {*self.rows, *self.constraints})
                self.rows[key] = slice(top, top + size)
                top += size
        return placed

    @cached_property
    def _definitions(self) -> tuple[Array, Matrix] | None:
        """If there is no kink, each auxiliary variable equals some argument of a square.

        These are the rows that say so, and their entries in the auxiliary columns.
        """
        entries, is_auxiliary = self.program.A[:, self.own_count :], ~self.is_own_row
        is_one_to_one = entries.nnz == entries.shape[1] == is_auxiliary.sum()
        is_defining = self.program.rows_of(Kind.ZERO) & (np.diff(entries.indptr) == 1)
        if is_one_to_one and np.array_equal(is_defining, is_auxiliary):
            return is_auxiliary, entries[is_auxiliary]
        return None

    def measure(self, x: Array) -> Point:
        """The objective and the slacks. Kinks are evaluated from the model's own expressions."""
        if self._definitions:
            (rows, entries), x = self._definitions, self.x_of(self.values_of(x))
            x[self.own_count + entries.indices] = self.program.precise_slack(x)[rows] / entries.data
            return super().measure(x)
        values = {self.variables[name].id: value for name, value in self.values_of(x).items()}
        precise = self.program.precise_slack(x)
        slack, is_precise = np.zeros(len(precise)), np.zeros(len(precise), dtype=bool)
        for name, (_, rows, placement) in self.placed.items():
            if all(g.is_affine() for g in self._parts[name]):
                slack[rows], is_precise[rows] = precise[rows], self.is_certain[rows]
            else:
                slack[rows] = -(placement @ joined(evaluate(g, values) for g in self._parts[name]))
        value = sum(evaluate(term, values).item() for term in self.terms.values())
        return Point(x, self.sense * value, slack, is_precise=is_precise)

    def require_quadratic(self, purpose: str) -> None:
        if self.curved:
            name = self.curved[0]
            hint = square_hint(self.terms[name]) if name in self.terms else ""
            raise InputError(
                f"{purpose} needs a quadratic program, but {name!r} takes a curved cone. solve and "
                f"verify still work, with Clarabel.{hint}"
            )

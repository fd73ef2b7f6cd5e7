"""A custom model as it stood at one moment: its conic form, and the way to and from its names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import Kind
from svmqp.custom.conic.doubt import Doubt
from svmqp.custom.conic.judgement import Point
from svmqp.custom.conic.program import Conic
from svmqp.custom.expressions import (
    Plain,
    declared_constraints,
    evaluate,
    present_value,
    square_hint,
    substituted,
)
from svmqp.custom.features import Features
from svmqp.custom.pieces import Piece, constraint_piece, term_piece
from svmqp.custom.stand_in import StandIn
from svmqp.errors import InputError, TooLargeError
from svmqp.formulations.base import MOST_ENTRIES, Formulation
from svmqp.formulations.qp import QP


def unused_name(name: str, taken: Any) -> str:
    while name in taken:
        name += "'"
    return name


def as_qp(conic: Conic, columns: Mapping[str, slice], rows: Mapping[str, slice]) -> QP:
    """A program whose cones are all flat, in OSQP's form."""
    lower = np.where(conic.rows_of(Kind.ZERO), conic.b, -np.inf)
    P, A = sparse.csc_matrix(conic.P), sparse.csc_matrix(conic.A)
    return QP(P, conic.q, A, lower, conic.b, columns, rows)


class Named(NamedTuple):
    """A constraint in the whole program: g's parts, its own rows, and their marks."""

    parts: Any
    rows: Array
    marks: Matrix


class Snapshot:
    """Later changes to the model, or to its parameters, do not reach it.

    Attributes:
        sense: 1 to minimise, or −1 to maximise. The conic form always minimises.
        columns, rows: named slices of the conic form. The model's own variables come first, each
            flattened by columns. The others stand for kinks, and are named after their source.
        base, features: the primal that it started from, and the columns for that one's kernel.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        terms: Mapping[str, Any],
        constraints: Mapping[str, Any],
        sense: int,
        base: Formulation | None = None,
        features: Features | None = None,
        stand_in: StandIn | None = None,
    ) -> None:
        self.sense, self.base, self.features = sense, base, features
        self.names = {variable.id: name for name, variable in variables.items()}
        self.variables = {name: Plain(variable, name) for name, variable in variables.items()}
        constraints = dict(constraints)
        for name, variable in variables.items():
            for key, declared in declared_constraints(variable, name).items():
                constraints[unused_name(key, constraints)] = declared
        trees = [*terms.values(), *constraints.values()]
        self.parameters = {one.id: present_value(one) for t in trees for one in t.parameters()}
        plain = {key: self.variables[name] for key, name in self.names.items()}
        self.constraints = {name: substituted(one, plain) for name, one in constraints.items()}
        self.terms = {name: substituted(term, plain) for name, term in terms.items()}
        self._marker = cp.Variable(sum(node.size for node in stand_in.nodes) if stand_in else 1)
        terms, constraints = (
            {k: substituted(stand_in.marked(one, self._marker), plain) for k, one in given.items()}
            if stand_in
            else private
            for given, private in ((terms, self.terms), (constraints, self.constraints))
        )
        pieces = [(name, term_piece(name, term, sense)) for name, term in terms.items()]
        pieces += [(name, constraint_piece(name, one)) for name, one in constraints.items()]
        self.columns: dict[str, slice] = {}
        self.rows: dict[str, slice] = {}
        self.named: dict[str, Named] = {}
        self.curved_by = [name for name, piece in pieces if not piece.conic.is_quadratic]
        self.conic = self._assemble(pieces, stand_in)

    def _add_columns(self, name: str, size: int) -> int:
        start = max((span.stop for span in self.columns.values()), default=0)
        self.columns[unused_name(name, self.columns)] = slice(start, start + size)
        return start

    def _assemble(self, pieces: list[tuple[str, Piece]], stand_in: StandIn | None) -> Conic:
        if (entries := sum(p.conic.A.nnz + p.conic.P.nnz for _, p in pieces)) > MOST_ENTRIES:
            raise TooLargeError(
                f"The model has {entries:,} matrix entries, past the limit of {MOST_ENTRIES:,}."
            )
        starts = {one.id: self._add_columns(name, one.size) for name, one in self.variables.items()}
        self.own_count = sum(one.size for one in self.variables.values())
        starts[self._marker.id] = 0  # It is no helper, and gets the columns after theirs.
        for name, piece in pieces:
            helpers = [one for one, _ in piece.columns if one.id not in starts]
            for at, helper in enumerate(sorted(helpers, key=lambda one: one.id)):
                suffix = str(at + 1) * (len(helpers) > 1)
                starts[helper.id] = self._add_columns(f"{name}_t{suffix}", helper.size)
        starts[self._marker.id] = used = max(span.stop for span in self.columns.values())
        count = used + self._marker.size
        P, q, blocks, cones, top = sparse.csr_matrix((count, count)), np.zeros(count), [], [], 0
        for name, piece in pieces:
            local = [start + np.arange(one.size) for one, start in piece.columns]
            shared = [starts[one.id] + np.arange(one.size) for one, _ in piece.columns]
            places = tuple(np.concatenate([np.zeros(0, int), *side]) for side in (local, shared))
            part, ones = piece.conic, np.ones(len(places[0]))
            move = sparse.csr_matrix((ones, places), shape=(len(part.q), count))
            P, q = P + move.T @ part.P @ move if part.P.nnz else P, q + move.T @ part.q
            blocks.append(part.A @ move)
            cones += [one.renumbered(top + np.arange(len(part.b))) for one in part.cones]
            self._name_rows(name, piece, top)
            top += len(part.b)
        A, P = sparse.vstack(blocks, format="csr"), sparse.csr_matrix(P)
        for matrix in (A, P):
            matrix.eliminate_zeros()
            matrix.sort_indices()
        b = np.concatenate([piece.conic.b for _, piece in pieces])
        offset = sum(piece.conic.offset for _, piece in pieces)
        doubt = self._doubt(stand_in, A[:, used:], q[used:], used) if stand_in else None
        return Conic(P[:used, :used], q[:used], offset, A[:, :used], b, tuple(cones), doubt)

    def _doubt(self, stand_in: StandIn, marks: Matrix, weights: Array, count: int) -> Doubt:
        G, picks = sparse.csr_matrix((len(stand_in.offset), count)), sparse.eye(count, format="csr")
        for variable, block in stand_in.G:
            if variable.id in self.names:
                G += block @ picks[self.columns[self.names[variable.id]]]
        return Doubt(marks, weights, G, stand_in.offset, stand_in.errors, stand_in.slopes)

    def _name_rows(self, name: str, piece: Piece, top: int) -> None:
        own = np.zeros(0, int) if piece.marks is None else np.unique(piece.marks.nonzero()[0])
        if piece.marks is not None:
            self.named[name] = Named(piece.parts, top + own, piece.marks[own])
        start, others = 0, 0
        for size in piece.blocks:
            others += start not in own
            key = f"{name}_{others}"
            key = name if start in own else unused_name(key, {*self.rows, *self.constraints})
            self.rows[key], start = slice(top + start, top + start + size), start + size

    def values_of(self, x: Array) -> dict[str, Array]:
        return {
            name: x[self.columns[name]].reshape(variable.shape, order="F")
            for name, variable in self.variables.items()
        }

    def x_of(self, values: Mapping[str, Array]) -> Array:
        x = np.zeros(len(self.conic.q))
        for name, value in values.items():
            x[self.columns[name]] = value.ravel(order="F")
        return x

    def measure(self, x: Array) -> Point:
        """The objective and the slacks from the model's own expressions, kinks and all."""
        values = {self.variables[name].id: value for name, value in self.values_of(x).items()}
        values[self._marker.id], slack = np.zeros(self._marker.size), np.zeros(len(self.conic.b))
        for parts, rows, marks in self.named.values():
            slack[rows] = -(marks @ _joined([evaluate(part, values) for part in parts]))
        value = sum(evaluate(term, values).item() for term in self.terms.values())
        return Point(x, self.sense * value, slack)

    def multipliers_of(self, z: Array) -> dict[str, Any]:
        """Each has its constraint's shape. A cone has one array for each of its arguments."""
        result: dict[str, Any] = {}
        for name, (parts, rows, marks) in self.named.items():
            pieces = np.split(marks.T @ z[rows], np.cumsum([part.size for part in parts])[:-1])
            shaped = [p.reshape(g.shape, order="F") + 0 for p, g in zip(pieces, parts, strict=True)]
            result[name] = shaped[0] if len(shaped) == 1 else tuple(shaped)
        return result

    def z_of(self, multipliers: Mapping[str, list[Array]]) -> tuple[Array, Array]:
        """The reverse, for some of the constraints, and whether each row is among theirs."""
        z, is_given = np.zeros(len(self.conic.b)), np.zeros(len(self.conic.b), dtype=bool)
        for name, arrays in multipliers.items():
            _, rows, marks = self.named[name]
            z[rows] = marks @ _joined(arrays) / np.ravel(marks.power(2).sum(axis=1))
            is_given[rows] = True
        return z, is_given

    def require_quadratic(self, purpose: str) -> None:
        if self.curved_by:
            name = self.curved_by[0]
            hint = square_hint(self.terms[name]) if name in self.terms else ""
            raise InputError(
                f"{purpose} needs a quadratic program, but {name!r} takes a curved cone. solve and "
                f"verify still work, with Clarabel.{hint}"
            )


def _joined(arrays: list[Array]) -> Array:
    return np.concatenate([array.ravel(order="F") for array in arrays])

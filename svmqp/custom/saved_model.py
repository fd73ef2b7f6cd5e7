"""A custom model's conic form as JSON data. `docs/files.md` describes the format.

cvxpy's expression trees change with its releases, and the conic form does not.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._numerics.inputs import Numbers, checked, checked_vector
from svmqp._numerics.types import Array, Matrix
from svmqp.custom.conic.cones import Cones, Kind
from svmqp.custom.conic.program import ConicProgram
from svmqp.custom.conic_model import ConicModel, PlacedConstraint, Rule
from svmqp.custom.features import Factored, Features, KernelFeatures, features_of
from svmqp.custom.products import Product, Skeleton
from svmqp.errors import InputError
from svmqp.files import encoding
from svmqp.files.saved import decode_problem, encode_problem
from svmqp.kernels.matrices import Factor, is_semidefinite
from svmqp.problems.points import checked_for


def _encode_matrix(matrix: Matrix) -> Any:
    return encoding.encode_numbers(Numbers(sparse.csr_matrix(matrix)))


def _decode_matrix(data: Any, name: str, shape: tuple[int, int]) -> Matrix:
    matrix = encoding.decode_numbers(data)
    if matrix.shape != shape or not np.isfinite(matrix.data).all():
        raise InputError(f"{name} must hold finite numbers in the shape {shape}.")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def decode_vector(data: Any, name: str, length: int | None = None) -> Array:
    length = len(data) if length is None else length
    return checked_vector(data, name, length, "entry").values if length or data else np.zeros(0)


def _encode_features(features: Features) -> dict[str, Any]:
    points = features.points
    result = {
        "kernel": encoding.encode_kernel(points.kernel),
        "X": encoding.encode_points(points),
    }
    if isinstance(features, Factored):  # Another machine may find another factor.
        result |= {"L": features.factor.L, "pivots": features.factor.pivots}
    return result


def _decode_features(data: Mapping[str, Any]) -> Features:
    points = checked_for(encoding.decode_kernel(data["kernel"]), encoding.decode_points(data["X"]))
    if "L" not in data:
        return features_of(points)
    L = checked(data["L"], "L").values.reshape(points.count, -1)
    return Factored(points, Factor(L, np.array(data["pivots"], dtype=int)))


def _encode_program(program: ConicProgram) -> dict[str, Any]:
    return {
        "P": _encode_matrix(program.P),
        "q": program.q,
        "offset": program.offset,
        "A": _encode_matrix(program.A),
        "b": program.b,
        "cones": [vars(one) for one in program.cones],
    }


def _decode_cones(data: Mapping[str, Any]) -> Cones:
    kind, rows, exponents = Kind(data["kind"]), np.array(data["rows"], dtype=int, ndmin=2), None
    if kind is Kind.POWER:
        exponents = np.array(data["exponents"], dtype=float).reshape(len(rows), rows.shape[1] - 1)
        if not (exponents > 0).all() or not np.allclose(exponents.sum(axis=1), 1, 0, 1e-12):
            raise InputError("A power cone's exponents must be positive, and add up to 1.")
    return Cones(kind, rows, exponents)


def _decode_program(data: Mapping[str, Any]) -> ConicProgram:
    """The bounds hold only for a convex program, so that is checked."""
    q, b = decode_vector(data["q"], "q"), decode_vector(data["b"], "b")
    P = _decode_matrix(data["P"], "P", (len(q), len(q)))
    A = _decode_matrix(data["A"], "A", (len(b), len(q)))
    coupled = np.unique((P - sparse.diags(P.diagonal())).nonzero()[0])
    is_convex = not len(coupled) or is_semidefinite(P[coupled][:, coupled].toarray())
    if (P != P.T).nnz or P.diagonal().min() < 0 or not is_convex:
        raise InputError("P must be symmetric and positive semidefinite.")
    cones = tuple(map(_decode_cones, data["cones"]))
    if sorted(row for one in cones for row in one.rows.flat) != list(range(len(b))):
        raise InputError("Each row must lie in one cone.")
    return ConicProgram(P, q, decode_vector([data["offset"]], "offset")[0], A, b, cones)


def encode_model(model: ConicModel) -> dict[str, Any]:
    skeleton = model.skeleton
    features = [*model.functions.values(), *(one.features for one in skeleton.products)]
    features = list(dict.fromkeys(features))
    return {
        "sense": model.sense,
        "variables": model.shapes,
        "constraints": {
            name: {"shapes": shapes, "rows": rows, "placement": _encode_matrix(placement)}
            for name, (shapes, rows, placement) in model.placed.items()
        },
        "program": _encode_program(skeleton.program),
        "features": list(map(_encode_features, features)),
        "functions": {name: features.index(one) for name, one in model.functions.items()},
        "products": [
            one._asdict() | {"features": features.index(one.features)} for one in skeleton.products
        ],
        "G": _encode_matrix(skeleton.G),
        "h": skeleton.offset,
        "entrywise": model.entrywise,
        "has_own_rule": model.rule is not None,
        "problem": model.problem and encode_problem(model.problem),
    }


def _decode_constraint(data: Mapping[str, Any], count: int) -> PlacedConstraint:
    shapes, rows = list(map(tuple, data["shapes"])), np.arange(count)[data["rows"]]
    shape = len(rows), sum(map(math.prod, shapes))
    return PlacedConstraint(shapes, rows, _decode_matrix(data["placement"], "placement", shape))


def _decode_product(data: Mapping[str, Any], features: list[Features]) -> Product:
    if not isinstance(own := features[data["features"]], KernelFeatures):
        raise InputError("A product needs the features of a kernel that is not linear.")
    return Product(own, bool(data["is_transposed"]), int(data["outputs"]))


def decode_model(data: Mapping[str, Any], auxiliary: Array) -> ConicModel:
    program, features = (
        _decode_program(data["program"]),
        list(map(_decode_features, data["features"])),
    )
    shapes = {name: tuple(shape) for name, shape in data["variables"].items()}
    count = sum(map(math.prod, shapes.values())) + len(auxiliary)
    products = tuple(_decode_product(one, features) for one in data["products"])
    values, arguments = (sum(one.shape[side] for one in products) for side in (0, 1))
    if count + values != len(program.q) or program.P[count:].nnz or data["sense"] not in (1, -1):
        raise InputError("The program does not fit the model's variables.")
    G, h = (
        _decode_matrix(data["G"], "G", (arguments, count)),
        decode_vector(data["h"], "h", arguments),
    )
    return ConicModel(
        sense=data["sense"],
        skeleton=Skeleton(program, products, G, h),
        shapes=shapes,
        placed={k: _decode_constraint(v, len(program.b)) for k, v in data["constraints"].items()},
        auxiliary=auxiliary,
        functions={name: features[place] for name, place in data["functions"].items()},
        entrywise=tuple(data["entrywise"]),
        problem=data["problem"] and decode_problem(data["problem"]),
        rule=Rule() if data["has_own_rule"] else None,
    )

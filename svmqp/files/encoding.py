"""Numbers, points and kernels as JSON data, with nothing lost."""

import dataclasses
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from svmqp._display.tables import plain
from svmqp._numerics.inputs import Numbers
from svmqp.errors import InputError
from svmqp.files.libsvm import HIGHEST_INDEX
from svmqp.kernels.base import Combination, Constant, Kernel, Precomputed, Product, Sum
from svmqp.kernels.functions import RBF, Laplacian, Linear, Polynomial, Sigmoid
from svmqp.kernels.objects import Spectrum, WeisfeilerLehman
from svmqp.problems.losses import Loss
from svmqp.problems.points import Points

_KERNELS: dict[str, Any] = {
    kind.__name__.lower(): kind
    for kind in (
        *(Linear, Polynomial, RBF, Laplacian, Sigmoid, Precomputed),
        *(Spectrum, WeisfeilerLehman, Constant, Sum, Product),
    )
}
_FRACTION = re.compile(r"(-?\d{1,200000})(?:/(\d{1,200000}))?")


def encode_number(value: Any) -> Any:
    return str(value) if value in (math.inf, -math.inf) else plain(value)


def decode_number(value: Any) -> Any:
    if isinstance(value, str) and (match := _FRACTION.fullmatch(value)):
        # Through Decimal, because int() refuses text of over 4,300 digits.
        return Fraction(*(int(Decimal(part)) for part in match.groups("1")))
    return value


def encode_numbers(numbers: Numbers) -> Any:
    values: Any = numbers.as_given
    if not sparse.issparse(values):
        if values.dtype != object and np.isinf(values).any():  # the costs of a hard margin
            return list(map(encode_number, values.tolist()))
        return plain(values) if values.dtype == object else values
    parts = {"values": values.data, "columns": values.indices, "starts": values.indptr}
    return {"width": values.shape[1], **parts}


def decode_numbers(data: Any) -> Any:
    if not isinstance(data, Mapping):
        is_flat = not (data and isinstance(data[0], list))
        if not any(isinstance(entry, str) for entry in (data if is_flat else data[0])):
            return data
        return [decode_number(item) if is_flat else decode_numbers(item) for item in data]
    if data["width"] > HIGHEST_INDEX + 1:
        raise InputError(f"The width {data['width']} is past the limit of {HIGHEST_INDEX:,}.")
    shape = len(data["starts"]) - 1, data["width"]
    matrix = sparse.csr_matrix((data["values"], data["columns"], data["starts"]), shape, float)
    matrix.check_format(full_check=True)
    return matrix


def encode_setting(value: Any) -> Any:
    """An argument of a problem: a number, a name, a `Loss`, an array or None."""
    if isinstance(value, Loss):
        return {name: encode_number(number) for name, number in vars(value).items()}
    is_array = isinstance(value, np.ndarray) or sparse.issparse(value)
    return encode_numbers(Numbers(value)) if is_array else encode_number(value)


def decode_setting(data: Any) -> Any:
    if isinstance(data, Mapping) and "smoothing" in data:
        return Loss(**data)
    return decode_numbers(data) if isinstance(data, Mapping | list) else decode_number(data)


def encode_scalars(values: Any, what: str) -> list[Any]:
    """Labels or symbols, which must come back as they were."""
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    for item in items:
        if not isinstance(item, str | int | float):
            raise InputError(f"Only text and numbers can be saved as {what}, not {item!r}.")
    return items


def _encode_object(item: Any) -> Any:
    graph, labels = item if isinstance(item, tuple) and len(item) == 2 else (item, None)
    if not isinstance(graph := getattr(graph, "adj", graph), Mapping):
        return item if isinstance(item, str) else encode_scalars(item, "symbols")
    places = {node: place for place, node in enumerate(graph)}
    return {
        "neighbours": [[places[other] for other in graph[node]] for node in graph],
        "labels": encode_scalars((labels[node] for node in graph), "labels") if labels else None,
    }


def _decode_object(item: Any) -> Any:
    if not isinstance(item, Mapping):
        return item
    graph = dict(enumerate(item["neighbours"]))
    return graph if item["labels"] is None else (graph, item["labels"])


def encode_points(points: Points) -> Any:
    """Rows of numbers, strings or graphs, or for a precomputed kernel its matrix."""
    X = points.data if points.kernel.is_tiled else points.X
    if isinstance(X, tuple):
        return {"objects": [_encode_object(item) for item in X]}
    return encode_numbers(X if isinstance(X, Numbers) else Numbers(X))


def decode_points(data: Any) -> Any:
    if isinstance(data, Mapping) and "objects" in data:
        return [_decode_object(item) for item in data["objects"]]
    return decode_numbers(data)


def encode_kernel(kernel: Kernel) -> dict[str, Any]:
    if _KERNELS.get(name := type(kernel).__name__.lower()) is not type(kernel):
        raise InputError(
            f"The kernel {kernel} is Python code, which is never saved. Solve with its matrix "
            "and Precomputed()."
        )
    if isinstance(kernel, Combination):
        return {"name": name, "parts": [encode_kernel(kernel.first), encode_kernel(kernel.second)]}
    assert dataclasses.is_dataclass(kernel)
    return {"name": name, **plain(kernel)}


def decode_kernel(data: Mapping[str, Any]) -> Kernel:
    settings = {name: decode_number(value) for name, value in data.items() if name != "name"}
    return _KERNELS[data["name"]](*map(decode_kernel, settings.pop("parts", ())), **settings)

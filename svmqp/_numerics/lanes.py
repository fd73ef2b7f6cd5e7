"""A vector of floats as one value in compiled code, so that hot loops are vector code by design.

LLVM maps it onto whatever registers the machine has. Its automatic vectoriser does not keep a
block of sums in registers, which costs the kernel loops a factor of three. Arithmetic is IEEE, lane
by lane, and a plain float stands for itself in every lane. Nothing is bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

# Two registers of AVX-512 or of AVX2, and four of NEON.
WIDTH = 16 if binding.get_host_cpu_features().get("avx512f") else 8

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"lanes{WIDTH}")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _Lanes()


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code generator of an operation on lanes or floats."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    return _LANES(*(kind if kind == _LANES else types.float64 for kind in kinds)), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, values)

    return emit


@intrinsic
def spread(_typing: Any, value: Any) -> Any:
    return _lanewise(lambda _builder, lanes: lanes, value)


@intrinsic
def absolute(_typing: Any, value: Any) -> Any:
    return _lanewise(_llvm("fabs"), value)


@intrinsic
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    return _lanewise(_llvm("fma"), a, b, c)


@intrinsic
def if_less(_typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@intrinsic
def low_bits_as_exponent(_typing: Any, value: Any) -> Any:
    """2^(k − 1023), where k is the integer in the lowest 11 bits of `value`."""

    def emit(builder: Any, lanes: Any) -> Any:
        shifted = builder.shl(builder.bitcast(lanes, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(shifted, _FLOATS)

    return _lanewise(emit, value)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_typing: Any, array: Any, _at: Any) -> Any:
    """The lanes that start at this flat index of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, _at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), generate


def padding(length: int) -> int:
    """How many entries make this length a whole number of lanes."""
    return -length % WIDTH


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def operation(_typing: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b), a, b)

    @overload(symbol, jit_options={"forceinline": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures.
        return (lambda a, b: operation(a, b)) if _LANES in (a, b) else None


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _define(_symbol, _instruction)

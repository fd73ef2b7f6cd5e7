"""Compilation with numba: cached on disk, free of the GIL, and announced the first time."""

import logging
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import event, types
from numba.extending import intrinsic


@cache
def _source_digest() -> str:
    """A digest of every file that holds compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    marked = re.compile(rb"\n@(compiled|inlined|intrinsic)|numba\.njit")
    return f"{zlib.crc32(b''.join(filter(marked.search, sources))):08x}"


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with strict IEEE arithmetic, which every rounding bound in the package assumes."""
    # numba files its cache under this name, and watches only the function's own file. After an
    # update in place it would otherwise go on running old copies of what the function calls.
    function.__qualname__ += f"_{_source_digest()}"
    options = {"nogil": True, "error_model": "numpy"}
    try:
        # numba uses the user's cache folder when the install is read-only.
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder at all can be written.
        return numba.njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper for compiled loops. It must be inlined there, or they would not vectorise."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, error_model="numpy", **options)(function)


def _fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


def _float_bits(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


def _bits_float(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), generate


fma = intrinsic(_fma)  # a·b + c, rounded once
float_bits = intrinsic(_float_bits)
bits_float = intrinsic(_bits_float)


class _Announcer(event.Listener):
    """Explains the pause. numba sends this event only when its disk cache has no entry."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("svmqp.") and not self.announced:
            self.announced = True
            logging.getLogger("svmqp").warning(
                "svmqp: compiling for this machine. It takes a few seconds, and only once."
            )

    def on_end(self, ended: Any) -> None:
        """The end needs no announcement."""


event.register("numba:compile", _Announcer())

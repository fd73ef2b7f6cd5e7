"""Compilation with numba: cached on disk, free of the GIL, and announced the first time."""

import logging
import pickle
import re
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import caching, event, serialize, types
from numba.extending import intrinsic


@cache
def _source_digest() -> str:
    """A digest of every file that holds compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    marked = re.compile(rb"\n@(compiled|inlined|intrinsic)|numba\.njit")
    return f"{zlib.crc32(b''.join(filter(marked.search, sources))):08x}"


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it is stored with a checksum."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        data = serialize.dumps(super().reduce(result))
        return zlib.crc32(data), data

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, data = stored
        return (
            super().rebuild(context, pickle.loads(data)) if zlib.crc32(data) == checksum else None
        )


class _ForgivingCache(caching.FunctionCache):
    """What cannot be read is compiled again, and what cannot be written is not kept."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile with strict IEEE arithmetic, which every rounding bound in the package assumes."""
    # numba files its cache under this name, and watches only the function's own file. After an
    # update in place it would otherwise go on running old copies of what the function calls.
    function.__qualname__ += f"_{_source_digest()}"
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    # This is what `cache=True` does, which offers no choice of cache. numba uses the user's cache
    # folder when the install is read-only, and raises if no folder at all can be written.
    with suppress(RuntimeError):
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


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
                "svmqp: compiling for this machine, which takes a few seconds. Each part of svmqp "
                "is compiled when it is first needed, and cached for later runs."
            )

    def on_end(self, ended: Any) -> None:
        """The end needs no announcement."""


class _Stopwatch(event.Listener):
    """Adds up the time in which any thread compiles code or loads it from the cache."""

    def __init__(self) -> None:
        self._lock, self._depth, self._since, self._total = threading.Lock(), 0, 0.0, 0.0

    def on_start(self, started: Any) -> None:
        with self._lock:
            self._since, self._depth = (
                self._since if self._depth else time.monotonic(),
                self._depth + 1,
            )

    def on_end(self, ended: Any) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._total += time.monotonic() - self._since

    def working_time(self) -> float:
        """Seconds on a clock that stands still during compilation."""
        return (self._since if self._depth > 0 else time.monotonic()) - self._total


_stopwatch = _Stopwatch()
working_time = _stopwatch.working_time
event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _stopwatch)

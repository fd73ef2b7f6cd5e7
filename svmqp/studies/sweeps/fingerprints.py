"""Digests of data, settings and users' functions that are the same in every process.

A pickle will not do: it depends on which strings are shared, on the order of sets and on line
numbers, and it holds only the name of a function that can be imported.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.errors import InputError
from svmqp.studies.sweeps.identities import is_own, stable_module, stable_state, stable_type_name


def _is_library(module: str | None) -> bool:
    """Installed code goes by its name. The user's own may change from one run to the next."""
    if module is None or module == "__main__":
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return is_installed or is_own(module) or module.partition(".")[0] in sys.stdlib_module_names


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _picked(namespace: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(names & namespace.keys())}


def _function_parts(function: FunctionType) -> list[Any]:
    """Its code, and every value that the code can reach by name."""
    steps = [step for step in _instructions(function.__code__) if step.opcode in dis.hasname]
    names = {step.argval for step in steps}
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    reached = _picked(function.__globals__, loaded)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    reached |= {name: cell.cell_contents for name, cell in cells}
    modules = [value for value in reached.values() if isinstance(value, ModuleType)]
    for module in modules:
        if not _is_library(module.__name__):
            used = _picked(vars(module), names)
            reached[f"{module.__name__}."] = used
            modules += [m for m in used.values() if isinstance(m, ModuleType) and m not in modules]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, vars(function), reached]


def _class_parts(kind: type) -> list[Any]:
    """Python's own bookkeeping is left out, but not special methods such as __call__."""
    members = {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }
    return [kind.__name__, kind.__bases__, members]


def _pickled_parts(value: Any) -> list[Any]:
    """What pickle would store: a constructor, its arguments, and then any state and items."""
    reduce = copyreg.dispatch_table.get(type(value))
    recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    parts = [list(part) if isinstance(part, Iterator) else part for part in recipe]
    if len(parts) > 2:
        parts[2] = stable_state(value, parts[2])
    return parts


def _parts(value: Any) -> list[Any]:
    """What a value is made of."""
    if isinstance(value, np.ndarray):
        entries = value.tolist() if value.dtype.kind in "OUT" else value.tobytes()
        return [value.shape, value.dtype.kind, entries]
    if sparse.issparse(value):
        rows = value.tocsr()
        return [rows.shape, rows.data, rows.indices.astype(int), rows.indptr.astype(int)]
    if type(value) in (list, tuple, set, frozenset):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, type):
        if not _is_library(value.__module__):
            return _class_parts(value)
        return [stable_module(value.__module__, value.__qualname__), value.__qualname__]
    if isinstance(value, FunctionType):
        if not _is_library(home := value.__globals__.get("__name__", "__main__")):
            return _function_parts(value)
        # A library's decorator holds the user's function in its closure.
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return [stable_module(home, value.__qualname__), value.__qualname__, held]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if _is_library(type(value).__module__) and "__wrapped__" in dir(value):
        return [value.__wrapped__]  # Static methods, and cached or compiled functions.
    return _pickled_parts(value)


def _digest(value: Any, within: tuple[int, ...], functions: dict[Any, int]) -> bytes:
    """`functions` numbers those seen so far: helpers that call each other are read only once."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is bytes:
        content = value
    elif type(value) is int:
        content = hex(value).encode()  # repr refuses a long integer.
    elif value is None or value is ... or type(value) in (bool, float, complex, str):
        content = ascii(value).encode()
    elif id(value) in within:
        content = b"cycle %d" % within.index(id(value))
    elif isinstance(value, FunctionType) and value in functions:
        content = b"again %d" % functions[value]
    else:
        if isinstance(value, FunctionType):
            functions[value] = len(functions)
        digests = [_digest(part, (*within, id(value)), functions) for part in _parts(value)]
        content = b"".join(sorted(digests) if type(value) in (set, frozenset) else digests)
    digest = hashlib.sha256(f"{stable_type_name(value)}:".encode())
    digest.update(content)
    return digest.digest()


def fingerprint(value: Any, what: str = "A setting") -> str:
    """Values that could give different results get different fingerprints."""
    try:
        return _digest(value, (), {}).hex()[:32]
    except Exception as error:
        raise InputError(
            f"{what} cannot be sent to a worker or recognised in a later run: {error}."
        ) from error

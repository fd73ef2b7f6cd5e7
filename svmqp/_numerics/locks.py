"""Read-only arrays. A verdict is cached beside its data, so changing those in place must raise."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NoReturn

import numpy as np
from scipy import sparse


class csr_matrix(sparse.csr_matrix):  # It keeps SciPy's name, which printing and hashing show.
    """Refuses `X.data = ...`, which read-only arrays alone allow. All made from it is ordinary."""

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return sparse.csr_matrix(*arguments, **options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return sparse.csr_matrix, ((self.data, self.indices, self.indptr), self.shape)

    def __setattr__(self, name: str, value: Any) -> None:
        is_content = name in ("data", "indices", "indptr", "_shape")
        if is_content and value is not getattr(self, name):
            raise ValueError("This matrix is read-only. Change a copy of it.")
        super().__setattr__(name, value)


class LockedDict(dict[str, Any]):
    """A dict of locked values. Unlike `MappingProxyType`, it can be pickled."""

    def __init__(self, items: Any) -> None:
        super().__init__({name: locked(value) for name, value in dict(items).items()})

    def __reduce__(self) -> tuple[Any, ...]:
        return LockedDict, (dict(self),)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("This dict is read-only. Change a copy of it.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def locked(value: Any) -> Any:
    """The same value. An array or a CSR matrix, alone or in a tuple, is made read-only."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif type(value) is sparse.csr_matrix:
        locked((value.data, value.indices, value.indptr))
        value.__class__ = csr_matrix
    elif isinstance(value, tuple):
        for part in value:
            locked(part)
    return value


def own_copy(value: Any) -> Any:
    """Containers, arrays and graphs are copied. A kernel may know other objects by identity."""
    if type(value) in (list, tuple):
        return type(value)(map(own_copy, value))
    if type(value) is dict:
        return {key: own_copy(item) for key, item in value.items()}
    return value.copy() if callable(getattr(value, "copy", None)) else value


def _locking(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return wraps(function)(lambda self: locked(function(self)))


class Locked:
    """Locks a dataclass's fields and all cached properties, and in a copy every attribute."""

    def __init_subclass__(cls) -> None:
        for member in vars(cls).values():
            if isinstance(member, cached_property):
                member.func = _locking(member.func)

    def __post_init__(self) -> None:
        locked(tuple(vars(self).values()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`pickle` and `copy` call this. NumPy makes the arrays that they copy writable."""
        vars(self).update(state)
        locked(tuple(state.values()))

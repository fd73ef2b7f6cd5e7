"""Immutability for classes that check their input and cache what they derive from it."""

from typing import Any

import numpy as np


def locked(value: Any) -> Any:
    """The same value. An array is made read-only, since cached results depend on it."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


class Frozen:
    """Attributes are set through `_set`, and never afterwards."""

    def _set(self, **attributes: Any) -> None:
        vars(self).update({name: locked(value) for name, value in attributes.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

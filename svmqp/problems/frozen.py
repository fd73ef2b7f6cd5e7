"""Immutability for classes that check their input and cache what they derive from it."""

from typing import Any

from svmqp._numerics.locks import Locked, locked


class Frozen(Locked):
    """Attributes are set through `_set`, and never afterwards."""

    def _set(self, **attributes: Any) -> None:
        vars(self).update({name: locked(value) for name, value in attributes.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

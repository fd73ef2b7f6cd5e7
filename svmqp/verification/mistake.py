"""A slip in a written model."""

from typing import Any, Self


class Mistake(str):
    """A slip, in words. `block` is the array or constraint that holds it, such as "P".

    `kind` names it for programs, such as "missing_half", where its cause is known.
    """

    block: str
    kind: str

    def __new__(cls, block: str, message: str, kind: str = "") -> Self:
        mistake = super().__new__(cls, message)
        mistake.block, mistake.kind = block, kind
        return mistake

    def __reduce__(self) -> tuple[Any, ...]:
        return Mistake, (self.block, str(self), self.kind)

    def to_dict(self) -> dict[str, str]:
        return {"kind": self.kind, "block": self.block, "message": str(self)}

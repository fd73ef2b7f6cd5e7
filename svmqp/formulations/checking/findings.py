"""What a comparison finds, and the result that users see."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from svmqp._display.tables import Printable, plain
from svmqp.verification.mistake import Mistake


@dataclass
class Findings:
    """The differences that one reading of the matrices leaves.

    A doubt is a difference that may be another way to write the same model. A note is harmless.
    """

    mistakes: list[Mistake] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ridge: float = 0.0

    def add(self, kind: str, block: str, message: str) -> None:
        """One slip can show in several places, so only the first of a kind is kept."""
        if not self.has(kind):
            self.mistakes.append(Mistake(block, message, kind))

    def has(self, kind: str) -> bool:
        return any(mistake.kind == kind for mistake in self.mistakes)

    def add_ridge(self, size: float, where: str) -> None:
        self.ridge = max(self.ridge, float(size))
        self.notes.append(
            f"A small ridge of {size:.3g} was added to {where}. It moves the optimum a little, so "
            "leave it out if your solver allows."
        )

    def copy(self) -> "Findings":
        return Findings([*self.mistakes], [*self.doubts], [*self.notes], self.ridge)


@dataclass(frozen=True, repr=False, kw_only=True)
class QPCheck(Printable):
    """What `check_qp` found. `if check:` passes only when the verdict is "matches".

    Attributes:
        formulation: the name of the formulation that the model is, or is a faulty copy of. It is
            None if the model was not recognised.
        mistakes: sentences, each with a `kind` and a `block`. Only a "wrong" model has any.
        notes: harmless differences from the textbook, or the reasons for "undecided".
        ridge: the small constant that was added to P's diagonal, or 0.
        judged_by: "optimum" if only the model's answer on these data was checked.
    """

    verdict: Literal["matches", "wrong", "undecided"]
    formulation: str | None = None
    mistakes: tuple[Mistake, ...] = ()
    notes: tuple[str, ...] = ()
    ridge: float = 0.0
    judged_by: Literal["structure", "optimum"] = "structure"

    def __bool__(self) -> bool:
        return self.verdict == "matches"

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self), mistakes=[mistake.to_dict() for mistake in self.mistakes])

    def _headline(self) -> str:
        if self.judged_by == "optimum":
            return "The model is not written like any of svmqp's, so it was judged by its optimum."
        if self.verdict == "undecided":
            return "The model was shown to be neither right nor wrong."
        if self.verdict == "matches":
            return f"This is the {self.formulation} formulation of the problem."
        count = "1 mistake" if len(self.mistakes) == 1 else f"{len(self.mistakes)} mistakes"
        return f"This is nearest to the {self.formulation} formulation, with {count}."

    def sections(self) -> Sequence[str]:
        listed = [f"In {mistake.block}: {mistake}" for mistake in self.mistakes]
        return [f"{self.verdict.upper()}. {self._headline()}", *listed, *self.notes]

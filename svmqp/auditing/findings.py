"""The causes that an audit can name, and the hypotheses that test them."""

from enum import StrEnum
from typing import Any, NamedTuple, Self

from svmqp.auditing.case import Case

_FAR_BETTER = 20


class CauseKind(StrEnum):
    SIGN_OF_B = "sign_of_b"
    FLIPPED_LABELS = "flipped_labels"
    SIGNED_ALPHA = "signed_alpha"
    OTHER_C = "other_C"
    OTHER_NU = "other_nu"
    OTHER_GAMMA = "other_gamma"
    OTHER_EPSILON = "other_epsilon"
    OTHER_INTERCEPT = "other_intercept"
    IGNORED_WEIGHTS = "ignored_weights"
    OTHER_WEIGHTS = "other_weights"
    OTHER_SCALING = "other_scaling"
    OTHER_DATA = "other_data"
    OWN_VECTORS = "own_vectors"
    EARLY_STOP = "early_stop"
    FLOAT32 = "float32"
    UNCLEAR = "unclear"


class Cause(str):
    """An explanation in words. `kind` names it for programs."""

    kind: CauseKind

    def __new__(cls, kind: CauseKind, text: str) -> Self:
        cause = super().__new__(cls, text)
        cause.kind = kind
        return cause

    def __reduce__(self) -> tuple[Any, ...]:
        return Cause, (self.kind, str(self))


class Hypothesis(NamedTuple):
    """A possible cause, which holds if the model fits the variant `case`.

    The last sentence of `text` is left open, such as "With C = 2", for the outcome to follow.
    """

    kind: CauseKind
    text: str
    case: Case


def is_far_better(gap: float, before: float) -> bool:
    """Compares gap/(1 − gap), the distance from the optimum in units of the optimum."""
    return _FAR_BETTER * gap * (1 - before) < before * (1 - gap)

"""What is said when float64 changes a user's numbers, and the exact ones cannot be carried."""

import warnings

from svmqp.errors import RoundingWarning


def assumption_about(name: str) -> str:
    """The sentence for a certificate."""
    return f"Rounding to float64 changed {name}, so this is about the rounded numbers."


def warn_of_rounding(name: str) -> None:
    warnings.warn(
        f"Rounding to float64 changed {name}, so no certificate will be rigorous. From large "
        "whole numbers, such as times, subtract a constant first. If the rounding "
        "does not matter, give floats.",
        RoundingWarning,
        stacklevel=4,
    )


def warned_of(**is_rounded: bool) -> tuple[str, ...]:
    """Warn of each of these arguments that was rounded, and return their names."""
    names = tuple(name for name, was in is_rounded.items() if was)
    for name in names:
        warn_of_rounding(name)
    return names

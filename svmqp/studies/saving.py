"""`save_solution` and `load_solution`, for built-in problems and custom models alike."""

from typing import Any

from svmqp.errors import InputError
from svmqp.files.saved import (
    CUSTOM_FORMAT,
    Saved,
    read_document,
    reporting_damage,
    save_with_reading,
    write_document,
)
from svmqp.files.text import Source, about
from svmqp.problems.solution import Solution


def save_solution(solution: Any, path: Source) -> None:
    """Write a solution, with its problem and data, as JSON. A name that ends in .gz is gzipped."""
    if isinstance(solution, Solution):
        return save_with_reading(solution, path, None)
    from svmqp.custom import entry

    if not isinstance(solution, entry.CustomSolution):
        raise InputError(f"Only a Solution can be saved, not {type(solution).__name__}.")
    return write_document(path, entry.encode_solution(solution))


def load_solution(path: Source) -> Any:
    """Read what `save_solution` wrote. Its status is "optimal" only if the data still show it."""
    with about(path):
        document = read_document(path)
        if document["format"] == CUSTOM_FORMAT:
            from svmqp.custom import entry

            with reporting_damage():
                return entry.decode_solution(document)
    return Saved(path, document).solution

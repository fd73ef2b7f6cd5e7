"""A model file of any kind, told by its first line."""

import json
from pathlib import Path

from svmqp.auditing.models.bare import from_mapping
from svmqp.auditing.models.bare_table import read_bare_table
from svmqp.auditing.models.liblinear import read_liblinear_model
from svmqp.auditing.models.libsvm import read_libsvm_model
from svmqp.auditing.models.model import Model
from svmqp.auditing.models.svmlight import read_svmlight_model
from svmqp.errors import InputError
from svmqp.files.libsvm import filled_lines
from svmqp.files.saved import FORMAT
from svmqp.files.text import NotTextError, Source, about, read_lines

_READERS = {
    "svm_type": read_libsvm_model,
    "solver_type": read_liblinear_model,
    "svm-light": read_svmlight_model,
}
_NO_PICKLES = (
    "A pickle is never loaded, because it can run code. If you trust it, load it yourself and "
    "call svmqp.audit(model, X, y)."
)


def _read_json(lines: list[str]) -> Model:
    try:
        answer = json.loads("".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"It cannot be read as JSON: {error}.") from None
    if not isinstance(answer, dict):
        raise InputError('A bare list could be alpha or w. Name it, as in {"alpha": [...]}.')
    if answer.get("format") == FORMAT:
        raise InputError("It is one of svmqp's own solutions. Use svmqp verify.")
    return from_mapping(answer)


def read_model(path: Source) -> Model:
    with about(path):
        if Path(path).suffix.lower() in (".pkl", ".pickle", ".joblib"):
            raise InputError(_NO_PICKLES)
        try:
            lines = read_lines(path)
        except NotTextError:
            raise InputError(f"The model is not UTF-8 text. {_NO_PICKLES}") from None
        first = next(filled_lines(lines), (0, [""]))[1][0].lower()
        if first.startswith(("{", "[")):
            return _read_json(lines)
        return _READERS[first](lines) if first in _READERS else from_mapping(read_bare_table(lines))

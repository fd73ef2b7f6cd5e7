"""Make autodoc show docstrings and signatures as `help` does."""

import dataclasses
import inspect
import re
import typing
from enum import Enum
from functools import cached_property
from typing import Any

from sphinx.application import Sphinx

from svmqp._display.tables import Printable


def keep_as_written(
    _app: Sphinx, _kind: str, _name: str, _thing: Any, _options: Any, lines: list[str]
) -> None:
    """In these docstrings | and * are mathematics, and an indented paragraph is code."""
    is_code, result = False, []
    for before, line in zip(["", *lines], lines, strict=False):
        if line.strip() and not line.startswith(" "):
            is_code = False
        elif line.strip() and not before.strip() and not is_code:
            is_code = True
            result += [".. code-block:: text", ""]
        escaped = re.sub(r"`[^`]*`|([|*])", lambda it: f"\\{it[1]}" if it[1] else it[0], line)
        result.append(line if is_code else escaped)
    lines[:] = result


def spell_out_options(
    _app: Sphinx, _kind: str, _name: str, thing: Any, _options: Any, lines: list[str]
) -> None:
    """autodoc shows only a function's overloads, which hide its options and their defaults."""
    if inspect.isfunction(thing) and typing.get_overloads(thing):
        parameters = inspect.signature(thing).parameters.values()
        bare = inspect.Signature([one.replace(annotation=one.empty) for one in parameters])
        after_summary = [*lines, ""].index("")
        lines[after_summary:after_summary] = ["", f"`{thing.__name__}{bare}`"]


def hide_constructor(_app: Sphinx, kind: str, _name: str, thing: Any, *_: Any) -> Any:
    """Nobody builds a result or an enumeration by hand."""
    if kind != "class":
        return None
    is_result = dataclasses.is_dataclass(thing) and issubclass(thing, Printable)
    return ("", None) if is_result or issubclass(thing, Enum) else None


def hide_internal(_app: Sphinx, _kind: str, _name: str, thing: Any, *_: Any) -> bool | None:
    """autodoc itself heeds the mark only on a line of its own. None leaves the choice to it."""
    is_member = callable(thing) or isinstance(thing, property | cached_property)
    is_marked = is_member and (inspect.getdoc(thing) or "").endswith(":meta private:")
    return True if is_marked else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_as_written, priority=400)  # Before napoleon.
    app.connect("autodoc-process-docstring", spell_out_options)
    app.connect("autodoc-skip-member", hide_internal)
    app.connect("autodoc-process-signature", hide_constructor)

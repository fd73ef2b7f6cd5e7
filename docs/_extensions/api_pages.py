"""The API reference: a page for each group of public names, and one for the types they lead to."""

import dataclasses
import inspect
import re
import shutil
import sys
import typing
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import svmqp
from svmqp._display.tables import Printable

# The names in svmqp.__all__ are grouped by the folder that defines them.
TITLES = {
    "problems": "Problems and solutions",
    "kernels": "Kernels",
    "formulations": "Formulations",
    "custom": "Custom models",
    "verification": "Certificates",
    "studies": "Solving, verifying, comparing, paths and sweeps",
    "auditing": "Audits",
    "estimators": "Estimators and export",
    "files": "Files",
    "errors": "Errors",
}
MODULES = ("svmqp.plots", "svmqp.teaching", "svmqp.testing")
# Members that only the package's own solvers and verifier use.
INTERNAL = ("centred_gram", "data", "gram", "sections", "terms")
# scikit-learn adds these to each estimator, with docstrings that link into its own site.
BORROWED = ("set_fit_request", "set_score_request")
# These are imported only on use, so nothing else would load the types that they define.
LAZY = ("svmqp.custom.compare", "svmqp.teaching.explorer.widget")


def _own_bases(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if base.__module__.startswith("svmqp.")]


def _is_shown(member: str) -> bool:
    return not member.startswith("_") and member not in INTERNAL


def _outputs(thing: Any) -> Iterator[Any]:
    """The annotations of what a function returns, or of all that an instance gives."""
    if isinstance(thing, property | cached_property):
        yield from _outputs(thing.fget if isinstance(thing, property) else thing.func)
    elif inspect.isfunction(thing):
        for version in [thing, *typing.get_overloads(thing)]:
            yield version.__annotations__.get("return")
    elif inspect.isclass(thing):
        for base in _own_bases(thing):
            yield from (
                hint for name, hint in inspect.get_annotations(base).items() if _is_shown(name)
            )
            for name, member in vars(base).items():
                if _is_shown(name) and not inspect.isclass(member):
                    yield from _outputs(member)


def _result_types(public: list[Any]) -> list[type]:
    """The classes that public names lead to, however many steps away."""
    for module in LAZY:
        import_module(module)
    classes = {}
    for name, module in sorted(sys.modules.items()):
        for kind in vars(module).values() if name.startswith("svmqp.") else ():
            if inspect.isclass(kind) and kind.__module__ == name and kind.__name__[0] != "_":
                # An annotation in quotes has only the short name.
                classes |= {kind.__name__: kind, f"{name}.{kind.__name__}": kind}
    found = list(public)
    for thing in found:
        for name in re.findall(r"[\w.]+", str(list(_outputs(thing)))):
            if name in classes and classes[name] not in found:
                found.append(classes[name])
    return sorted(found[len(public) :], key=lambda kind: kind.__name__)


def _entry(module: str, name: str) -> str:
    thing = getattr(import_module(module), name)
    if not inspect.isclass(thing):
        return f".. auto{'function' if callable(thing) else 'data'}:: {module}.{name}\n"
    is_result = dataclasses.is_dataclass(thing) and issubclass(thing, Printable)
    signature = "()" * (is_result or issubclass(thing, Enum))  # Nobody builds these by hand.
    lines = [f".. autoclass:: {module}.{name}{signature}", ":members:", ":undoc-members:"]
    if not issubclass(thing, Enum):
        foreign = {base.__name__ for base in thing.__mro__ if base not in _own_bases(thing)}
        lines.append(f":inherited-members: {', '.join(sorted(foreign))}")
        lines.append(f":exclude-members: {', '.join(INTERNAL + BORROWED)}")
    return "\n   ".join(lines) + "\n"


def _pages() -> dict[str, tuple[str, list[str]]]:
    """Each page's title and paragraphs."""
    pages: dict[str, tuple[str, list[str]]] = {name: (title, []) for name, title in TITLES.items()}
    public = [getattr(svmqp, name) for name in svmqp.__all__]
    for name, thing in zip(svmqp.__all__, public, strict=True):
        folder = thing.__module__.split(".")[1]
        pages.setdefault(folder, (folder.capitalize(), []))[1].append(_entry("svmqp", name))
    for module in map(import_module, MODULES):
        entries = [_entry(module.__name__, name) for name in module.__all__]
        pages[module.__name__] = module.__name__, [f".. automodule:: {module.__name__}\n", *entries]
        public += [getattr(module, name) for name in module.__all__]
    note = "Public functions return or hold these. The modules that define them are private.\n"
    results = [_entry(kind.__module__, kind.__name__) for kind in _result_types(public)]
    return pages | {"results": ("Result types", [note, *results])}


def write_pages(app: Sphinx) -> None:
    folder = Path(app.srcdir, "generated", "api")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    pages = _pages()
    for name, (title, entries) in pages.items():
        text = "\n".join([title, "=" * len(title), "", *entries])
        (folder / f"{name}.rst").write_text(text, encoding="utf-8")

    def add_contents(_app: Sphinx, page: str, source: list[str]) -> None:
        if page == "api":
            names = "".join(f"generated/api/{name}\n" for name in pages)
            source[0] += f"\n```{{toctree}}\n:maxdepth: 2\n\n{names}```\n"

    app.connect("source-read", add_contents)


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
        lines[:0] = [f"`{thing.__name__}{bare}`", ""]


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-process-docstring", keep_as_written, priority=400)  # Before napoleon.
    app.connect("autodoc-process-docstring", spell_out_options)

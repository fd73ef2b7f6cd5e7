"""The names that autosummary lists: the public ones, and the result types that they lead to."""

import inspect
import pkgutil
import re
import typing
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Any

from sphinx.pycode import ModuleAnalyzer

import svmqp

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
# Members that are hidden in every class, as if they were marked `:meta private:`.
INTERNAL = ("data", "exact_C", "exact_costs", "exact_weights", "form", "points", "wording")


def _is_own(kind: type) -> bool:
    return kind.__module__.startswith("svmqp.")


def _outputs(thing: Any) -> Iterator[Any]:
    """The annotations of what a function returns, or of all that an instance shows."""
    if not inspect.isclass(thing):
        for version in [thing, *typing.get_overloads(thing)]:
            yield version.__annotations__.get("return")
        return
    hidden = set(INTERNAL)
    outputs = []
    for base in filter(_is_own, thing.__mro__):
        comments = ModuleAnalyzer.for_module(base.__module__).find_attr_docs()
        for name, hint in inspect.get_annotations(base).items():
            outputs.append((name, hint))
            if ":meta private:" in "".join(comments.get((base.__name__, name), [])):
                hidden.add(name)
        for name, member in vars(base).items():
            function = getattr(member, "fget", getattr(member, "func", member))  # Of a property.
            if inspect.isfunction(function):
                outputs += [(name, hint) for hint in _outputs(function)]
                if ":meta private:" in (function.__doc__ or ""):
                    hidden.add(name)
    yield from (hint for name, hint in outputs if name[0] != "_" and name not in hidden)


def _result_types(public: Collection[Any]) -> list[type]:
    """The classes that public names lead to, however many steps away."""
    classes = {}
    for module in pkgutil.walk_packages(svmqp.__path__, "svmqp."):
        if module.name == "svmqp.__main__":
            continue
        for name, kind in vars(import_module(module.name)).items():
            is_defined_here = inspect.isclass(kind) and kind.__module__ == module.name
            if is_defined_here and name[0] != "_" and ":meta private:" not in (kind.__doc__ or ""):
                # An annotation in quotes has only the short name.
                classes |= {name: kind, f"{module.name}.{name}": kind}
    found = list(public)
    for thing in found:
        for name in re.findall(r"[\w.]+", str(list(_outputs(thing)))):
            if name in classes and classes[name] not in found:
                found.append(classes[name])
    return sorted(found[len(public) :], key=lambda kind: kind.__name__)


def context() -> dict[str, Any]:
    """What the templates read."""
    modules = svmqp, svmqp.plots, svmqp.teaching, svmqp.testing
    named = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    results = {f"{kind.__module__}.{kind.__name__}": kind for kind in _result_types(named.values())}
    main: dict[str, list[str]] = {title: [] for title in TITLES.values()}
    for name in svmqp.__all__:
        folder = getattr(svmqp, name).__module__.split(".")[1]
        main.setdefault(TITLES.get(folder, folder.capitalize()), []).append(name)
    main["Result types"] = [name.removeprefix("svmqp.") for name in results]
    return {
        "sections": {m.__name__: {"Functions": m.__all__} for m in modules} | {"svmqp": main},
        "foreign_bases": {
            name: [base.__name__ for base in kind.__mro__ if not _is_own(base)]
            for name, kind in (named | results).items()
            if inspect.isclass(kind)
        },
        "internal": INTERNAL,
    }

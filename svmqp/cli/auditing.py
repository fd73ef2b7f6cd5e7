"""The command `audit`."""

from argparse import Namespace
from typing import Any

from svmqp.cli.data import data_from
from svmqp.cli.output import report
from svmqp.cli.pages import Page
from svmqp.errors import InputError
from svmqp.interop.auditing.audit import audit
from svmqp.interop.models.files import read_model
from svmqp.interop.models.model import Model, kernel_named
from svmqp.kernels.base import Kernel

_KERNEL_SETTINGS = ("gamma", "degree", "coef0")


def _kernel(options: Namespace, model: Model) -> Kernel | None:
    """The model's kernel, with whatever the options change."""
    given = {name: x for name in _KERNEL_SETTINGS if (x := getattr(options, name)) is not None}
    if not given and options.kernel is None:
        return None
    own = {name: x for name, x in vars(model.kernel).items() if name in _KERNEL_SETTINGS}
    kernel = kernel_named(options.kernel or type(model.kernel).__name__, **own | given)
    for name in (name for name in given if not hasattr(kernel, name)):
        raise InputError(f"--{name} does not apply to the kernel {kernel}. Set --kernel.")
    return kernel


def _class_weight(text: str | None) -> Any:
    if text is None or text.lower() == "balanced":
        return text and "balanced"
    pairs = [entry.rpartition("=") for entry in text.split(",")]
    if not all(label for label, _, _ in pairs):
        raise InputError(f"--class-weight must be balanced, or such as yes=2,no=1, not {text!r}.")
    return {label.strip(): weight for label, _, weight in pairs}


def run(options: Namespace) -> int:
    model = read_model(options.model)
    data = data_from(options, all_classes=len(model.classes or ()) > 2)
    settings = ("C", "nu", "epsilon", "intercept", "tol", "time_limit")
    page = Page.about(data, options)
    with page.if_no_solution():
        result = audit(
            model,
            data,
            kernel=_kernel(options, model),
            class_weight=_class_weight(options.class_weight),
            **{name: getattr(options, name) for name in settings},
        )
    code = report(result, options)
    page.save(result)
    return code

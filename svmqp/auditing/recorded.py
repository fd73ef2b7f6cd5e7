"""Where the settings that a model records differ from those that it was meant to have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmqp._numerics.inputs import scalar, to_float
from svmqp.auditing.case import Case
from svmqp.auditing.findings import CauseKind
from svmqp.auditing.labelling import describe_weights
from svmqp.problems.problem import Problem


class Setting(NamedTuple):
    """`changes` give the case the model's own `value`."""

    kind: CauseKind
    name: str
    value: str
    changes: dict[str, Any]


def differing_settings(case: Case, problem: Problem) -> Iterator[Setting]:
    model = case.model
    for name, kind, changes in (
        ("C", CauseKind.OTHER_C, {"costs": (model.C,) * len(case.functions)}),
        ("nu", CauseKind.OTHER_NU, {"nu": model.nu, "costs": None}),
        ("epsilon", CauseKind.OTHER_EPSILON, {"epsilon": model.epsilon}),
    ):
        if (own := getattr(model, name)) is None:
            continue
        if (value := to_float(scalar(own, name))) != getattr(problem, name, None):
            yield Setting(kind, f"another {name}", f"{name} = {value:g}", changes)
    if (own := case.recorded_class_weight) is not None and not np.allclose(own, case.class_weight):
        text = describe_weights(case.labels, own)
        yield Setting(CauseKind.OTHER_WEIGHTS, "other weights", text, {"class_weight": own})
    if case.kernel != model.kernel:
        name = "another gamma or kernel"
        yield Setting(CauseKind.OTHER_GAMMA, name, str(model.kernel), {"kernel": model.kernel})
    mode = model.objective.get("intercept", "free")
    if case.objective != model.objective and mode != problem.intercept:
        name, text = "another kind of intercept", f'intercept="{mode}"'
        yield Setting(CauseKind.OTHER_INTERCEPT, name, text, {"objective": model.objective})


def with_recorded(case: Case, settings: Sequence[Setting]) -> Case:
    return replace(case, **{name: x for each in settings for name, x in each.changes.items()})

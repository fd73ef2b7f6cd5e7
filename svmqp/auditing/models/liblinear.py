"""LIBLINEAR's model files: a row of weights for each feature, and the bias last."""

import numpy as np

from svmqp.auditing.models import fields
from svmqp.auditing.models.model import (
    Function,
    Model,
    StoppingRule,
    liblinear_objective,
    one_vs_rest_functions,
    unsupported,
)
from svmqp.files.libsvm import filled_lines

_LOSSES = {
    "L2R_LR": "logistic",
    "L2R_LR_DUAL": "logistic",
    "L2R_L2LOSS_SVC": "squared-hinge",
    "L2R_L2LOSS_SVC_DUAL": "squared-hinge",
    "L2R_L1LOSS_SVC_DUAL": "hinge",
    "MCSVM_CS": "crammer-singer",
    "L2R_L2LOSS_SVR": "squared-epsilon-insensitive",
    "L2R_L2LOSS_SVR_DUAL": "squared-epsilon-insensitive",
    "L2R_L1LOSS_SVR_DUAL": "epsilon-insensitive",
}
_PRIMAL_CLASSIFIERS = ("L2R_LR", "L2R_L2LOSS_SVC")
_TOLERANCE = 0.01


def read_liblinear_model(text: list[str]) -> Model:
    lines = filled_lines(text)
    header = fields.Header(lines, "w")
    solver = header.word("solver_type").upper()
    if solver not in _LOSSES:
        why = "it has an L1 penalty" if solver.startswith("L1R") else ""
        raise unsupported(f"A LIBLINEAR model of type {solver[:40]}", why)
    classes = None if "SVR" in solver else header.labels()
    width, bias, is_joint = header.count("nr_feature"), header.number("bias"), "MCSVM" in solver
    outputs = len(classes) if classes and (is_joint or len(classes) > 2) else 1
    rows = [fields.floats(line, tokens, outputs) for line, tokens in lines]
    fields.check_count(len(rows), width + 1 if bias >= 0 else width, "rows of weights")
    weights = np.reshape(rows, (len(rows), outputs)).T
    w = weights[:, :width]
    b = bias * weights[:, -1] if bias >= 0 else np.zeros(outputs)
    if outputs == 1:
        functions: tuple[Function, ...] = (Function(positive=0, negative=1, w=w[0], b=b[0]),)
    else:
        functions = (Function(w=w, b=b),) if is_joint else one_vs_rest_functions(w, b)
    has_rule = solver in _PRIMAL_CLASSIFIERS
    return Model(
        tool=f"LIBLINEAR's {solver}",
        functions=functions,
        classes=classes,
        is_regression=classes is None,
        index_base=1,
        width=width,
        objective=liblinear_objective(_LOSSES[solver], bias),
        rule=StoppingRule.GRADIENT if has_rule else StoppingRule.UNKNOWN,
        tolerance=_TOLERANCE,
        notes=(fields.assumed_tolerance(_TOLERANCE),) if has_rule else (),
    )

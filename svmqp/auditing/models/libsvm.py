"""LIBSVM's model files, in which f = Σ coefficient·k − rho and positive means the first label."""

import numpy as np

from svmqp._numerics.inputs import dense
from svmqp.auditing.models import fields
from svmqp.auditing.models.model import (
    KERNEL_SETTINGS,
    Model,
    StoppingRule,
    one_vs_one_functions,
    single_function,
    unsupported,
)
from svmqp.errors import InputError
from svmqp.files.libsvm import filled_lines
from svmqp.kernels.base import Precomputed
from svmqp.kernels.names import kernel_named

_EIGHT_DIGITS = 6e-8


def read_libsvm_model(text: list[str]) -> Model:
    lines = filled_lines(text)
    header = fields.Header(lines, "SV")
    kind = header.word("svm_type").lower()
    if kind not in ("c_svc", "nu_svc", "epsilon_svr"):
        raise unsupported(f"A LIBSVM model of type {kind[:40]}")
    settings = {name: header.number(name) for name in KERNEL_SETTINGS if name in header}
    kernel = kernel_named(header.word("kernel_type"), **settings)
    classes = None if kind == "epsilon_svr" else header.labels()
    k, total = len(classes) if classes else 2, header.count("total_sv")
    intercepts = -np.array(fields.floats(*header["rho"], k * (k - 1) // 2))
    coefficients, vectors, base = fields.support_vectors(lines, total, k - 1)
    if classes:
        counts = fields.whole(*header["nr_sv"], k)
        fields.check_count(total, sum(counts), "support vectors under nr_sv")
        functions = one_vs_one_functions(coefficients, counts, intercepts)
    else:
        functions = single_function(coefficients[0], intercepts[0])
    rows = None
    if kernel == Precomputed():  # Each vector is only `0:serial`.
        serials = dense(vectors[:, :1]).ravel()
        if (total > 0 and base != 0) or not ((serials >= 1) & (serials < 2**31)).all():
            raise InputError("With a precomputed kernel, each support vector must be 0:serial.")
        vectors, rows = None, serials.astype(int) - 1
    return Model(
        tool="LIBSVM",
        functions=functions,
        classes=classes,
        is_regression=classes is None,
        kernel=kernel,
        vectors=vectors,
        rounding=_EIGHT_DIGITS,
        rows=rows,
        index_base=base,
        rule=StoppingRule.NU_PAIRS if kind == "nu_svc" else StoppingRule.PAIRS,
        notes=(fields.assumed_tolerance(Model.tolerance),),
    )

"""Warm starts as text.

Every start passes through this form, whether it comes from the last cell or from the file. So a
resumed chain goes on from the very same bits as an unbroken one.
"""

import base64
import io

import numpy as np

from svmqp._numerics.inputs import to_floats
from svmqp.problems.problem import Problem
from svmqp.problems.solution import Solution


def packed(solution: Solution) -> str:
    parts = {"C": solution.problem.C, "alpha": solution.alpha}
    if solution.w is not None:
        parts |= {"w": solution.w, "b": solution.b}
    archive = io.BytesIO()
    arrays: dict = {name: to_floats(np.array(part)) for name, part in parts.items()}
    np.savez_compressed(archive, **arrays)
    return base64.b64encode(archive.getvalue()).decode()


def unpacked(text: str, problem: Problem) -> Solution | None:
    """None unless it is a step up in C: a formulation may fix C, or change the data."""
    parts = dict(np.load(io.BytesIO(base64.b64decode(text))))
    C, shape = float(parts.pop("C")), (*problem.form.outputs, problem.n_features)
    fits = parts["alpha"].size == problem.form.n_constraints
    if not (fits and C < problem.C and problem.takes("C")):
        return None
    has_w = problem.is_linear and "w" in parts and parts["w"].shape == shape
    return Solution(problem.with_C(C), **(parts if has_w else {"alpha": parts["alpha"]}))

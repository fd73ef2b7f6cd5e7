"""The primal hard margin."""

import math

from svmqp.errors import InputError
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem


class HardMargin(SoftMargin):
    """min ½‖w‖² subject to mᵢ ≥ 1: the problem that is given, with C = ∞."""

    name = "hard margin"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        if not problem.is_standard:
            raise InputError(
                "The hard margin is for a Classification with the hinge loss and a free "
                "intercept. Use SoftMargin."
            )
        if not problem.is_hard_margin:
            self.problem = problem.with_C(math.inf)

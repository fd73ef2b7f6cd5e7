"""The primal hard margin."""

import math

from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.classification import Classification


class HardMargin(SoftMargin):
    """min ½‖w‖² subject to mᵢ ≥ 1: the problem that is given, with C = ∞."""

    name = "hard margin"

    def __init__(self, problem: Classification) -> None:
        super().__init__(problem)
        if not problem.is_hard_margin:
            self.problem = problem.with_C(math.inf)

"""The formulations by the names that the command line and sweeps use."""

from collections.abc import Callable

from svmqp.formulations.base import Formulation
from svmqp.formulations.dual import Dual
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.hinge_loss import HingeLoss, LossForm
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.problems.problem import Problem

BY_NAME: dict[str, Callable[[Problem], Formulation]] = {
    "hard-margin": HardMargin,
    "soft-margin": SoftMargin,
    "hinge-loss": HingeLoss,
    "loss-form": LossForm,
    "dual": Dual,
}

"""Figures. Each function takes `ax=` and returns it."""

from svmqp.plots.boundaries import boundary
from svmqp.plots.conditions import kkt
from svmqp.plots.convex import hulls
from svmqp.plots.lifting import lifted
from svmqp.plots.loss_curves import losses
from svmqp.plots.multiclass import regions
from svmqp.plots.paths import path_alpha, path_counts, path_error, path_margin
from svmqp.plots.progress import convergence
from svmqp.plots.sweeps import accuracy_against_time, performance_profile
from svmqp.plots.tubes import tube

__all__ = [
    "accuracy_against_time",
    "boundary",
    "convergence",
    "hulls",
    "kkt",
    "lifted",
    "losses",
    "path_alpha",
    "path_counts",
    "path_error",
    "path_margin",
    "performance_profile",
    "regions",
    "tube",
]

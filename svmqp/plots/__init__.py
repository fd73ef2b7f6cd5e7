"""Figures. Each function takes `ax=` and returns it."""

from svmqp.plots.certificates import boundary, kkt
from svmqp.plots.paths import path_alpha, path_counts, path_error, path_margin
from svmqp.plots.sweeps import accuracy_against_time, performance_profile

__all__ = [
    "accuracy_against_time",
    "boundary",
    "kkt",
    "path_alpha",
    "path_counts",
    "path_error",
    "path_margin",
    "performance_profile",
]

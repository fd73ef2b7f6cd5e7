"""Figures. Each function takes `ax=` and returns it."""

from svmqp.plots.certificates import boundary, kkt
from svmqp.plots.sweeps import accuracy_against_time, performance_profile

__all__ = ["accuracy_against_time", "boundary", "kkt", "performance_profile"]

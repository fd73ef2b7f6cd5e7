"""Figures. Each function takes `ax=` and returns it."""

from svmqp.plots.certificates import boundary, kkt

__all__ = ["boundary", "kkt"]

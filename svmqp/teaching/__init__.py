"""Worked solutions, SMO step by step, grading, exercises, and an explorer for Jupyter."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

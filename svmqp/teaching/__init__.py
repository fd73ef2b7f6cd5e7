"""Worked solutions, SMO step by step, grading, exercises, and an explorer for Jupyter."""

from svmqp.teaching.exercises import exercise
from svmqp.teaching.explorer import explore
from svmqp.teaching.grading.grade import grade
from svmqp.teaching.smo.trace import smo_steps
from svmqp.teaching.worked import worked_solution

__all__ = ["exercise", "explore", "grade", "smo_steps", "worked_solution"]

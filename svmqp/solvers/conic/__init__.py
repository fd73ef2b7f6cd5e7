"""OSQP and Clarabel on a custom model's conic form."""

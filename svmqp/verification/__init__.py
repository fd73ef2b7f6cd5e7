"""Arithmetic on a given answer. Nothing here imports a solver."""

"""Refinement: an active-set or Newton method takes a solver's answer down to rounding level."""

"""Ways to write a problem down, each with its way back to a solution."""

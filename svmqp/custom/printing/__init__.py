"""Expression trees as formulas, in LaTeX and in plain text."""

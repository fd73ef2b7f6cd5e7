"""The solvers, refinement, and the choice among them."""

"""The solvers, the finish, and the choice among them."""
